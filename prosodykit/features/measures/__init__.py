"""One file for each family of measured columns."""
