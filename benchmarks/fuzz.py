"""Damage a valid file of each format in seeded ways, and read it as a user would.

    python -m benchmarks.fuzz [--cases N] [--seed N] [--keep DIR] [FORMAT ...]

A case passes if it gives a sound table or a ProsodyError. It fails on any other exception, on one that extraction
caught and calls a bug, on a crash, and past the bounds on CPU time and memory. Some cases repeat a piece of the file to
100 kB, where work that grows with the square of the size overruns those bounds.
"""

import argparse
import multiprocessing
import random
import re
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from benchmarks import fuzz_corpora, fuzz_samples
from benchmarks.fuzz_samples import Sample
from prosodykit.errors import ProsodyError

SAMPLES = fuzz_samples.SAMPLES | fuzz_corpora.SAMPLES

_GROWN_BYTES = 100_000
_MOST_CPU_S = 3.0
_MOST_GROWTH_MB = 500
_CAUGHT_BUG = "report this as a bug"
_NUMBERS = [
    "0",
    "-1",
    "1e308",
    "-1e308",
    "1e999",
    "nan",
    "inf",
    "2147483648",
    "1000000",
    "9" * 30,
    "9" * 5000,
    "٣",
    "²",
]
_PIECES = [
    *"()[]{}<>\"'\\/|,;:.!?#-_=*&%$ \t\r\n\0\x85\xa0\u2028\ufeff\u0301İßﬃ中😀",
    *("", '""', "null", "true", "[]", "{}", "\\ud800", "&#0;", "<unk>", "sil", "1-9", "\n\n", "words", "speaker"),
]
_TOKEN = re.compile(rb'\w+(?:\.\d+)?|"[^"\n]*"|[^\w]')
_NUMBER = re.compile(rb"\d+(?:\.\d+)?")


class _HangError(BaseException):
    """Not an Exception, so that no reader can catch it."""


def mutate(content: bytes, rng: random.Random) -> bytes:
    """One to three edits: of bytes, tokens, numbers, lines or the encoding."""
    for _ in range(rng.choice([1, 1, 2, 3])):
        content = _edit(content, rng)
    return content


def _span(pattern: re.Pattern[bytes], content: bytes, rng: random.Random) -> tuple[int, int]:
    return rng.choice([match.span() for match in pattern.finditer(content[:5000])] or [(0, 0)])


