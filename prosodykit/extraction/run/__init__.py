"""Running a corpus in chunks, on workers, so that it can resume."""
