"""Workers on this machine. Each has a pipe of its own, so a death is noticed at once and blames one task.

The standard library's pool fails every task when one worker dies, and hangs if that worker was sending a result.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

from prosodykit.pools import available_cores

# Words are many small objects with no cycles, and searching them for garbage is a large share of the time.
RARE_COLLECTIONS = (200_000, 50, 100)
# How long a worker that was slow to start waits for another call.
_LINGER_S = 60.0


class _Worker(NamedTuple):
    process: Any
    pipe: Connection


# Idle workers that started from nothing, under the folder and environment that they started in.
_lingering: dict[tuple[Any, ...], list[_Worker]] = {}
# A forked child has no claim on its parent's workers.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_lingering.clear)


def can_fork() -> bool:
    """A forked worker starts at once, with the kernels loaded. That is safe only if no other thread holds a lock."""
    # The progress bar's thread touches only the terminal, which workers leave alone.
    others = [thread for thread in threading.enumerate() if not type(thread).__module__.startswith("rich.")]
    return sys.platform == "linux" and "torch" not in sys.modules and len(others) == 1


class LocalWorkers:
    """Up to `jobs` workers, or one for each core, started as tasks come."""

    def __init__(self, jobs: int | None, *, forking: bool) -> None:
        self._jobs, self._forking = jobs, forking
        self._idle = [] if forking else _lingering.pop(self._setting(), [])
        self.running: dict[Any, tuple[_Worker, Any]] = {}

    @cached_property
    def size(self) -> int:
        return self._jobs or available_cores()

    def has_room(self) -> bool:
        return not self.running or len(self.running) < self.size

    def start(self, task: Callable[[], Any], ticket: Any) -> None:
        while self._idle and not self._idle[-1].process.is_alive():
            self._idle.pop().pipe.close()
        worker = self._idle.pop() if self._idle else self._new_worker()
        self.running[worker.pipe] = worker, ticket
        with suppress(OSError):  # `finished` finds it dead
            worker.pipe.send(task)

    def finished(self) -> tuple[Any, Any]:
        """The ticket and result of the next task to end. The result is None if the task's process died."""
        pipe = wait(list(self.running))[0]
        worker, ticket = self.running[pipe]
        try:
            result = worker.pipe.recv()
            self._idle.append(worker)
        except (EOFError, OSError):
            result = None
            _stop([worker])
        del self.running[pipe]
        if isinstance(result, Exception):
            raise result
        return ticket, result

    def close(self) -> None:
        _stop([worker for worker, _ in self.running.values()])
        if self._forking:
            _stop(self._idle)
        else:
            for setting in list(_lingering):
                _stop(_lingering.pop(setting, []))
            _lingering[self._setting()] = self._idle

    def _setting(self) -> tuple[Any, ...]:
        return self._jobs, os.path.realpath("."), *os.environ.items()

    def _new_worker(self) -> _Worker:
        context: Any = multiprocessing.get_context("fork") if self._forking else None
        options = {}
        if context is None:
            # Unlike the standard library's, these workers do not run the user's script again.
            from joblib.externals.loky.backend import get_context

            context, threads = get_context("loky"), str(max(1, available_cores() // self.size))
            names = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
            options["env"] = {name: os.environ.get(name, threads) for name in names}
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, os.getpid()), daemon=True, **options)
        with theirs:
            process.start()
        return _Worker(process, ours)


def _stop(workers: list[_Worker]) -> None:
    for worker in workers:
        # Waiting for it to finish a long recording would make Ctrl-C seem ignored.
        if worker.process.is_alive():
            os.kill(worker.process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        worker.pipe.close()
    for worker in workers:
        worker.process.join()


def _serve(pipe: Connection, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    gc.freeze()
    gc.set_threshold(*RARE_COLLECTIONS)

    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while pipe.poll(_LINGER_S):
            task = pipe.recv()
            try:
                result = task()
            except Exception as error:
                result = error
            pipe.send(result)
