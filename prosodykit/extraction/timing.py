"""Getting timed words for a recording: from its alignment, by aligning its transcript, or as segments of its audio."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from math import nan
from typing import TypeVar

from prosodykit import features
from prosodykit.corpus import align
from prosodykit.corpus.audio import read_audio
from prosodykit.corpus.problems import Problem, listed
from prosodykit.corpus.recording import Recording
from prosodykit.corpus.saving import NOT_SAVED, file_for, save_textgrid
from prosodykit.corpus.tracks import Track
from prosodykit.corpus.transcripts import transcript_words
from prosodykit.corpus.words import Word
from prosodykit.errors import ProsodyError
from prosodykit.extraction.channels import given_channel
from prosodykit.extraction.settings import Settings
from prosodykit.extraction.sound import Sound
from prosodykit.extraction.spoken import Spoken

# The message of such a problem is only the path. The pipeline says the rest, once for all of them.
NOT_ENGLISH = "not English"

_T = TypeVar("_T")
_ALIGNER_RATE = 16_000
_NO_TRACK = Track([], [], [])
# A process has one decoder, and a cluster's worker may have several threads.
_MODELS = threading.Lock()


@dataclass(slots=True)
class Timed:
    """Each speaker's words. `how` is read, aligned, transcribed or segmented; `text` goes with segments."""

    spoken: Spoken
    how: str = "read"
    text: str | None = None


class RunError(ProsodyError):
    """A model, the cache or the disk is unusable. That stops the run, since it would cost every recording."""


def time_words(
    recording: Recording,
    spoken: Spoken,
    text: str | None,
    sound: Sound | None,
    settings: Settings,
    problems: list[Problem],
) -> Timed:
    """Give times to the words that lack them all. With no words, start from the transcript or the audio."""
    if spoken:
        timed = Timed(spoken)
        for track, words in spoken:
            if not all("untimed" in word.flags for word in words):
                continue
            if sound:
                timed.how = "aligned"
                _align_stretches(recording, track, words, sound, settings, problems)
            else:
                message = f"{recording.path}: its words have no times of their own. Add the audio to have them aligned."
                problems.append(Problem("not aligned", message))
    elif sound is None:
        raise ProsodyError(f"{recording.path} has no timed words and no audio. Add either.")
    else:
        timed = _from_audio(recording, text, sound, settings, problems)
    if settings.save_textgrids and sound and timed.how in ("aligned", "transcribed"):
        speakers = [(track.speaker, words) for track, words in timed.spoken]
        try:
            save_textgrid(
                file_for(settings.save_textgrids, recording.name, ".TextGrid"), speakers, sound.audio.duration_s
            )
        except ProsodyError as error:
            problems.append(Problem(NOT_SAVED, str(error)))
    return timed


def _align_stretches(
    recording: Recording, track: Track, words: list[Word], sound: Sound, settings: Settings, problems: list[Problem]
) -> None:
    """Align each timed phrase within its own span, or all the words within the whole recording."""
    if not _can_align(" ".join(word.written for word in words), settings):
        raise ProsodyError(
            f"{recording.path}: its words have no times of their own, and are not English. "
            "Name a wav2vec2 CTC model to align them with --align-model."
        )
    channel = given_channel(recording, track, sound, settings)
    if not any(end_s > start_s for start_s, end_s in zip(track.starts_s, track.ends_s, strict=True)):
        if failure := _align(words, sound, channel, settings):
            raise ProsodyError(f"{recording.path}: {failure}")
        return
    failed = []
    for token, phrase in groupby(words, lambda word: word.token):
        start_s, end_s = max(track.starts_s[token], 0.0), min(track.ends_s[token], sound.audio.duration_s)
        if not end_s > start_s or _align(list(phrase), sound, channel, settings, start_s, end_s):
            failed.append(f"at {track.starts_s[token]:.2f} s")
    what = f"{recording.path}: phrases that do not fit their audio"
    problems += listed("not aligned", failed, what, "Their words have no times. Check their text and edges.")


def _ask(model: Callable[[], _T]) -> _T:
    try:
        with _MODELS:
            return model()
    except ProsodyError as error:
        # An error with a cause comes from the machine. The others are verdicts on one recording.
        if error.__cause__:
            raise RunError(str(error)) from error
        raise


def _can_align(text: str, settings: Settings) -> bool:
    return settings.align_model is not None or align.is_english(text)


def _align(
    words: list[Word],
    sound: Sound,
    channel: int | None,
    settings: Settings,
    start_s: float = 0.0,
    end_s: float | None = None,
) -> str | None:
    """Time the words, or say why they do not fit the audio."""
    samples, _ = read_audio(sound.audio.path, channel=channel, sample_rate=_ALIGNER_RATE, start_s=start_s, end_s=end_s)
    texts = [word.text or "" for word in words]
    try:
        starts_s, ends_s = _ask(partial(align.align_words, samples, texts, model=settings.align_model))
    except RunError:
        raise
    except ProsodyError as error:
        return str(error)
    for word, first_s, last_s in zip(words, starts_s.tolist(), ends_s.tolist(), strict=True):
        word.flags = tuple(flag for flag in word.flags if flag != "untimed")
        word.start_s, word.end_s = start_s + first_s, start_s + last_s
        if not last_s >= first_s:
            word.start_s = word.end_s = nan
            word.flag("untimed")
    return None


def _from_audio(
    recording: Recording, text: str | None, sound: Sound, settings: Settings, problems: list[Problem]
) -> Timed:
    channel = given_channel(recording, _NO_TRACK, sound, settings)
    how = "aligned"
    if not text and settings.transcribe:
        samples, _ = read_audio(sound.audio.path, channel=channel, sample_rate=_ALIGNER_RATE)
        text, how = _ask(partial(align.transcribe, samples, settings.transcribe)), "transcribed"
    words = transcript_words(text) if text else []
    flags: tuple[str, ...] = ()
    if words and text and _can_align(text, settings):
        failure = _align(words, sound, channel, settings)
        if failure is None:
            for word in words if how == "transcribed" else ():
                word.flag("transcribed")
            return Timed([(_NO_TRACK, words)], how)
        flags = ("not_aligned",)
        message = f"{recording.path} was cut into syllable-like segments, since {failure}"
        problems.append(Problem("not aligned", message))
    elif words:
        problems.append(Problem(NOT_ENGLISH, recording.path))
    if words and how == "transcribed":
        flags += ("transcribed",)
    starts_s, ends_s = features.find_segments(sound.frames(channel))
    if not len(starts_s):
        starts_s, ends_s = sound.unvoiced_stretches(channel)
        flags += ("unvoiced",)
    if not len(starts_s):
        raise ProsodyError(
            f"{recording.path}: no speech was found in it. Check that it is not silent, or add an alignment."
        )
    segments = [Word(None, *span, flags=flags) for span in zip(starts_s.tolist(), ends_s.tolist(), strict=True)]
    return Timed([(_NO_TRACK, segments)], "segmented", " ".join(text.split()) if words and text else None)
