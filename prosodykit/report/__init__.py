"""Results as people read them. The two public names load on first use, so that `extract` never imports matplotlib."""

from typing import TYPE_CHECKING

from prosodykit.lazy import lazy_names

if TYPE_CHECKING:
    from prosodykit.report.page import save_figures, save_report

__all__ = ["save_figures", "save_report"]
__getattr__ = lazy_names(__name__, dict.fromkeys(__all__, "page"))
