"""Results that show themselves in a notebook. The analyses return these, so the results need not know of reports."""

from prosodykit.results.estimate import Result
from prosodykit.results.style import StyleResult


class _Displayed:
    def __repr__(self) -> str:
        return super().__repr__().removeprefix("Displayed")

    def _repr_html_(self) -> str:
        from prosodykit.report.page import notebook_html

        return notebook_html(self)


class DisplayedResult(_Displayed, Result):
    pass


class DisplayedStyleResult(_Displayed, StyleResult):
    pass
