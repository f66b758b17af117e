"""Time TextGrid readers side by side: python benchmarks/textgrid_readers.py FOLDER [FOLDER ...]

Only the files that every reader accepts are timed. Each reader's time is the best of several rounds, in CPU seconds.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import textgrid
import tgt
from praatio import textgrid as praatio

from prosodykit.corpus import read_textgrid

ROUNDS = 7
READERS: dict[str, Callable[[str], object]] = {
    "prosodykit": read_textgrid,
    "praatio": lambda path: praatio.openTextgrid(path, True, reportingMode="silence", duplicateNamesMode="rename"),
    "tgt": lambda path: tgt.io.read_textgrid(path, include_empty_intervals=True),
    "textgrid": textgrid.TextGrid.fromFile,
}


def accepts(reader: Callable[[str], object], path: str) -> bool:
    try:
        reader(path)
    except Exception:
        return False
    return True


def compare(folder: Path) -> None:
    paths = sorted(str(path) for path in folder.rglob("*.TextGrid"))
    accepted = {name: {path for path in paths if accepts(reader, path)} for name, reader in READERS.items()}
    shared = sorted(set.intersection(*accepted.values()))
    if not shared:
        sys.exit(f"{folder} holds no TextGrid that every reader accepts.")
    best_s = dict.fromkeys(READERS, float("inf"))
    for _ in range(ROUNDS):
        for name, reader in READERS.items():
            began_s = time.process_time()
            for path in shared:
                reader(path)
            best_s[name] = min(best_s[name], time.process_time() - began_s)
    print(f"{folder}: {len(paths)} files, of which {len(shared)} are timed")
    print(f"{'reader':<12}{'accepts':>8}{'ms a file':>11}{'times ours':>12}")
    for name, seconds in best_s.items():
        each_ms, ratio = 1000 * seconds / len(shared), seconds / best_s["prosodykit"]
        print(f"{name:<12}{len(accepted[name]):>8}{each_ms:>11.3f}{ratio:>12.1f}")


if __name__ == "__main__":
    for argument in sys.argv[1:] or sys.exit(__doc__):
        compare(Path(argument))
