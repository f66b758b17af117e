"""Progress bars and notices on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from prosodykit.progress import Progress


class _Bar(Progress):
    def __init__(self, display: bars.Progress) -> None:
        self._display = display

    def start(self, step: str, total: float | None = None) -> None:
        for task in self._display.task_ids:
            self._display.remove_task(task)
        self._display.add_task(step, total=total)

    def advance(self, amount: float = 1) -> None:
        for task in self._display.task_ids:
            self._display.advance(task, amount)

    def say(self, message: str) -> None:
        self._display.console.print(message, soft_wrap=True)


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    """A reporter whose bar shows on a terminal and leaves no trace in a log."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, refresh_per_second=4
    ) as display:
        yield _Bar(display)
