"""Where work can run: this machine's cores, or the workers of a Dask scheduler."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from importlib import metadata
from typing import Any

from prosodykit import __version__
from prosodykit.errors import ProsodyError, UsageError, import_extra

_CONNECTING_S = 10
_FIRST_WORKER_S = 30


def available_cores() -> int:
    """The cores that this process may use, within a container's quota and a batch job's share."""
    from joblib import cpu_count

    return int(cpu_count())


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """An executor on the workers of the scheduler at `address`. Leaving the block cancels whatever is unfinished.

    A task whose worker dies runs again on another.
    """
    with dask_client(address) as client:
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        try:
            # Tasks that look alike must each run: they read files that may have changed.
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise ProsodyError(
                f"A task killed every worker of {address} that tried it, most likely for lack of memory. "
                "Give the workers more, or fewer threads."
            ) from error
        except (CancelledError, CommClosedError) as error:
            raise ProsodyError(f"The Dask scheduler at {address} was lost. Start it, and run this again.") from error


@contextmanager
def dask_client(address: str) -> Iterator[Any]:
    """A `distributed.Client`, once its scheduler has a worker and every worker has this version of prosodykit."""
    distributed = import_extra("distributed", "cluster")
    try:
        # A client that fails on its address would hold up the program's exit.
        distributed.comm.get_address_host_port(address)
    except ValueError as error:
        raise UsageError(
            f"'{address}' is no scheduler's address ({error}). Give one such as tcp://node1:8786."
        ) from error
    try:
        client = distributed.Client(address, timeout=_CONNECTING_S, set_as_default=False)
    except (OSError, TypeError) as error:
        raise ProsodyError(
            f"No Dask scheduler answers at {address} ({error}). "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from error
    try:
        _check_workers(client, address)
        yield client
    finally:
        # Closing a client whose scheduler has gone logs tracebacks, which would bury the error.
        with distributed.utils.silence_logging_cmgr(logging.CRITICAL):
            client.close()


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_FIRST_WORKER_S)
    except TimeoutError as error:
        raise ProsodyError(
            f"The Dask scheduler at {address} has had no workers for {_FIRST_WORKER_S} s. "
            f"Start some with `dask worker {address}`, or wait until their jobs leave the queue."
        ) from error
    # The standard library answers even on a worker that lacks prosodykit.
    for worker, version in client.run(metadata.version, "prosodykit", on_error="return").items():
        if isinstance(version, ImportError) or (isinstance(version, str) and version != __version__):
            has = f"prosodykit {version}" if isinstance(version, str) else "no prosodykit"
            raise ProsodyError(
                f"The Dask worker at {worker} has {has}, and this machine has {__version__}. "
                "Install the same version on every worker, and restart them."
            )
