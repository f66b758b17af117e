"""A transcript's turns: who speaks each line, and when, without the markup that says so."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from prosodykit.corpus import align
from prosodykit.corpus.audio import open_audio
from prosodykit.corpus.text.brackets import is_note, without_paired_brackets
from prosodykit.corpus.text.time_stamps import NAME, is_capitalised, stamped_lines
from prosodykit.corpus.text.words import track_words
from prosodykit.corpus.token_tracks import Item, Track, is_role, speaker_tracks
from prosodykit.corpus.trees import letters

_MARKUP = re.compile(r"[:：\[<\t]|->|^(?:\S+ )?\S+ [-–—] |^Q\. ", re.MULTILINE)
_LABEL = re.compile(
    rf"(?:[-–—•] |>+ ?)?(?:\[(?P<boxed>{NAME})\] ?:|[\[(](?P<numbered>(?i:speaker|spk)[_ ]?\w\d?)[\])]"
    rf"|[\[<](?P<tagged>(?=[A-Z]){NAME})[\]>](?= \w)"
    rf"|(?:\d{{1,4}}\.?\s{{1,9}}|\*{{1,2}})?(?P<plain>{NAME})(?: \([^()]{{1,40}}\))?\*{{0,2}} {{0,2}}"
    r"(?::\*{0,2}(?!\S)|:(?=[A-Z])|：)"
    rf"|(?P<column>{NAME}|\d)(?:\t|(?<=\d): |(?<=^[QA])\. )|(?P<dashed>\w{{2,30}}(?: \w{{1,30}})?) [-–—] )"
)
_INLINE = re.compile(
    r"(?<=[.?!])(?<!\b[DM][rs]\.)(?<!Mrs\.) (?=((?:[DM]r?s?\. )?[A-Z]\w{0,30}(?: [A-Z\d]\w{0,30})?): )"
)
_SURELY_A_NAME = re.compile(r"(?i:(speaker|spk|interviewe[er]|participant|respondent)[-_ ]?\w{0,2})|[A-Z]\d{0,2}")
_SURELY_PROSE = re.compile(
    r"note|n\.?b\.?|p\.?s\.?|warning|example|first|second|third|(chapter|part|step|lesson|rule|dear) .+", re.IGNORECASE
)
_HEADER = re.compile(r"(date|time|title|file( ?name)?|duration|length|location|transcribe(r|d by)|speakers):", re.I)
# IEMOCAP heads each line with the utterance's name, which holds the session and the speaker's sex.
_IEMOCAP = re.compile(r"^(Ses0\d)[FM]_\w+_([FM])[\dX]{3}$")
_HEARD_LINES = 8
# Given the doubtful text and the line after it. None if there is no telling.
IsSaid = Callable[[str, Item], bool | None]

# Before the line's own start, which may be rough, and in all.
_LEAD_S, _HEARD_S = 0.3, 20.0
_COMPARED_LETTERS = 8


class _Label(NamedTuple):
    name: str
    # The group of `_LABEL` that it matched.
    form: str
    rest: str

    @property
    def is_sure(self) -> bool:
        return bool(_SURELY_A_NAME.fullmatch(self.name)) if self.form == "plain" else self.form in ("boxed", "numbered")


def read_turns(text: str, is_said: IsSaid | None = None) -> list[Item] | None:
    """A transcript's stretches, without its names and stamps. None if it has neither."""
    if not _MARKUP.search(text):
        return None
    turns = name_speakers(stamped_lines(text), is_said)
    if " ".join(turn.text for turn in turns).split() == text.split():
        return None
    return without_paired_brackets(turns)


def name_speakers(lines: list[Item], is_said: IsSaid | None = None) -> list[Item]:
    """Take the names off the lines. A line with none goes to whoever spoke last."""
    lines = _parted(lines)
    labels = _labels(lines)
    if not _is_dialogue(lines, labels, is_said):
        labels = {number: label for number, label in labels.items() if label.is_sure}
    turns = []
    speaker = None
    for number, line in enumerate(lines):
        if label := labels.get(number):
            line = line._replace(text=label.rest, speaker=line.speaker or label.name)
        speaker = line.speaker or speaker
        if line.text and not (labels and not speaker and _HEADER.match(line.text)):
            turns.append(line._replace(speaker=speaker))
    first = next((number for number, turn in enumerate(turns) if turn.speaker), 0)
    # A title above the first turn is seldom read out.
    if first and is_said and not turns[0].start_s >= 0:
        title, rest = (" ".join(turn.text for turn in own) for own in (turns[:first], turns[first:][:_HEARD_LINES]))
        return turns[first:] if is_said(title, Item(rest)) is False else turns
    return turns


