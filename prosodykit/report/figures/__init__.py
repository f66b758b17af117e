"""Drawing with matplotlib, which loads with the first chart: the terminal shows a layout without its pictures."""

from typing import TYPE_CHECKING

from prosodykit.lazy import lazy_names

if TYPE_CHECKING:
    from prosodykit.report.figures.charts import draw_bars, draw_clusters, draw_trend
    from prosodykit.report.figures.diagram import draw_areas

__all__ = ["draw_areas", "draw_bars", "draw_clusters", "draw_trend"]
__getattr__ = lazy_names(__name__, dict.fromkeys(__all__, "charts") | {"draw_areas": "diagram"})
