"""From an aligner's tokens to words: silences go, punctuation comes off, and what is doubtful gets a flag."""

import re
import unicodedata
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from math import nan

from prosodykit.corpus.limits import MAX_TIME_S
from prosodykit.corpus.tracks import Track

# Unbracketed, these can also be words.
BARE_SILENCES = frozenset({"sil", "sp", "pau", "h#", "epi", "ssil"})
_SILENCES = BARE_SILENCES | {
    *("", "eps", "epsilon", "p", "p:", "s", "/s", "pause", "silence", "sil.", "sl", "blank", "b_trans", "e_trans"),
    *("br", "breath", "breathing", "inhale", "exhale", "ls", "lipsmack", "smack", "*"),
}
_NOISES = frozenset(
    {"ns", "noise", "nsn", "nib", "lg", "laugh", "laughs", "laughter", "cg", "cough", "coughs", "sigh", "sneeze"}
    | {"music", "applause", "vocnoise", "vocalized-noise", "vocalsound", "iver", "click", "other"}
)
_BRACKETED = re.compile(r"<([^<>]*)>|\[([^\[\]]*)\]|\{([^{}]*)\}|\+\+(.*)\+\+|!(SIL|sil)")
_PRONUNCIATION_NUMBER = re.compile(r"(?<=\w)\(\d\)$")
_ELISION = re.compile(r"['’](s|t|d|m|n|ll|re|ve|em|cause|cos|kay|till?|tis|twas|bout|\d\ds?)\b", re.IGNORECASE)
# Conversation analysts write these in round brackets, which elsewhere hold words that were said.
_ASIDE = re.compile(r"\(+(laugh(?:s|ter)?|coughs?|sigh|pause|0?\.\d*)\)+", re.IGNORECASE)
# ARPAbet, with or without stress and Kaldi's place in the word, and HTS's labels of a phone in its context.
_PHONE = re.compile(
    r"((a[aehowxy]|axr|e[hlmnry]|i[hxy]|o[wy]|u[hwx])[012]?|[cdhjstz]h|ng|[bdgkpt]cl|[b-df-gk-np-tvwyz])(_[BIES])?"
    r"|\w+\^\w+-\w+\+.*",
    re.IGNORECASE,
)
_SPOKEN_MARKS = "%&@_§#‰"


class _Kind(Enum):
    WORD = auto()
    UNKNOWN = auto()
    MARKS = auto()
    SILENCE = auto()
    BARE_SILENCE = auto()
    NOISE = auto()


@dataclass(slots=True)
class Word:
    """One row of the table in the making. `text` is None for a segment of untranscribed audio."""

    text: str | None
    start_s: float
    end_s: float
    punctuation: str = ""
    # The word as it stands in the utterance's text, with its marks and the space that follows.
    written: str = ""
    # Its place among the track's tokens, or that of the word before it.
    token: int = 0
    flags: tuple[str, ...] = ()
    pause_before_s: float = nan
    pause_after_s: float = nan

    def flag(self, name: str) -> None:
        if name not in self.flags:
            self.flags += (name,)


def _is_mark(character: str) -> bool:
    return character in " `<>|" or (unicodedata.category(character)[0] == "P" and character not in _SPOKEN_MARKS)


@lru_cache(maxsize=1 << 16)
def split_marks(token: str) -> tuple[str, str, str]:
    """The marks before a word, the word, and the marks after it. Apostrophes and signs that are spoken stay on it."""
    first, stop = 0, len(token)
    while stop and _is_mark(token[stop - 1]):
        stop -= 1
    while first < stop and _is_mark(token[first]):
        signed = token[first] in "-." and token[first + 1].isdigit()
        if signed or _ELISION.match(token, first):
            break
        first += 1
    quoted = "'" in token[:first] or "‘" in token[:first]
    if not quoted and token[stop : stop + 1] in ("'", "’") and token[first:stop].lower().endswith(("s", "in")):
        stop += 1
    return token[:first], token[first:stop], token[stop:].replace(" ", "")


