"""What the arms may see: prosody and its controls, the text, the audio and the covariates."""
