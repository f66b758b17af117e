"""FAVE's transcript, and the tab-delimited export of ELAN that it comes from: tier, speaker, start, end, text."""

import re
from statistics import median

from prosodykit.corpus.text.time_stamps import CLOCK, seconds
from prosodykit.corpus.token_tracks import Tier
from prosodykit.errors import ProsodyError

_TIME = re.compile(rf"{CLOCK}|\d{{1,12}}(?:[.,]\d{{0,20}})?")
# After a word that was broken off, a plus marks the one that was meant.
_INTENDED = re.compile(r"(?<=-) \+\w\S*")
# No phrase lasts this many seconds, so ELAN was asked for milliseconds.
_FEWEST_MS = 100


def fave_tiers(text: str, path: str) -> list[Tier]:
    """A tier for each speaker's code. None at all if the text is not such a table."""
    lines = text.splitlines()
    rows = {number: _row(line) for number, line in enumerate(lines, 1) if line.strip()}
    found = [row for row in rows.values() if row]
    if 2 * len(found) < len(rows) or not found:
        return []
    first = next(number for number, row in rows.items() if row)
    # A title or a header may come first, and has no times.
    odd = (number for number, row in rows.items() if not row and (number > first or _has_time(lines[number - 1])))
    if number := next(odd, None):
        raise ProsodyError(
            f"{path}, line {number} is not a speaker, a start, an end and a text, with tabs between, like the other "
            "lines. Mend or delete it."
        )
    whole = all(start.is_integer() and end.is_integer() for _, _, start, end, _ in found)
    per_second = 1000 if whole and median(end - start for _, _, start, end, _ in found) > _FEWEST_MS else 1
    voices: dict[tuple[str, str], list[tuple[float, float, str]]] = {}
    spellings: dict[str, str] = {}
    for code, name, start, end, said in found:
        code, name = (spellings.setdefault(f"{at}{one.casefold()}", one) for at, one in enumerate((code, name)))
        voices.setdefault((code, name), []).append((start / per_second, end / per_second, _INTENDED.sub("", said)))
    return [Tier.of(code, sorted(own), participant=name or code) for (code, name), own in voices.items()]


def _has_time(line: str) -> bool:
    return any(_TIME.fullmatch(cell.strip()) for cell in line.split("\t")[2:])


def _row(line: str) -> tuple[str, str, float, float, str] | None:
    cells = [cell.strip().strip('"') for cell in line.rstrip("\t ").split("\t", 12)]
    if len(cells) < 4 or (_TIME.fullmatch(cells[0]) and _TIME.fullmatch(cells[1]) and not _TIME.fullmatch(cells[3])):
        return None
    names = 1 if len(cells) == 4 and _TIME.fullmatch(cells[1]) else 2
    said = cells.pop() if len(cells) > names + 2 else ""
    times = [cell for cell in cells[names:] if cell]
    if len(times) < 2 or not all(map(_TIME.fullmatch, times)):
        return None
    # ELAN can write each time in several ways, and the duration after them.
    clocks = [time for time in times if ":" in time]
    start, end, *_ = clocks if len(clocks) > 1 else times
    return cells[0], cells[1] if names == 2 else "", seconds(start), seconds(end), said
