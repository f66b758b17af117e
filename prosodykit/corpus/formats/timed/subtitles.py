"""SRT and WebVTT. A cue is a timed phrase, or a timed word if the file has one word for each cue."""

import html
import re
from collections.abc import Iterator
from itertools import takewhile
from statistics import median

from prosodykit.corpus.formats.decoding import read_text
from prosodykit.corpus.text.time_stamps import CLOCK, seconds
from prosodykit.corpus.text.turns import name_speakers, phrase_tracks, said_in
from prosodykit.corpus.text.words import are_phrases
from prosodykit.corpus.token_tracks import Item, Track, speaker_tracks
from prosodykit.errors import ProsodyError

_TIMING = re.compile(rf"\s*+({CLOCK})\s*+--?>\s*+({CLOCK})(?!\S)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]{1,100})?\s([^<>]{1,100})>")
_TAG = re.compile(r"<rt>[^<>]*+|</?[a-zA-Z\d][^<>]{0,200}>|\{\\[^{}]{0,100}\}")
_WORD_TIME = re.compile(rf"<{CLOCK}>")
_NEW_VOICE = re.compile(r"^(?:[-–—](?!\d)|>>+)\s*")
# In subtitles, what stands in square brackets, or first or in capitals in round ones, was not said.
_SOUND = re.compile(r"\[[^\[\]]{1,200}\]|^\([^()]{1,200}\)|\([A-Z ]{4,99}\)|^[♪♫ ]++$")
# These may be names.
_NAMED = re.compile(r".(?i:speaker)|[\[(][^\[\]()]{1,99}[\])]:|\[[A-Z][a-z]++(?: [A-Z][a-z]++)?\] \w")
_LONGEST_WORD_S = 1.0


def read_subtitles(path: str, audio: str | None = None) -> list[Track] | None:
    text = read_text(path)
    rolls, highlights = _WORD_TIME.search(text), "<u>" in text
    items: list[Item] = []
    shown: list[str] = []
    for start_s, end_s, lines in _cues(path, text):
        before, shown = shown, [_TAG.sub("", line).strip() for line in lines]
        # Whisper repeats a cue to underline each word in turn, and YouTube repeats a line as it rolls up.
        if highlights and shown == before and items and start_s - items[-1].end_s < 0.01:
            items[-len(lines) :] = [item._replace(end_s=end_s) for item in items[-len(lines) :]]
            continue
        for line in lines[1:] if rolls and shown[:1] == before[-1:] and not _WORD_TIME.search(lines[0]) else lines:
            unnamed, *voiced = _VOICE.split(line)
            for name, said in [(None, unnamed), *zip(voiced[::2], voiced[1::2], strict=True)]:
                if plain := _NEW_VOICE.sub("", html.unescape(_TAG.sub("", said)).strip()):
                    plain = plain if _NAMED.match(plain) else _without_sounds(plain)
                    items.append(Item(plain, start_s, end_s, name and html.unescape(name).strip()))
    items = [item._replace(text=_without_sounds(item.text)) for item in name_speakers(items, said_in(audio))]
    if all(item.text == "[noise]" for item in items):
        return None
    if are_phrases([item.text for item in items]) or median(b - a for _, a, b, *_ in items) > _LONGEST_WORD_S:
        return phrase_tracks(items)
    return speaker_tracks(items, recognised=True)


def _without_sounds(text: str) -> str:
    return " ".join(re.sub("[♪♫]", "", _SOUND.sub(" [noise] ", text)).split())


def _cues(path: str, text: str) -> Iterator[tuple[float, float, list[str]]]:
    """The times and lines of each cue that has any."""
    lines = re.split(r"\r{0,2}\n|\r", text)
    timings = {number: _TIMING.match(line) for number, line in enumerate(lines) if "->" in line}
    for number, timing in timings.items():
        if not timing and "-->" in lines[number] and lines[number].lstrip()[:1].isdigit():
            raise ProsodyError(
                f"{path}, line {number + 1} is not a cue's times. Write them as 00:01:02,500 --> 00:01:04,000."
            )
    found = [(number, timing) for number, timing in timings.items() if timing]
    is_vtt = text.lstrip().startswith("WEBVTT")
    numbered = not is_vtt and bool(found) and "".join(lines[: found[0][0]]).strip()[-1:].isdigit()
    for (first, timing), stop in zip(found, [*(number for number, _ in found[1:]), len(lines)], strict=False):
        body = lines[first + 1 : stop]
        if is_vtt:
            # After an empty line come comments, and the next cue's name.
            body = list(takewhile(bool, body))
        body = [line for line in body if line.strip()]
        if numbered and stop < len(lines) and body and body[-1].strip().isdigit():
            body.pop()
        if body:
            yield seconds(timing[1]), seconds(timing[2]), body
