"""One small reader for each file format. Those for alignments all yield `corpus.tracks.Track`."""
