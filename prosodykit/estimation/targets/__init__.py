"""The kinds of thing to predict."""