def _edit(content: bytes, rng: random.Random) -> bytes:
    at = rng.randrange(len(content) + 1)
    first, stop = _span(_TOKEN, content, rng)
    piece = rng.choice(_PIECES).encode()
    lines = content.splitlines(keepends=True) or [b""]
    match rng.randrange(12):
        case 0:
            return content[:at] if rng.random() < 0.5 else content[:at] + content[at + rng.randrange(20) :]
        case 1:
            new = rng.choice([rng.randbytes(1), rng.randbytes(4), b"\xff\xff\xff\x7f", b"\xff\xff", b"\0\0"])
            return content[:at] + new + content[at + len(new) :]
        case 2:
            return content[:at] + piece + content[at:]
        case 3:
            return content[:first] + piece + content[stop:]
        case 4:
            return content[:first] + content[slice(*_span(_TOKEN, content, rng))] + content[stop:]
        case 5 | 6:
            first, stop = _span(_NUMBER, content, rng)
            return content[:first] + rng.choice([*_NUMBERS, str(rng.randrange(7))]).encode() + content[stop:]
        case 7:
            line = lines.pop(rng.randrange(len(lines)))
            for _ in range(rng.randrange(3)):
                lines.insert(rng.randrange(len(lines) + 1), line)
            return b"".join(lines)
        case 8:
            return content.decode(errors="replace").encode(rng.choice(["utf-16", "utf-8-sig", "cp1252"]), "replace")
        case 9:
            return content.replace(content[first:stop] or b" ", piece)
        case _ if len(content) > _GROWN_BYTES / 2 or rng.random() < 0.5:
            return content[:first] + content[stop:]
    run = rng.choice([piece, piece, content[first:stop], content[first : stop + rng.randrange(30)], rng.choice(lines)])
    at = rng.choice([at, first, stop])
    return content[:at] + run * (_GROWN_BYTES // max(len(run), 1)) + content[at:]


def write_case(folder: Path, sample: Sample, seed: str | None) -> Path:
    """The sample and its companions in a new `folder`. With no seed it is undamaged."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, text in sample.beside.items():
        (folder / name).write_text(text, "utf-8")
    content = sample.content.encode() if isinstance(sample.content, str) else sample.content
    (folder / sample.name).write_bytes(sample.pack(content if seed is None else mutate(content, random.Random(seed))))
    return folder / sample.name


def _hang(*_: object) -> None:
    raise _HangError


@contextmanager
def in_one_process() -> Iterator[None]:
    """Extraction starts no workers from a daemon, so all its time and memory show here."""
    process = multiprocessing.current_process()
    was_daemon, process.daemon = process.daemon, True
    try:
        yield
    finally:
        process.daemon = was_daemon


def outcome(sample: Sample, path: Path, most_cpu_s: float) -> str:
    """One of read, warned and refused, or else what went wrong."""
    handler = signal.signal(signal.SIGPROF, _hang)
    signal.setitimer(signal.ITIMER_PROF, most_cpu_s)
    try:
        with in_one_process(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            sample.read(path)
        result, message = "warned" if caught else "read", "\n".join(str(one.message) for one in caught)
    except ProsodyError as error:
        result, message = "refused", str(error)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a Rust library's panic is not an Exception either
        ours = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name != "_hang"]
        place = next((frame for frame in reversed(ours) if "/prosodykit/" in frame.filename), ours[-1])
        return f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}: {str(error)[:100]!r}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
    return ascii(message[-250:]) if _CAUGHT_BUG in message else result


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def _run_case(name: str, path: Path, most_cpu_s: float) -> tuple[str, float, float]:
    # An allocation that would swamp the machine fails instead.
    resource.setrlimit(resource.RLIMIT_DATA, (8 << 30, resource.getrlimit(resource.RLIMIT_DATA)[1]))
    began_s = time.process_time()
    # Python cannot interrupt a loop inside a compiled library, so the kernel ends it.
    resource.setrlimit(resource.RLIMIT_CPU, (int(began_s + most_cpu_s) + 3, resource.getrlimit(resource.RLIMIT_CPU)[1]))
    return outcome(SAMPLES[name], path, most_cpu_s), time.process_time() - began_s, peak_mb()


def _fuzz(name: str, seeds: list[str], folder: Path, keep: Path | None) -> int:
    """Print the format's failures and its totals. Cases run in another process, which a crash may take with it."""
    counts = dict.fromkeys(("read", "warned", "refused", "failed"), 0)
    slowest_s = growth_mb = 0.0
    pool = None
    for seed in seeds:
        if pool is None:
            pool = ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
            result, _, base_mb = pool.submit(_run_case, name, write_case(folder, SAMPLES[name], None), 600).result()
            assert result in ("read", "warned"), f"the undamaged {name} gives: {result}"
        try:
            path = write_case(folder, SAMPLES[name], seed)
            result, cpu_s, top_mb = pool.submit(_run_case, name, path, _MOST_CPU_S).result()
            slowest_s, growth_mb = max(slowest_s, cpu_s), max(growth_mb, top_mb - base_mb)
            if top_mb - base_mb > _MOST_GROWTH_MB:
                result = f"memory grew by {top_mb - base_mb:,.0f} MB"
        except BrokenExecutor:
            result = "the process crashed, or hung in compiled code"
        counts[result if result in counts else "failed"] += 1
        if result not in counts:
            print(f"  {seed}: {result}", flush=True)
            pool = pool.shutdown()
            if keep:
                shutil.copytree(folder, keep / seed, dirs_exist_ok=True)
    if pool:
        pool.shutdown()
    totals = "".join(f"{count:>9}" for count in counts.values())
    print(f"{name:<24}{totals}{slowest_s:>11.2f}{growth_mb:>11.0f}", flush=True)
    return counts["failed"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("formats", nargs="*", metavar="FORMAT", help=f"any of {', '.join(SAMPLES)}")
    parser.add_argument("--cases", type=int, default=500, help="for each format")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="where to save the files that fail")
    options = parser.parse_args()
    print(f"{'format':<24}     read   warned  refused   failed  slowest s  growth MB")
    with tempfile.TemporaryDirectory() as scratch:
        failed = 0
        for name in options.formats or SAMPLES:
            seeds = [f"{name}-{options.seed}-{case}" for case in range(options.cases)]
            failed += _fuzz(name, seeds, Path(scratch) / "corpus", options.keep)
    print(f"{failed} of {options.cases * len(options.formats or SAMPLES):,} cases failed.")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
