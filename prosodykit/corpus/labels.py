"""The names and types of label columns. Values travel as text, and a column gets its type once all are known."""

import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

from prosodykit.corpus.problems import Problem, listed

SPEAKER, TEXT = "speaker", "text"
# These count as empty in a column of numbers only: "NA" is also a region.
MISSING = frozenset(
    {"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "None", "--undefined--"}
    | {"#DIV/0!", "#VALUE!", "#NUM!"}
)
# As `plain_name` spells them, in order of preference.
SPEAKER_COLUMNS = ("speaker", "speakerid", "spkrid", "spkid", "spk", "talker", "clientid", "actorid", "speakername")

# A leading zero, or more digits than a float holds, marks an id.
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,14})")
_DECIMAL = re.compile(r"[-+]?((0|[1-9][0-9]*)?\.[0-9]+([eE][-+]?[0-9]+)?|[0-9][eE][-+][0-9]+|inf)")
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|speaker|recording|utterance))$|[a-z]I[Dd]$")
_PROSE = re.compile(r"\s|[.,?!。，？！]$")
_MOST_CLASSES = 200
_CAMEL_CASE = re.compile(r"[a-z][A-Z]")
_Name = TypeVar("_Name", str, str | None)


def label_names(header: Sequence[str]) -> dict[str, str]:
    """Each label's name in the table: lower case, unless the header's case parts its words, as in `EmoClass`."""
    lowered = [name.lower() for name in header]
    keep = any(map(_CAMEL_CASE.search, header)) or len(set(lowered)) < len(header)
    return dict(zip(header, header if keep else lowered, strict=True))


def value_kinds(values: Iterable[str]) -> set[str]:
    """Which of integer, decimal, boolean, missing and text occur among `values`."""
    kinds = set()
    for value in values:
        if _INTEGER.fullmatch(value):
            kinds.add("integer")
        elif _DECIMAL.fullmatch(value):
            kinds.add("decimal")
        elif value.lower() in ("true", "false"):
            kinds.add("boolean")
        elif value in MISSING:
            kinds.add("missing")
        else:
            return {"text"}
    return kinds


def column_kind(name: str, kinds: set[str]) -> str:
    """The one kind that holds all of a column's values."""
    known = kinds - {"missing"}
    if _ID_NAME.search(name) or not known:
        return "text"
    if known == {"integer", "decimal"}:
        return "decimal"
    return known.pop() if len(known) == 1 else "text"


def odd_values(path: str, name: str, cells: list[str | None]) -> list[Problem]:
    """What looks like a slip in the column `name` of a table of labels."""
    what = f"{path}: values of '{name}' that"
    remedy = "The column stays text. To use it as a feature, write numbers like 1234.5."
    problems = listed("not numbers", _stray_texts(name, cells), f"{what} are not plain numbers", remedy)
    remedy = "They count as different values. If they are the same, spell them one way."
    return problems + listed("similar labels", _case_twins(cells), f"{what} differ only in letter case", remedy)


def _stray_texts(name: str, values: Iterable[str | None]) -> list[str]:
    """The few values that keep a column of measurements from being numbers."""
    kinds = {value: value_kinds([value]) for value in dict.fromkeys(values) if value}
    strays = [value for value, kind in kinds.items() if kind == {"text"}]
    decimals = sum(kind == {"decimal"} for kind in kinds.values())
    either_way = strays and all(re.fullmatch(r"-?[0-9]+,[0-9]{3}", value) for value in strays)
    return strays if (decimals > len(strays) or either_way) and not _ID_NAME.search(name) else []


def is_prose(value: str | None) -> bool:
    """Whether a value looks like a transcript, and not like a name or an id."""
    return bool(value and _PROSE.search(value))


def one_spelling(names: Iterable[_Name]) -> dict[_Name, _Name]:
    """Each speaker's name as the table spells it. `ann` and `Ann` are one person, and the capital wins."""
    distinct = set(names)
    first = {name.casefold(): name for name in sorted(filter(None, distinct), reverse=True)}
    return {name: name and first[name.casefold()] for name in distinct}


def _case_twins(values: Iterable[str | None]) -> list[str]:
    """The classes that are spelled in several letter cases, such as "Sad and sad". One letter is a code."""
    spellings: dict[str, list[str]] = {}
    for value in dict.fromkeys(values):
        if value and len(value) > 1 and value not in MISSING and value.lower() not in ("true", "false"):
            spellings.setdefault(value.lower(), []).append(value)
    return [" and ".join(own) for own in spellings.values() if len(own) > 1 and len(spellings) <= _MOST_CLASSES]
