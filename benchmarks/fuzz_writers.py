"""The same speech as each recogniser, subtitler or transcriber would write it, for the fuzzer and the tests.

A writer takes turns: a speaker's number, and their words with a start and an end in seconds.
"""

import json
from collections.abc import Callable
from xml.sax.saxutils import escape

Word = tuple[str, float, float]
Turns = list[tuple[int, list[Word]]]

NAMES = ("Ann", "Bea")


def clock(time_s: float, mark: str = ".") -> str:
    minutes, ms = divmod(_ms(time_s), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{ms // 1000:02}{mark}{ms % 1000:03}"


def _ms(time_s: float) -> int:
    return round(time_s * 1000)


def _each(turns: Turns) -> list[tuple[int, str, float, float]]:
    return [(who, *word) for who, words in turns for word in words]


def _phrases(turns: Turns) -> list[tuple[int, str, float, float]]:
    return [(who, " ".join(text for text, _, _ in words), words[0][1], words[-1][2]) for who, words in turns]


def _text(turns: Turns) -> str:
    return " ".join(text for _, text, _, _ in _each(turns))


def _bare(text: str) -> str:
    return text.rstrip(".,?")


def _whisper_cpp(text: str, start_s: float, end_s: float) -> dict[str, object]:
    times = {"from": clock(start_s, ","), "to": clock(end_s, ",")}
    return {"timestamps": times, "offsets": {"from": _ms(start_s), "to": _ms(end_s)}, "text": text}


def _whisper_cpp_tokens(words: list[Word]) -> list[dict[str, object]]:
    tokens = [_whisper_cpp("[_BEG_]", words[0][1], words[0][1])]
    for text, a, b in words:
        tokens += [_whisper_cpp(f" {text[:1]}", a, (a + b) / 2), _whisper_cpp(text[1:], (a + b) / 2, b)]
    return [*tokens, _whisper_cpp("[_TT_50]", words[-1][2], words[-1][2])]


def _aws(turns: Turns) -> object:
    items: list[dict[str, object]] = []
    for _, text, a, b in _each(turns):
        times = {"start_time": str(a), "end_time": str(b)}
        items.append({**times, "alternatives": [{"content": _bare(text)}], "type": "pronunciation"})
        if text != _bare(text):
            items.append({"alternatives": [{"content": text[-1]}], "type": "punctuation"})
    segments = [
        {"items": [{"start_time": str(a), "speaker_label": f"spk_{who}"} for _, a, _ in words]} for who, words in turns
    ]
    transcripts = [{"transcript": _text(turns)}]
    return {"results": {"transcripts": transcripts, "speaker_labels": {"segments": segments}, "items": items}}


def _deepgram(turns: Turns) -> object:
    words = [
        {"word": _bare(text).lower(), "start": a, "end": b, "speaker": who, "punctuated_word": text}
        for who, text, a, b in _each(turns)
    ]
    return {"results": {"channels": [{"alternatives": [{"transcript": _text(turns), "words": words}]}]}}


def _google(turns: Turns) -> object:
    def words(own: Turns, *, tagged: bool) -> list[dict[str, object]]:
        return [
            {"startTime": f"{a}s", "endTime": f"{b}s", "word": text, "speakerTag": who + 1 if tagged else 0}
            for who, text, a, b in _each(own)
        ]

    results = [{"transcript": _text([turn]), "words": words([turn], tagged=False)} for turn in turns]
    return {"results": [{"alternatives": [one]} for one in [*results, {"words": words(turns, tagged=True)}]]}


def _google_2(turns: Turns) -> object:
    words = [
        {"endOffset": f"{b}s", "word": text, "speakerLabel": str(who)} | ({"startOffset": f"{a}s"} if a else {})
        for who, text, a, b in _each(turns)
    ]
    return {"results": [{"alternatives": [{"transcript": _text(turns), "words": words}]}]}


_DOCUMENTS: dict[str, Callable[[Turns], object]] = {
    "whisperx": lambda turns: {
        "segments": [
            {"speaker": f"SPEAKER_0{who}", "words": [{"word": text, "start": a, "end": b} for text, a, b in words]}
            for who, words in turns
        ]
    },
    "whisper-cpp": lambda turns: {
        "transcription": [_whisper_cpp(f" {text}", a, b) | {"speaker": str(who)} for who, text, a, b in _each(turns)]
    },
    "whisper-cpp-full": lambda turns: {
        "transcription": [
            _whisper_cpp(text, a, b) | {"speaker": str(who), "tokens": _whisper_cpp_tokens(words)}
            for (who, text, a, b), (_, words) in zip(_phrases(turns), turns, strict=True)
        ]
    },
    "transformers": lambda turns: [{"text": f" {text}", "timestamp": [a, b]} for _, text, a, b in _each(turns)],
    "openai": lambda turns: {
        "text": _text(turns),
        "words": [{"word": _bare(text), "start": a, "end": b} for _, text, a, b in _each(turns)],
    },
    "gentle": lambda turns: {
        "transcript": _text(turns),
        "words": [{"case": "success", "word": _bare(text), "start": a, "end": b} for _, text, a, b in _each(turns)],
    },
    "assemblyai": lambda turns: {
        "text": _text(turns),
        "words": [
            {"text": text, "start": _ms(a), "end": _ms(b), "confidence": 0.9, "speaker": "AB"[who]}
            for who, text, a, b in _each(turns)
        ],
    },
    "speaker-id": lambda turns: {
        "text": _text(turns),
        "words": [{"text": text, "start": a, "end": b, "speaker_id": who} for who, text, a, b in _each(turns)],
    },
    "aws": _aws,
    "deepgram": _deepgram,
    "google": _google,
    "google-2": _google_2,
}


def _srt(cues: list[tuple[int, str, float, float]]) -> str:
    return "".join(
        f"{number}\n{clock(a, ',')} --> {clock(b, ',')}\n[SPEAKER_0{who}]: <i>{text}</i>\n\n"
        for number, (who, text, a, b) in enumerate(cues, 1)
    )


def _vtt(cues: list[tuple[int, str, float, float]]) -> str:
    return "WEBVTT\n\nNOTE made up\n\n" + "".join(
        f"cue-{number}\n{clock(a)[3:]} --> {clock(b)[3:]} align:start\n<v {NAMES[who]}>{escape(text)}</v>\n\n"
        for number, (who, text, a, b) in enumerate(cues)
    )


def _chat(turns: Turns, *, by_word: bool = False) -> str:
    lines = ["@UTF8", "@Begin", "@Participants:\tANN Ann Adult, BEA Bea Adult"]
    for (who, text, a, b), (_, words) in zip(_phrases(turns), turns, strict=True):
        lines += [f"*{NAMES[who].upper()}:\t{text} [+ bch] \x15{_ms(a)}_{_ms(b)}\x15", "%com:\ta remark"]
        if by_word:
            lines.append("%wor:\t" + " ".join(f"{word} \x15{_ms(c)}_{_ms(d)}\x15" for word, c, d in words))
    return "\n".join([*lines, "@End\n"])


def elan_phrases(turns: Turns, parts: str = "", header: str = "") -> str:
    """A tier of phrases for each speaker. With `parts`, a word tier too: symbolic, unaligned or aligned."""
    slots: list[str] = []
    tiers: dict[tuple[str, int], str] = {}

    def slot(time_s: float | None) -> str:
        value = "" if time_s is None else f' TIME_VALUE="{_ms(time_s)}"'
        slots.append(f'<TIME_SLOT TIME_SLOT_ID="ts{len(slots)}"{value}/>\n')
        return f"ts{len(slots) - 1}"

    def add(tier: str, who: int, kind: str, name: str, links: str, text: str) -> None:
        tiers[tier, who] = tiers.get((tier, who), "") + (
            f'<ANNOTATION><{kind}_ANNOTATION ANNOTATION_ID="{name}" {links}>'
            f"<ANNOTATION_VALUE>{escape(text)}</ANNOTATION_VALUE></{kind}_ANNOTATION></ANNOTATION>\n"
        )

    between = 'TIME_SLOT_REF1="{}" TIME_SLOT_REF2="{}"'.format
    for n, ((who, text, a, b), (_, words)) in enumerate(zip(_phrases(turns), turns, strict=True)):
        edges = [slot(a), *(slot(None) for _ in words[1:]), slot(b)]
        add("tx", who, "ALIGNABLE", f"p{n}", between(edges[0], edges[-1]), text)
        for m, (word, c, d) in enumerate(words if parts else ()):
            links = f'ANNOTATION_REF="p{n}"' + (f' PREVIOUS_ANNOTATION="w{n}-{m - 1}"' if m else "")
            if parts != "symbolic":
                links = between(slot(c), slot(d)) if parts == "aligned" else between(*edges[m : m + 2])
            add("word", who, "REF" if parts == "symbolic" else "ALIGNABLE", f"w{n}-{m}", links, _bare(word))
    body = "".join(
        f'<TIER TIER_ID="{tier}@{who}" PARTICIPANT="{NAMES[who]}"'
        + (f' PARENT_REF="tx@{who}"' if tier == "word" else "")
        + f">\n{annotations}</TIER>\n"
        for (tier, who), annotations in tiers.items()
    )
    return f"<ANNOTATION_DOCUMENT>{header}\n<TIME_ORDER>\n{''.join(slots)}</TIME_ORDER>\n{body}</ANNOTATION_DOCUMENT>\n"


def _htk(turns: Turns) -> str:
    return "".join(
        f"{_ms(a)}0000 {_ms((a + b) / 2)}0000 k -3.5 {text} -9.1\n{_ms((a + b) / 2)}0000 {_ms(b)}0000 aa -5.6\n"
        for _, text, a, b in _each(turns)
    )


def _lines(template: str) -> Callable[[Turns], str]:
    return lambda turns: "".join(
        template.format(name=NAMES[who], code="AB"[who], text=text, a=a, b=b, start=clock(a), end=clock(b)) + "\n"
        for who, text, a, b in _phrases(turns)
    )


# Under each format's name are its file's name and its writer.
WORD_WRITERS: dict[str, tuple[str, Callable[[Turns], str]]] = {
    **{
        name: ("a.json", lambda turns, make=make: json.dumps(make(turns), indent=0))
        for name, make in _DOCUMENTS.items()
    },
    "srt-words": ("a.srt", lambda turns: _srt(_each(turns))),
    "vtt-words": ("a.vtt", lambda turns: _vtt(_each(turns))),
    "chat-words": ("a.cha", lambda turns: _chat(turns, by_word=True)),
    "elan-aligned-parts": ("a.eaf", lambda turns: elan_phrases(turns, "aligned")),
    "htk-phones": ("a.lab", _htk),
}
PHRASE_WRITERS: dict[str, tuple[str, Callable[[Turns], str]]] = {
    "srt": ("a.srt", lambda turns: _srt(_phrases(turns))),
    "vtt": ("a.vtt", lambda turns: _vtt(_phrases(turns))),
    "chat": ("a.cha", _chat),
    "fave": ("a.txt", _lines("{code}\t{name}\t{a}\t{b}\t{text}")),
    "elan-export": ("a.txt", _lines("{code}\t{name}\t{start}\t{a}\t{end}\t{b}\t{text}")),
    "elan-phrases": ("a.eaf", elan_phrases),
    "elan-symbolic-parts": ("a.eaf", lambda turns: elan_phrases(turns, "symbolic")),
    "elan-unaligned-parts": ("a.eaf", lambda turns: elan_phrases(turns, "unaligned")),
    "stamped-spans": ("a.txt", _lines("[{start} --> {end}]  {name}: {text}")),
    "stamped-starts": ("a.txt", _lines("{name} ({start}): {text}")),
    "stamped-headings": ("a.txt", _lines("{name}  {start}\n{text}\n")),
    "openai-speakers": (
        "a.json",
        lambda turns: json.dumps(
            {"segments": [{"speaker": "AB"[who], "text": t, "start": a, "end": b} for who, t, a, b in _phrases(turns)]}
        ),
    ),
}
# These cannot say who speaks.
WITHOUT_SPEAKERS = ("transformers", "openai", "gentle", "htk-phones")
