"""From tokens and transcripts to words, sentences and pauses."""
