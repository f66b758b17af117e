"""Time stamps in a transcript, and telling them from times that were said."""

import re
from math import nan

from prosodykit.corpus.token_tracks import Item, is_role

CLOCK = r"\d{1,4}(?::\d\d?){1,2}(?:[.,]\d{1,9})?"
NAME = r"[^\W\d_][\w.'’#-]{0,30}(?:,? [\w.'’#-]{1,30}){0,3}"

# A fourth field counts a video's frames, and the program f4 writes tenths after a hyphen.
_TIME = rf"{CLOCK}(?::\d\d|-\d(?=#))?|\d{{1,6}}\.\d{{1,9}}(?: ?s\b)?"
_STAMP = re.compile(
    rf"(?:(?P<bracket>[\[(<{{#]) ?|(?<!\S))(?P<start>{_TIME})"
    rf"(?: {{0,3}}(?P<link>--?>|[-–—]|, |to) {{0,3}}(?P<end>{_TIME}))?(?(bracket) ?[\])>}}#]|(?=:?(?!\S)))"
)
_HEAD = re.compile(rf"[*\[]{{0,2}}({NAME})[*\]]{{0,2}} ?(:?)\*{{0,2}}|")
_PARTICLES = ("de", "van", "von", "der", "da", "di", "la", "al", "bin")
# Nobody says a time with three fields or a fraction.
_EXACT = re.compile(r"\d+:\d+[:.,]")
_EARLY = re.compile(r"0+[:.]|\d\.")


def seconds(time: str) -> float:
    """`1:02:03,5`, `02:03.5` or `3.5s` as a number."""
    total_s = 0.0
    for part in re.sub("[,-]", ".", time.rstrip("s ")).split(":")[:3]:
        total_s = 60 * total_s + float(part)
    return round(total_s, 9)


def is_capitalised(name: str) -> bool:
    return all(not part.islower() or part in _PARTICLES for part in name.split())


def stamped_lines(text: str) -> list[Item]:
    """The lines without their stamps, each with the times of the latest. A name that heads a stamp is the speaker."""
    lines = list(filter(None, map(str.strip, text.replace("\xa0", " ").splitlines())))
    leading = _leading(lines)
    items = []
    span_s = nan, nan
    for number, line in enumerate(lines):
        speaker = None
        if stamp := leading.get(number):
            span_s = seconds(stamp["start"]), seconds(stamp["end"]) if stamp["end"] else nan
            before, after = _around(stamp)
            speaker = _heading(stamp)
            line = after if speaker else f"{before} {after}" if before else after.lstrip(":")
        line = _STAMP.sub(lambda stamp: "" if _is_plain(stamp) else stamp[0], line)
        items.append(Item(line.strip().removeprefix("- "), *span_s, speaker))
    return items


def _leading(lines: list[str]) -> dict[int, re.Match[str]]:
    """By line, the stamps that stand before its words. One among or after them says nothing of where it starts."""
    first = {number: stamp for number, line in enumerate(lines) if (stamp := _STAMP.search(line))}
    heads = {number: stamp for number, stamp in first.items() if _HEAD.fullmatch(_around(stamp)[0])}
    # Otter and Teams head each turn with a name and a time, and no colon. So does "Yes [01:02]", now and then.
    headings = {number: name for number, stamp in heads.items() if (name := _heading(stamp))}
    usual = 2 * len(headings) > len(first) > 1
    said = {number for number, name in headings.items() if not (is_role(name) or (usual and is_capitalised(name)))}
    heads = {number: stamp for number, stamp in heads.items() if number not in said}
    sure = {number: stamp for number, stamp in heads.items() if _is_plain(stamp) or _is_boxed(stamp)}
    others = ((number, stamp) for number, stamp in heads.items() if number not in sure)
    doubtful = {number: stamp for number, stamp in others if ":" in stamp[0] or stamp["bracket"] == "["}
    shape = next(map(_shape, doubtful.values()), None)
    doubtful = {number: stamp for number, stamp in doubtful.items() if _shape(stamp) == shape}
    return sure | (doubtful if doubtful and _are_stamps(doubtful, len(lines)) else {})


def _are_stamps(times: dict[int, re.Match[str]], lines: int) -> bool:
    """Whether bare times, placed alike, are stamps. They may have been said: "10:30 suits me"."""
    first = next(iter(times.values()))
    before, after = _around(first)
    alone = not before and not after and lines > len(times)
    if len(times) == 1:
        return 0 in times and ":" in first["start"] and (alone or bool(_EARLY.match(first["start"])))
    names = [_around(stamp)[0] for stamp in times.values()]
    exact = all(_EXACT.match(stamp["start"]) for stamp in times.values())
    return alone or exact or bool(_EARLY.match(first["start"])) or (bool(before) and len(set(names)) < len(names))


def _is_plain(stamp: re.Match[str]) -> bool:
    """Whether it can be nothing but a stamp, wherever it stands."""
    if stamp["link"] in ("->", "-->"):
        return True
    if stamp["bracket"] == "(":
        return stamp["start"].startswith("00:") or bool(_EXACT.match(stamp["start"]))
    return bool(stamp["bracket"]) and ":" in stamp["start"]


def _is_boxed(stamp: re.Match[str]) -> bool:
    """The same before a line's words. There `(0.5)` is a pause."""
    in_seconds = stamp["bracket"] == "[" and stamp["start"].endswith("s")
    return bool(stamp["bracket"]) and (bool(stamp["end"]) or ":" in stamp["start"] or in_seconds)


def _around(stamp: re.Match[str]) -> tuple[str, str]:
    return stamp.string[: stamp.start()].strip(), stamp.string[stamp.end() :].strip()


def _heading(stamp: re.Match[str]) -> str | None:
    """The name before the stamp, if no colon marks it as one."""
    before, after = _around(stamp)
    head = _HEAD.fullmatch(before)
    return head[1] if head and not head[2] and not after.startswith(":") else None


def _shape(stamp: re.Match[str]) -> tuple[bool, ...]:
    return *map(bool, _around(stamp)), bool(stamp["bracket"])
