"""What transcribers write besides the words: speakers' names, time stamps, and brackets around overlapping speech."""

import re
from collections import Counter
from math import nan

from prosodykit.corpus.tracks import Item, Track, is_role, speaker_tracks
from prosodykit.corpus.words import LABELLED, SOUND

CLOCK = r"\d{1,4}(?::\d\d?){1,2}(?:[.,]\d{1,9})?"

_TIME = rf"{CLOCK}|\d{{1,6}}\.\d{{1,9}} ?s?"
_SPAN = rf"(?P<start>{_TIME}) {{0,3}}(?:--?>|[-–—]|, |to) {{0,3}}(?P<end>{_TIME})"
# Bare, a time may be something that was said: "10:30 suits me".
_STAMPS = [
    re.compile(pattern)
    for pattern in (
        rf"(?:^|(?=..?\d{0, 4}:))[\[(] ?{_SPAN} ?[\])]",
        rf"^(?=\S{{1,20}} {{0,3}}--?>|\d\d?:\d\d[:.]\d){_SPAN}",
        rf"[\[(<] ?(?P<start>{CLOCK}) ?[\])>]|#\d\d:\d\d:\d\d[-.]\d#",
        rf"^(?=\d\d?:\d\d[:.]\d|00:|\S{{1,20}}(?:$|\t))(?P<start>{CLOCK})(?!\S)",
    )
]
_NAME = r"[^\W\d_][\w.'’#-]{0,30}(?: [\w.'’#-]{1,30}){0,3}"
_LABEL = re.compile(
    rf"\[(?P<boxed>{_NAME})\]:|[\[(](?P<numbered>(?i:speaker|spk)[_ ]?\w\d?)[\])]"
    rf"|\[(?P<tagged>(?=[A-Z]){_NAME})\](?= \w)"
    rf"|(?:\d{{1,4}}\.?\s{{1,9}}|\*{{1,2}})?(?P<plain>{_NAME})(?: \([^()]{{1,40}}\))?\*{{0,2}} {{0,2}}"
    r"(?::\*{0,2}(?!\S)|:(?=[A-Z])|：)"
)
# Otter and Teams head each turn with a line of its name and time.
_HEADING = re.compile(rf"^({_NAME})[ \t]{{1,9}}\(?({CLOCK})\)?[ \t]*$", re.MULTILINE)
_SURELY_A_NAME = re.compile(r"(?i:(speaker|spk|interviewe[er]|participant|respondent)[-_ ]?\w{0,2})|[A-Z]\d{0,2}")
_HEADER = re.compile(r"(date|time|title|file( ?name)?|duration|length|location|transcribe(r|d by)|speakers):", re.I)
_NAME_PARTICLES = ("de", "van", "von", "der", "da", "di", "la", "al", "bin")

_BRACKETED = re.compile(r"\[([^\[\]]{1,400})\]|\(\(([^()]{0,400})\)\)")
_OVERLAP_MARKS = re.compile(r"[⌈⌊⌉⌋]\d?|\[(\d)([^\[\]]{2,400})\1\]")
_NOTE = re.compile(
    r"\b(inaudible|unintelligible|indistinct|unclear|crosstalk|overlapping|pause|silence|redacted|removed|omitted"
    r"|anonymi[sz]ed|foreign|background|interruption|breath|rings|ringing)\b|^(speaks|speaking|end of|name of) "
    r"|\d:\d|^[\d.]+ ?s(ec|$)|^\w+ \d\d?$"
    r"|^(?!(this|that|what|who|she|they|you|the|and|but|yes|yeah|not|keep)\b)[a-z]{3,} [a-z]{3,}([^s']s|ing)$"
)
# Alone in brackets, any other word is more likely a note or an aligner's symbol.
_INTERJECTION = re.compile(r"yeah|yes|no|right|ok(ay)?|oh|m+h?m|uh(-huh)?|um|well|so|and|but|i|you|we|it|the")


def seconds(time: str) -> float:
    """`1:02:03,5`, `02:03.5` or `3.5s` as a number."""
    total_s = 0.0
    for part in time.rstrip("s ").replace(",", ".").split(":"):
        total_s = 60 * total_s + float(part)
    return round(total_s, 9)


