"""One file for each level of rows."""
