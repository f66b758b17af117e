"""Learning a prosody space from unlabelled audio, after TimbreSpace (Rehman et al., arXiv 2610.05575)."""

from typing import TYPE_CHECKING

from prosodykit.lazy import lazy_names

if TYPE_CHECKING:
    from prosodykit.pretraining.pipeline import Pretrained, pretrain
    from prosodykit.pretraining.sizes import SIZES, Size

__all__ = ["SIZES", "Pretrained", "Size", "pretrain"]
_HOMES = {"SIZES": "sizes", "Size": "sizes", "Pretrained": "pipeline", "pretrain": "pipeline"}
__getattr__ = lazy_names(__name__, _HOMES)
