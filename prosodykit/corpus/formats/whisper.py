"""JSON from Whisper, WhisperX, whisper-timestamped, OpenAI's API and the transformers pipeline.

Segments are where the recogniser's windows fell, not sentences, so they do not become utterances.
"""

from math import nan
from typing import Any

from prosodykit.corpus.tracks import Track, is_diarised
from prosodykit.errors import ProsodyError


def whisper_tracks(document: Any, path: str) -> list[Track] | str | None:
    """Timed words; or the text, if the words were not timed; or None for JSON that is about something else."""
    if isinstance(document, list):
        document = {"segments" if _has(document, "words") else "words": document}
    if not isinstance(document, dict):
        return None
    try:
        words = _words(document)
        if len({word.get("recording") for word in words}) > 1:
            raise ValueError("it covers several recordings, which needs a CSV, JSON Lines or Parquet table")
        if words:
            return _tracks(words)
        if _has(document.get("segments"), "text"):
            return " ".join(segment["text"].strip() for segment in document["segments"])
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError) as error:
        raise ProsodyError(
            f"{path}: a word or segment is not in Whisper's layout ({error}). "
            'Each word needs "word", and "start" and "end" in seconds.'
        ) from error
    return document["text"] if isinstance(document.get("text"), str) else None


def _has(items: Any, *keys: str) -> bool:
    return isinstance(items, list) and any(isinstance(item, dict) and key in item for item in items for key in keys)


def _words(document: dict[str, Any]) -> list[dict[str, Any]]:
    if _has(document.get("segments"), "words"):
        return [
            {**word, "speaker": word.get("speaker") or segment.get("speaker")}
            for segment in document["segments"]
            # WhisperX leaves the list empty for a segment that it cannot align.
            for word in segment.get("words") or [{"word": token} for token in segment.get("text", "").split()]
        ]
    if _has(document.get("chunks"), "timestamp"):
        return [
            {"word": chunk["text"], "start": chunk["timestamp"][0], "end": chunk["timestamp"][1]}
            for chunk in document["chunks"]
        ]
    return next((document[key] for key in ("word_segments", "words") if _has(document.get(key), "start")), [])


def _tracks(words: list[dict[str, Any]]) -> list[Track]:
    tracks: dict[str | None, Track] = {}
    # The diariser skips words that have no times; they stay with the speaker before them.
    speaker = next((str(word["speaker"]) for word in words if word.get("speaker") is not None), None)
    for word in words:
        if word.get("speaker") is not None:
            speaker = str(word["speaker"])
        if speaker not in tracks:
            tracks[speaker] = Track([], [], [], speaker, anonymous=is_diarised(speaker))
        track = tracks[speaker]
        text = next((word[key] for key in ("word", "text") if word.get(key) is not None), None)
        if text is None:
            raise ValueError(f"the word at {word.get('start')} s has no text")
        track.tokens.append(str(text))
        track.starts_s.append(nan if word.get("start") is None else float(word["start"]))
        track.ends_s.append(nan if word.get("end") is None else float(word["end"]))
    return list(tracks.values())
