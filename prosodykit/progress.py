"""How long work reports on itself. The library is silent unless it is handed a reporter."""


class Progress:
    """A reporter that shows nothing. The command line passes one that draws on standard error."""

    def start(self, step: str, total: float | None = None) -> None:
        """Begin a step of `total` units, which ends the step before it."""

    def advance(self, amount: float = 1) -> None:
        """Count finished units of the current step."""

    def say(self, message: str) -> None:
        """Tell the user something that cannot wait for the result."""


SILENT = Progress()
