"""The workers of a Dask scheduler, driven as this machine's are."""

import os
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from pathlib import Path
from typing import Any

from prosodykit.errors import ProsodyError
from prosodykit.progress import Progress

# Workers come and go as a batch system starts and ends their jobs.
_RECOUNT_S = 2.0


class DaskWorkers:
    def __init__(self, client: Any, address: str, jobs: int | None, progress: Progress) -> None:
        self._client, self._address, self._jobs, self._progress = client, address, jobs, progress
        self._executor = client.get_executor(pure=False)
        self.running: dict[Future[Any], Any] = {}
        self._threads, self._counted_at = 1, -_RECOUNT_S

    @property
    def size(self) -> int:
        self._recount()
        return self._jobs or max(self._threads, 1)

    def has_room(self) -> bool:
        # A second task waits at each worker, to hide the trip through the scheduler.
        return len(self.running) < (self._jobs or 2 * self.size)

    def start(self, task: Callable[[], Any], ticket: Any) -> None:
        self._check_connected()
        self.running[self._executor.submit(task)] = ticket

    def finished(self) -> tuple[Any, Any]:
        """The ticket and result of the next task to end. The result is None if the task kept killing workers."""
        from distributed import KilledWorker

        while not (done := wait(self.running, _RECOUNT_S, FIRST_COMPLETED).done):
            self._recount()
        future = done.pop()
        ticket = self.running.pop(future)
        try:
            return ticket, future.result()
        except KilledWorker:
            return ticket, None
        except CancelledError as error:
            raise self._lost() from error

    def _recount(self) -> None:
        if time.monotonic() < self._counted_at + _RECOUNT_S:
            return
        self._check_connected()
        try:
            before, self._threads = self._threads, sum(self._client.nthreads().values())
        except OSError as error:
            raise self._lost() from error
        self._counted_at = time.monotonic()
        if before and not self._threads:
            self._progress.say(f"The scheduler at {self._address} has no workers left. Waiting for new ones.")

    def _check_connected(self) -> None:
        if self._client.status != "running":
            raise self._lost()

    def _lost(self) -> ProsodyError:
        return ProsodyError(
            f"The Dask scheduler at {self._address} stopped, or dropped the work. Start it, and run the command again."
        )


def check_seen(client: Any, paths: list[str | Path | None]) -> None:
    for path in map(str, filter(None, paths)):
        for worker, seen in client.run(os.path.exists, path, on_error="return").items():
            if seen is False:
                raise ProsodyError(
                    f"The Dask worker at {worker} cannot see {path}. "
                    "Put it on a file system that every worker mounts at the same path."
                )
