"""Finding and reading a corpus: audio, alignments, transcripts, labels and trees."""

from prosodykit.corpus.formats.tiered.textgrid import read_textgrid
from prosodykit.corpus.token_tracks import Tier

__all__ = ["Tier", "read_textgrid"]