def read_turns(text: str) -> list[Item] | None:
    """A transcript's stretches, without its names and stamps. None if it has neither."""
    if ":" not in text and "：" not in text and "[" not in text:
        return None
    headings = _HEADING.findall(text := text.replace("\r", "\n").replace("\xa0", " "))
    if len(headings) > 1 and all(name.istitle() or name.isupper() for name, _ in headings):
        text = _HEADING.sub(r"[\2] \1:", text)
    lines = []
    stamped = False
    span_s = nan, nan
    for line in map(str.strip, text.splitlines()):
        for pattern in _STAMPS:
            if match := pattern.search(line):
                line, stamped = pattern.sub("", line).strip().removeprefix("- "), True
                span_s = _span(match) or span_s
        if line:
            lines.append(Item(line, *span_s))
    turns = name_speakers(lines)
    return turns if stamped or turns != lines else None


def _span(stamp: re.Match[str]) -> tuple[float, float] | None:
    """The times of the stamp's line. A lone time among or after its words says nothing of where it starts."""
    if stamp.groupdict().get("end"):
        return seconds(stamp["start"]), seconds(stamp["end"])
    before, after = stamp.string[: stamp.start()].strip(), stamp.string[stamp.end() :].strip()
    leads = not before or _LABEL.fullmatch(before) or after.startswith(":")
    return (seconds(stamp["start"]), nan) if leads and stamp["start"] else None


def name_speakers(lines: list[Item]) -> list[Item]:
    """Take the names off the lines. A line with none goes to whoever spoke last.

    One "Note:" is prose. It takes two such lines to make a dialogue, or a name that can be nothing else.
    """
    labels = [_LABEL.match(line.text) for line in lines]
    names = [label and label[label.lastgroup or 0] for label in labels]
    uses = Counter(name.casefold() for name in names if name)
    likely = {name for name in filter(None, names) if _may_be_name(name, uses[name.casefold()])}
    found = [name.casefold() for name in names if name and name in likely]
    is_dialogue = len(found) > 1 and (names[0] in likely or len(set(found)) < len(found) or 2 * len(found) > len(lines))
    turns = []
    speaker = None
    for line, label, name in zip(lines, labels, names, strict=True):
        if is_dialogue and not speaker and _HEADER.match(line.text):
            continue
        speaker = line.speaker or speaker
        if (
            label
            and name
            and (
                label["boxed"]
                or label["numbered"]
                or _SURELY_A_NAME.fullmatch(name)
                or (is_dialogue and name in likely)
            )
        ):
            speaker, line = line.speaker or name, line._replace(text=line.text[label.end() :].strip())
        if line.text:
            turns.append(line._replace(speaker=speaker))
    return turns


def _may_be_name(name: str, uses: int) -> bool:
    if SOUND.search(name.lower()) or (" " not in name and _NOTE.search(name.lower())):
        return False
    capitalised = all(not part.islower() or part in _NAME_PARTICLES for part in name.split())
    return capitalised or is_role(name) or (" " not in name and uses > 1)


def phrase_tracks(lines: list[Item], *, anonymous: bool = False) -> list[Track]:
    """Tracks of lines that need not be sentences. Punctuation parts their utterances, if they have any."""
    if not any(re.search(r"[.?!。？！؟।]\W{0,3}$", line.text) for line in lines):
        lines = [line._replace(sentence=f"#{line.start_s}") if line.start_s >= 0 else line for line in lines]
    return speaker_tracks(lines, anonymous=anonymous, phrases=True)


def without_brackets(text: str) -> str:
    """Overlapping or uncertain speech loses its brackets. A note keeps them, and so stays one token."""
    if text.isascii() and "[" not in text and "((" not in text and "<<" not in text:
        return text
    text = LABELLED.sub(lambda label: label[2] or label[0], _OVERLAP_MARKS.sub(lambda mark: mark[2] or "", text))
    return _BRACKETED.sub(_unbracketed, text)


def _unbracketed(match: re.Match[str]) -> str:
    inside = match[match.lastindex or 0].strip()
    plain = inside.lower().strip(".,?!")
    if not inside:
        return "(())"
    if " " in inside and (SOUND.search(plain) or _NOTE.search(plain)):
        return f"[{inside}]"
    in_a_word = match.string[match.start() - 1 : match.start()].isalpha()
    return inside if " " in inside or in_a_word or _INTERJECTION.fullmatch(plain) else match[0]
