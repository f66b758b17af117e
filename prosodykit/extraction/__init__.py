"""The pipeline from a corpus to the word table."""

from prosodykit.extraction.options import Settings
from prosodykit.extraction.pipeline import ExtractionWarning, extract, extract_to_file
from prosodykit.extraction.summary import Summary

__all__ = ["ExtractionWarning", "Settings", "Summary", "extract", "extract_to_file"]