def _label(text: str) -> _Label | None:
    if match := _LABEL.match(text):
        form = match.lastgroup or ""
        return _Label(_IEMOCAP.sub(r"\1\2", match[form]), form, text[match.end() :].strip())
    return None


def _parted(lines: list[Item]) -> list[Item]:
    """A line that names its own or another line's speaker again holds several turns."""
    labels = [_label(line.text) for line in lines]
    names = {label.name for label in labels if label}
    parted = []
    for line, label in zip(lines, labels, strict=True):
        inner = list(_INLINE.finditer(line.text, len(line.text) - len(label.rest) if label else 0))
        known = any(one[1] in names or (len(one[1]) > 1 and _SURELY_A_NAME.fullmatch(one[1])) for one in inner)
        cuts = [0, *(one.start() for one in inner if known and names), len(line.text)]
        parted += [line._replace(text=line.text[first:stop].strip()) for first, stop in pairwise(cuts)]
    return parted


def _labels(lines: list[Item]) -> dict[int, _Label]:
    """By line, what may be a name."""
    labels = {number: label for number, line in enumerate(lines) if (label := _label(line.text))}
    uses = Counter(label.name.casefold() for label in labels.values())
    # Most lines have one, and they do not just number the lines.
    usual = 2 * len(labels) > len(lines) and 1 < len(uses) < max(len(labels), 3)

    def may_be_name(name: str, form: str) -> bool:
        again = uses[name.casefold()] > 1
        if is_note(re.sub(r" \d+$", "", name)) or _SURELY_PROSE.fullmatch(name) or _HEADER.match(f"{name}:"):
            return False
        if form in ("column", "dashed") and not (usual and (form == "column" or again or name.isupper())):
            return False
        return is_capitalised(name) or is_role(name) or (" " not in name and (again or usual))

    return {number: label for number, label in labels.items() if label.is_sure or may_be_name(label.name, label.form)}


def _is_dialogue(lines: list[Item], labels: dict[int, _Label], is_said: IsSaid | None) -> bool:
    """Names that take turns are speakers. Short of that, the recording is asked, and failing that the layout."""
    if not labels:
        return False
    names = {label.name.casefold() for label in labels.values()}
    if 1 < len(names) < len(labels) or any(label.is_sure for label in labels.values()):
        return True
    number, first = next(iter(labels.items()))
    if is_said and (number == 0 or lines[number].start_s > lines[number - 1].start_s):
        rest = " ".join(
            labels[at].rest if at in labels else line.text
            for at, line in enumerate(lines[number:][:_HEARD_LINES], number)
        )
        if (said := is_said(first.name, lines[number]._replace(text=rest))) is not None:
            return not said
    if len(labels) == 1:
        is_marked = is_role(first.name) or (first.name.isupper() and not first.rest.isupper())
        return number == 0 and first.form == "plain" and is_marked
    return number == 0 or len(names) < len(labels) or 2 * len(labels) > len(lines)


def phrase_tracks(lines: list[Item], *, anonymous: bool = False) -> list[Track]:
    """Tracks of lines that need not be sentences. Punctuation parts their utterances, if they have any."""
    if not any(re.search(r"[.?!。？！؟।]\W{0,3}$", line.text) for line in lines):
        lines = [line._replace(sentence=f"#{line.start_s}") if line.start_s >= 0 else line for line in lines]
    return speaker_tracks(lines, anonymous=anonymous, phrases=True)


def said_in(audio: str | None, tracks: list[Track] | None = None) -> IsSaid | None:
    """Whether what opens a transcript was said: "Mary:" and "Listen:" look alike, so the recording has to tell.

    It is asked by its timed words if it has any, and otherwise by its sound.
    """
    return partial(_is_written, tracks) if tracks else partial(_is_heard, audio) if audio else None


def _is_written(tracks: list[Track], opening: str, line: Item) -> bool | None:
    starts = ["".join(letters(word.text or "") for word in track_words(track)[:20]) for track in tracks]
    rest = letters(line.text)[:_COMPARED_LETTERS]
    for said, text in ((True, letters(opening) + rest), (False, rest)):
        if rest and any(start.startswith(text) for start in starts):
            return said
    return None


def _is_heard(audio: str, opening: str, line: Item) -> bool | None:
    if not align.is_english(line.text):
        return None
    start_s = line.start_s - _LEAD_S if line.start_s > _LEAD_S else 0.0
    with open_audio(audio) as opened:
        if start_s >= opened.duration_s:
            return None
        end_s = start_s + _HEARD_S if start_s + _HEARD_S < opened.duration_s else None
        samples = opened.read(None, align.SAMPLE_RATE, start_s, end_s)
    return align.opens_with(samples, opening.split(), line.text.split())
