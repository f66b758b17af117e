"""What the analyses return, and the statistics behind it. Reports read these, and nothing here fits a model."""
