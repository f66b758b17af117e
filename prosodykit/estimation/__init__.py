"""From a word table to bits. The names load on first use, and only `estimate` and `apply` load torch."""

from typing import TYPE_CHECKING

from prosodykit.lazy import lazy_names

if TYPE_CHECKING:
    from prosodykit.estimation.estimator import estimate
    from prosodykit.estimation.own_losses import from_losses
    from prosodykit.estimation.predictions import apply
    from prosodykit.results.estimate import Result

__all__ = ["Result", "apply", "estimate", "from_losses"]
_HOMES = {"Result": ".results.estimate", "apply": "predictions", "estimate": "estimator", "from_losses": "own_losses"}
__getattr__ = lazy_names(__name__, _HOMES)
