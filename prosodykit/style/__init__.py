"""Does text predict a speaker's acoustic clusters? The test of Rehman et al. (arXiv 2610.05575)."""

from typing import TYPE_CHECKING

from prosodykit.lazy import lazy_names

if TYPE_CHECKING:
    from prosodykit.style.analysis import analyse_style
    from prosodykit.style.listening import save_examples

__all__ = ["analyse_style", "save_examples"]
__getattr__ = lazy_names(__name__, {"analyse_style": "analysis", "save_examples": "listening"})
