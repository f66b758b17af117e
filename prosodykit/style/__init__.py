"""Does text predict a speaker's acoustic clusters? The test of Rehman et al. (arXiv 2610.05575)."""

from prosodykit.results.style import Across, Cluster, Example, Partition, Score, StyleResult, Validation
from prosodykit.style.analysis import analyse_style
from prosodykit.style.listening import save_examples

__all__ = [
    "Across",
    "Cluster",
    "Example",
    "Partition",
    "Score",
    "StyleResult",
    "Validation",
    "analyse_style",
    "save_examples",
]
