"""A reader for each format of words, and the registry that lists them."""
