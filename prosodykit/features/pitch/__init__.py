"""F0 and voicing: our own tracker, and the reference ones."""
