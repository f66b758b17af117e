"""The default models, which turn evidence into held-out losses."""