@lru_cache(maxsize=1 << 16)
def _classify(label: str) -> tuple[_Kind, str, str, str]:
    """The token's kind, its word, its punctuation and its written form."""
    token = _PRONUNCIATION_NUMBER.sub("", " ".join(unicodedata.normalize("NFC", label).split()))
    if token in ("", "#", "_", "+", "*"):
        return _Kind.SILENCE, "", "", ""
    if token.lower() in BARE_SILENCES:
        return _Kind.BARE_SILENCE, token, "", token + " "
    bare = token.rstrip(".,;:?!")
    if match := _BRACKETED.fullmatch(bare) or _ASIDE.fullmatch(bare):
        inside = match[match.lastindex or 0].strip().lower()
        if inside in _SILENCES or re.fullmatch(r"(pause|sil)?[ _:]?[\d.]+s?", inside):
            return _Kind.SILENCE, "", "", ""
        return _Kind.NOISE if inside in _NOISES else _Kind.UNKNOWN, bare, token[len(bare) :], token + " "
    if bare.lower() in ("spn", "(())"):
        return _Kind.UNKNOWN, bare, token[len(bare) :], token + " "
    _, word, marks = split_marks(token)
    return _Kind.WORD if word else _Kind.MARKS, word, marks, token + " "


def track_words(track: Track, transcript: str | None = None) -> list[Word]:
    """The words of a track. Times that are missing, absurd or backwards become NaN."""
    words: list[Word] = []
    for index, (label, start_s, end_s) in enumerate(zip(track.tokens, track.starts_s, track.ends_s, strict=True)):
        if not label:
            continue
        kind, text, marks, written = _classify(label)
        if track.punctuation is not None:
            if kind is _Kind.MARKS:
                kind, text, marks = _Kind.WORD, label, ""
            marks += track.punctuation[index]
            written = written.rstrip() + re.sub(r"\w", "", track.punctuation[index]) + " "
        elif kind is _Kind.MARKS and track.literal and written.startswith(".."):
            # Where pauses are gaps between rows, a row of dots stands for speech that was not written down.
            kind, text, marks = _Kind.UNKNOWN, marks, ""
        if kind is _Kind.BARE_SILENCE and (track.literal or (transcript and text.lower() in _vocabulary(transcript))):
            kind = _Kind.WORD
        if kind is _Kind.WORD or kind is _Kind.UNKNOWN:
            word = Word(text, start_s, end_s, marks, written, index, ("unknown_word",) if kind is _Kind.UNKNOWN else ())
            if not -MAX_TIME_S < start_s < end_s < MAX_TIME_S:
                _doubt_times(word)
            words.append(word)
        elif words and kind is _Kind.MARKS:
            words[-1].punctuation += marks
            words[-1].written = words[-1].written.rstrip() + written
        elif words and kind is _Kind.NOISE:
            words[-1].punctuation += marks
            words[-1].flag("noise_after")
    return words


@lru_cache(maxsize=1)
def _vocabulary(transcript: str) -> frozenset[str]:
    return frozenset(split_marks(token)[1] for token in transcript.lower().split())


def _doubt_times(word: Word) -> None:
    if -MAX_TIME_S < word.start_s == word.end_s < MAX_TIME_S:
        word.flag("zero_length")
    else:
        word.start_s = word.end_s = nan
        word.flag("untimed")


def holds_phrases(track: Track) -> bool:
    """Whether the tokens are stretches of transcript, as in an aligner's input, and not single words."""
    if track.phrases or track.punctuation is not None or " " not in "".join(track.tokens):
        return track.phrases
    sizes = [len(word.split()) for kind, word, _, _ in map(_classify, track.tokens) if kind is _Kind.WORD]
    return sum(sizes) > 2 * len(sizes) and 3 * sum(size > 1 for size in sizes) > len(sizes)


def are_phones(tokens: list[str]) -> bool:
    """Whether the tokens are English phones. A few letters or hesitations are not enough to tell."""
    said = {word for kind, word, _, _ in map(_classify, tokens[:100]) if kind is _Kind.WORD}
    phones = [word for word in said if _PHONE.fullmatch(word)]
    return len(said) > 5 and len(phones) >= 0.9 * len(said) and sum(len(phone) > 1 for phone in phones) > 1
