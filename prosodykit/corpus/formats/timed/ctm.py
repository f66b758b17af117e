"""NIST CTM: `recording channel start duration word [confidence [type speaker]]`, for one recording or many."""

from math import nan

from prosodykit.corpus.formats.decoding import read_text
from prosodykit.corpus.labels import one_spelling
from prosodykit.corpus.text.words import are_phones
from prosodykit.corpus.token_tracks import Track, is_diarised, picked, spoken_order
from prosodykit.errors import ProsodyError

# Kaldi writes "1" or "A" whatever the audio, so a channel's name only counts when there are two.
_SIDES = {("1", "2"), ("0", "1"), ("A", "B"), ("a", "b")}
_NO_SPEAKER = ("na", "<na>", "null", "unknown")


def read_ctm(path: str) -> dict[str, list[Track]]:
    """The tracks of each recording that the file names: one for each channel and speaker."""
    tokens: list[str] = []
    starts_s: list[float] = []
    ends_s: list[float] = []
    rows: dict[str, dict[tuple[str, str | None], list[int]]] = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        fields = line.split()
        if not fields or fields[0].startswith((";;", "#")):
            continue
        try:
            start_s, duration_s = (nan if field == "*" else float(field.replace(",", ".")) for field in fields[2:4])
        except ValueError:
            raise ProsodyError(
                f"{path}, line {number}: '{line[:80]}' is not a CTM line. Write: recording channel start duration word."
            ) from None
        speaker = fields[7] if len(fields) > 7 and fields[7].lower() not in _NO_SPEAKER else None
        rows.setdefault(fields[0], {}).setdefault((fields[1], speaker), []).append(len(tokens))
        tokens.append(fields[4].replace("<space>", " ") if len(fields) > 4 else "")
        starts_s.append(start_s)
        ends_s.append(start_s + duration_s)
    if not rows:
        raise ProsodyError(f"{path} holds no words. Remove it, or export it again.")
    if are_phones(tokens):
        raise ProsodyError(f"{path} holds phones, not words. Remove it, or export the words.")
    # NeMo's aligner writes a blank between tokens, and SentencePiece marks the token that starts a word.
    distinct = set(tokens)
    if any(token == "<b>" or token.startswith("▁") for token in distinct):
        raise ProsodyError(f"{path} holds a recogniser's tokens, not words. Remove it, and give the CTM file of words.")
    whole = Track(tokens, starts_s, ends_s, phrases=any(" " in token for token in distinct))
    recordings: dict[str, list[Track]] = {}
    for recording, voices in rows.items():
        names = tuple(sorted({channel for channel, _ in voices}))
        spelled = one_spelling(speaker for _, speaker in voices)
        merged: dict[tuple[str, str | None], list[int]] = {}
        for (name, speaker), own in voices.items():
            merged.setdefault((name, spelled[speaker]), []).extend(own)
        for (name, speaker), own in merged.items():
            track = picked(
                whole,
                spoken_order(own, starts_s.__getitem__),
                speaker=speaker or (name if len(names) > 1 else None),
                channel=names.index(name) if names in _SIDES else None,
                anonymous=speaker is None or is_diarised(speaker),
            )
            recordings.setdefault(recording, []).append(track)
    return recordings
