"""Finding and reading a corpus: audio, alignments, transcripts, labels and trees."""

from prosodykit.corpus.formats.textgrid import read_textgrid
from prosodykit.corpus.tracks import Tier

__all__ = ["Tier", "read_textgrid"]
