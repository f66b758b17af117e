"""What the test reads from a table: utterances and their folds, speech spaces with length erased, and text arms."""
