"""Running chunks in this process or in several. The parts come back in order, so the table is the same either way."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager

from prosodykit.corpus.problems import Problem
from prosodykit.corpus.recording import Recording
from prosodykit.extraction.parts import Job, Part, extract_chunk
from prosodykit.extraction.summary import Summary

Chunk = list[Recording]

# Costs are in bytes of audio. A chunk takes a fraction of a second, and is large enough to pay for its trip.
_CHUNK_COST = 16_000_000
_FILE_COST = 50_000
_TOKEN_COST = 500
_ALIGNING_FACTOR = 30
# Workers that start from nothing import the package again, which this much work repays.
_FRESH_WORKERS_COST = 200_000_000


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _cost(recording: Recording) -> int:
    cost = _TOKEN_COST * sum(len(track.tokens) for track in recording.tracks or ())
    if recording.audio is None and recording.tracks:
        return cost
    try:
        # Unlike Path.stat, this makes no object for each of a great many files.
        size = os.stat(recording.path).st_size  # noqa: PTH116
    except OSError:
        size = 0
    timed = recording.tracks or any(
        suffix not in (".lab", ".txt", ".normalized.txt") for _, suffix in recording.sources
    )
    return cost + _FILE_COST + size * (1 if timed and recording.audio else _ALIGNING_FACTOR)


def run_chunks(job: Job, recordings: list[Recording], jobs: int | None) -> Generator[tuple[int, Part], None, None]:
    """Each part, with the number of recordings that it stands for. `jobs` defaults to all cores, if that is quicker."""
    costs = list(map(_cost, recordings))
    if jobs is None:
        jobs = available_cores() if _can_fork(job) or sum(costs) > _FRESH_WORKERS_COST else 1
    chunks = _chunks(recordings, costs, jobs)
    if jobs == 1 or len(chunks) == 1:
        yield from ((len(chunk), extract_chunk(job, chunk)) for chunk in chunks)
    else:
        yield from _in_pool(job, chunks, min(jobs, len(chunks)))


def _chunks(recordings: list[Recording], costs: list[int], jobs: int) -> deque[Chunk]:
    chunks: deque[Chunk] = deque()
    left, room = sum(costs), 0.0
    for recording, cost in zip(recordings, costs, strict=True):
        if room <= 0:
            chunks.append([])
            # Chunks shrink towards the end, so that the workers finish together.
            room = _CHUNK_COST if jobs == 1 else min(_CHUNK_COST, max(left / (2 * jobs), sum(costs[:8]) / (2 * jobs)))
        chunks[-1].append(recording)
        room, left = room - cost, left - cost
    return chunks


def _in_pool(job: Job, chunks: deque[Chunk], jobs: int) -> Iterator[tuple[int, Part]]:
    while chunks:
        running: deque[tuple[Chunk, Future[Part]]] = deque()
        try:
            with _pool(job, jobs) as pool:
                while chunks or running:
                    while chunks and len(running) < 4 * jobs:
                        running.append((chunks[0], pool.submit(extract_chunk, job, chunks[0])))
                        chunks.popleft()
                    part = running[0][1].result()
                    yield len(running.popleft()[0]), part
        except BrokenExecutor:
            for chunk, future in running:
                finished = future.done() and not future.cancelled() and future.exception() is None
                yield from [(len(chunk), future.result())] if finished else _isolated(job, chunk)


def _isolated(job: Job, chunk: Chunk) -> Iterator[tuple[int, Part]]:
    """Run a chunk in a process of its own, halving it until the recording that kills the process stands alone."""
    try:
        with _pool(job, 1) as pool:
            part = pool.submit(extract_chunk, job, chunk).result()
    except BrokenExecutor:
        if len(chunk) > 1:
            yield from _isolated(job, chunk[: len(chunk) // 2])
            yield from _isolated(job, chunk[len(chunk) // 2 :])
            return
        message = f"{chunk[0].path} crashed the process that read it, or ran out of memory. Convert it to WAV or FLAC."
        part = Part(Summary(problems=[Problem("skipped", message, skipped=True)]))
    yield len(chunk), part


def _can_fork(job: Job) -> bool:
    """A forked worker starts at once, with the kernels loaded. That is safe only if no other thread holds a lock."""
    uses_torch = "torch" in sys.modules or job.settings.align_model or job.settings.transcribe
    # The progress bar's thread touches only the terminal, which workers leave alone.
    others = [thread for thread in threading.enumerate() if not type(thread).__module__.startswith("rich.")]
    return sys.platform == "linux" and not uses_torch and len(others) == 1


@contextmanager
def _pool(job: Job, jobs: int) -> Iterator[Executor]:
    pool: Executor
    before = set(multiprocessing.active_children())
    if _can_fork(job):
        pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _start_worker, (os.getpid(),))
    else:
        # Unlike the standard library's, these workers do not run the user's script again.
        from joblib.externals import loky

        threads = str(max(1, available_cores() // jobs))
        limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), threads)
        pool = loky.ProcessPoolExecutor(jobs, initializer=_start_worker, initargs=(os.getpid(),), env=limits)
    try:
        yield pool
    except BaseException:
        # Waiting for a worker to finish a long recording would make Ctrl-C seem ignored.
        for worker in set(multiprocessing.active_children()) - before:
            worker.terminate()
        raise
    finally:
        pool.shutdown()


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__

    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()
