"""The estimator's networks. Each serves a real arm and its control with shared weights."""
