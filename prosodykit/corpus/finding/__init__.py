"""From the inputs to their recordings: which files there are, which belong together, and who speaks."""
