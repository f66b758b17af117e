"""Targets, folds, fitting and statistics: from a word table to bits. Only `estimate` and `apply` load torch."""

from typing import TYPE_CHECKING

from prosodykit.estimation.own_losses import from_losses
from prosodykit.lazy import lazy_names
from prosodykit.results.estimate import Part, Result
from prosodykit.results.statistics import Quantity

if TYPE_CHECKING:
    from prosodykit.estimation.estimator import estimate
    from prosodykit.estimation.predictions import apply

__all__ = ["Part", "Quantity", "Result", "apply", "estimate", "from_losses"]
__getattr__ = lazy_names(__name__, {"apply": "predictions", "estimate": "estimator"})
