"""Praat TextGrids: long, short, chronological and binary.

The three text forms are one stream of numbers and quoted strings. All else in them is decoration.
"""

import os
import re
import struct

import numpy as np

from prosodykit.corpus.formats.text import decode, read_bytes
from prosodykit.corpus.tracks import Tier
from prosodykit.errors import ProsodyError

# Skip names, [indices] and ! comments, then take one value. The empty alternative ends the last match.
_DECORATION = r'[^"!\[0-9.+-]*+'
_VALUE = re.compile(
    rf'{_DECORATION}(?:(?:\[[^\]"\n]*+|![^\r\n]*+){_DECORATION})*+("[^"]*+(?:""[^"]*+)*+"?|[0-9.+-][^\s!"]*+|)'
)
_WIDTHS = {'"IntervalTier"': 3, '"TextTier"': 2}
_BINARY = b"ooBinaryFile\x08TextGrid"


class _MalformedError(Exception):
    pass


def read_textgrid(path: str | os.PathLike[str]) -> list[Tier]:
    """The tiers of a TextGrid, in order, with their labels as written. A wrong `size` is tolerated."""
    data = read_bytes(path)
    try:
        return _binary(data) if data.startswith(_BINARY) else _text(decode(data))
    except _MalformedError as error:
        cause = str(error)
    except (IndexError, struct.error):
        cause = "it ends too early"
    except ValueError as error:
        cause = f"a number is missing or malformed ({str(error).rpartition(': ')[2][:60]})"
    raise ProsodyError(f"{path} is not a readable TextGrid: {cause}. Open it in Praat, or export it again.")


def _text(text: str) -> list[Tier]:
    values = _VALUE.findall(text)
    while values and not values[-1]:
        values.pop()
    if not values:
        raise _MalformedError("it is empty" if not text.strip() else "it lacks Praat's header")
    if values[0].startswith('"Praat chronological TextGrid'):
        return _chronological(values)
    if not values[0].startswith('"ooTextFile') or not values[1].startswith('"TextGrid'):
        raise _MalformedError("it lacks Praat's header")
    if len(values) == 4 and "<absent>" in text:
        return []
    tiers: list[Tier] = []
    at = 5
    while at < len(values):
        width, size = _width(values[at]), int(values[at + 4])
        first = at + 5
        # The declared size only says where to look first.
        stop = first + max(size, 0) * width
        if not _ends_tier(values, stop) or not _WIDTHS.keys().isdisjoint(values[first:stop]):
            stop = first
            while stop < len(values) and not _ends_tier(values, stop):
                stop += width
        tier = _tier(values[at : at + 4], values[first:stop])
        if stop > len(values) or (stop == len(values) and len(tier) < size and not _reaches_end(tier)):
            raise _MalformedError(f"it ends in the middle of the tier '{tier.name}'")
        tiers.append(tier)
        at = stop
    if len(tiers) < int(values[4]):
        raise _MalformedError(f"it ends after {len(tiers)} of its {values[4]} tiers")
    return tiers


def _ends_tier(values: list[str], at: int) -> bool:
    return at == len(values) or (at + 1 < len(values) and values[at] in _WIDTHS and values[at + 1][0] == '"')


def _reaches_end(tier: Tier) -> bool:
    return len(tier) > 0 and tier.ends_s[-1] >= tier.end_s - 1e-3


def _width(quoted_class: str) -> int:
    if quoted_class not in _WIDTHS:
        raise _MalformedError(f"{quoted_class[:40]} stands where a tier should begin")
    return _WIDTHS[quoted_class]


def _tier(header: list[str], items: list[str]) -> Tier:
    width = _WIDTHS[header[0]]
    quoted = [header[1], *items[width - 1 :: width]]
    strings = [value[1:-1].replace('""', '"') for value in quoted if value[0] == '"' == value[-1] and value != '"']
    if len(items) % width or len(strings) < len(quoted):
        raise _MalformedError(f"the tier {header[1][:40]} is cut short, or has a stray quote or a missing value")
    starts_s = np.array(items[::width], dtype=np.float64)
    ends_s = np.array(items[1::width], dtype=np.float64) if width == 3 else starts_s
    return Tier(strings[0], starts_s, ends_s, strings[1:], header[0][1:-1], float(header[3]))


def _chronological(values: list[str]) -> list[Tier]:
    at = 4 + 4 * int(values[3])
    if not 4 <= at <= len(values):
        raise _MalformedError("its number of tiers is wrong")
    headers = [values[first : first + 4] for first in range(4, at, 4)]
    widths = [_width(header[0]) for header in headers]
    items: list[list[str]] = [[] for _ in headers]
    while at < len(values):
        index = int(values[at]) - 1
        if not 0 <= index < len(headers):
            raise _MalformedError(f"an interval belongs to tier {index + 1}, which it does not have")
        items[index] += values[at + 1 : at + 1 + widths[index]]
        at += 1 + widths[index]
    return [_tier(header, own) for header, own in zip(headers, items, strict=True)]


class _Bytes:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = len(_BINARY)

    def take(self, layout: str) -> tuple:
        values = struct.unpack_from(layout, self._data, self._at)
        self._at += struct.calcsize(layout)
        return values

    def string(self, length_layout: str, wide_mark: int) -> str:
        (length,) = self.take(length_layout)
        if length != wide_mark:
            return self.take(f"{length}s")[0].decode("latin-1")
        # The length counts characters, and one outside the basic plane takes two UTF-16 units.
        first = self._at
        for _ in range(self.take(length_layout)[0]):
            if 0xD800 <= self.take(">H")[0] < 0xDC00:
                self._at += 2
        return self._data[first + struct.calcsize(length_layout) : self._at].decode("utf-16-be", "replace")


def _binary(data: bytes) -> list[Tier]:
    stream = _Bytes(data)
    has_tiers = stream.take(">dd?")[2]
    tiers = []
    for _ in range(stream.take(">i")[0] if has_tiers else 0):
        kind = stream.string(">B", 0xFF)
        layout = ">dd" if _width(f'"{kind}"') == 3 else ">d"
        name = stream.string(">H", 0xFFFF)
        _, end_s, size = stream.take(">ddi")
        items = [(stream.take(layout), stream.string(">H", 0xFFFF)) for _ in range(size)]
        starts_s, ends_s = (np.array([times[edge] for times, _ in items], dtype=np.float64) for edge in (0, -1))
        tiers.append(Tier(name, starts_s, ends_s, [label for _, label in items], kind, end_s))
    return tiers
