"""TalkBank's CHAT. A main line is an utterance, and a bullet times the words before it, in milliseconds.

All that was said is kept: fillers, fragments and retraced words too. The usual libraries drop those.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from math import nan

from prosodykit.corpus.formats.decoding import read_text
from prosodykit.corpus.token_tracks import Item, Track, is_role, speaker_tracks

_LINE = re.compile(r"^([*%@][^:\s]{1,40}):(.*(?:\n[ \t].*)*)", re.MULTILINE)
_BULLET = re.compile(r'[\x15•](?:%\w{3}:"[^"\n]{0,200}"_)?(\d{1,12})_(\d{1,12})-?[\x15•]')
_REPEATED = re.compile(r"(<[^<>]{1,200}>|(?<!\S)\S{1,50}) \[x (\d\d?)\]")
# Applied in this order.
_CODES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\[[^\[\]]*+\]|\([\d:.]++\)|↫[^↫\s]*+↫", " "),  # comments, pauses, stuttered sounds
        (r"(?<!\S)\+[^\w\s]{0,4}?(\.\.\.|[.?!])(?!\S)", r"\1"),  # terminators
        (r"(?<!\S)\+[^\w\s]++|[<>‹›]", " "),  # linkers, and the scope of a comment
        (r"(?<!\S)(0|&[*{}])\S*+", ""),  # omitted words, another's word, the edges of a long event
        (r"&[-+~]?(?=\w)|[@$][\w:&+$]*+|[():^ˈˌ↑↓⇗↗→↘⇘∞≈≋≡∙⌈⌉⌊⌋∆∇⁎⁇°◉▁▔☺∬∮§≠]", ""),
        (r"&=\S*+", "[noise]"),
        (r"\b(xx|yy|www)\b", "xxx"),
        (r"[‡„]", ","),
        (r"(?<=\w)\+(?=\w)", "-"),
        (r"_", " "),
    )
]


def read_chat(path: str) -> list[Track] | None:
    """Timed words if a `%wor` line times those of most timed utterances, and phrases otherwise."""
    names: dict[str, str] = {}
    utterances: list[list[str]] = []
    for head, body in _LINE.findall(re.sub(r"\r+\n?", "\n", read_text(path))):
        if head == "@Participants":
            # Each is a code, perhaps a name, and a role.
            names |= {parts[0]: parts[1] for parts in map(str.split, body.split(",")) if len(parts) > 2}
        elif head[0] == "*":
            utterances.append([head[1:], body, ""])
        elif head == "%wor" and utterances and _BULLET.search(body):
            utterances[-1][2] = body
    timed = [bool(words) for _, main, words in utterances if words or _BULLET.search(main)]
    by_word = 2 * sum(timed) > len(timed)
    items = [
        Item(text, start_s, end_s, names.get(code, code), None, f"#{number}")
        for number, (code, main, words) in enumerate(utterances)
        for text, start_s, end_s in (_words(words or _BULLET.sub("", main)) if by_word else _stretches(main))
    ]
    tracks = speaker_tracks(items, phrases=not by_word)
    # A code such as CHI is a role, which someone else has in the next file.
    named = {name for name in names.values() if not is_role(name)}
    return [replace(track, anonymous=track.speaker not in named) for track in tracks] or None


def _stretches(line: str) -> Iterator[tuple[str, float, float]]:
    *timed, rest = _BULLET.split(line)
    found = [
        (_said(text), int(start_ms) / 1000, int(end_ms) / 1000)
        for text, start_ms, end_ms in zip(timed[::3], timed[1::3], timed[2::3], strict=True)
    ]
    return (stretch for stretch in [*found, (_said(rest), nan, nan)] if stretch[0])


def _words(line: str) -> Iterator[tuple[str, float, float]]:
    for text, start_s, end_s in _stretches(line):
        *untimed, last = text.split()
        yield from ((token, nan, nan) for token in untimed)
        yield last, start_s, end_s


def _said(text: str) -> str:
    text = _REPEATED.sub(lambda match: " ".join([match[1]] * int(match[2])), " ".join(text.split()))
    for pattern, replacement in _CODES:
        text = pattern.sub(replacement, text)
    return " ".join(text.split())
