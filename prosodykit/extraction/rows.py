"""One recording's rows: its speakers, utterances, pauses, labels and acoustic values."""

from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from prosodykit import features
from prosodykit.corpus.audio import open_audio
from prosodykit.corpus.labels import TEXT
from prosodykit.corpus.limits import MAX_UTTERANCE_WORDS
from prosodykit.corpus.pauses import set_pauses
from prosodykit.corpus.problems import Problem
from prosodykit.corpus.recording import Recording
from prosodykit.corpus.sentences import Utterance, split_speakers
from prosodykit.corpus.sources import Sources, read_sources
from prosodykit.corpus.tracks import Track
from prosodykit.corpus.words import track_words
from prosodykit.errors import ProsodyError
from prosodykit.extraction.channels import find_channel, given_channel
from prosodykit.extraction.checks import check_against_audio, check_overlaps
from prosodykit.extraction.frame_files import write_frames
from prosodykit.extraction.settings import Settings
from prosodykit.extraction.sound import Sound, word_times
from prosodykit.extraction.spoken import Spoken, read_words
from prosodykit.extraction.timing import RunError, Timed, time_words


@dataclass(slots=True)
class Voice:
    """One speaker's utterances in a recording. `pooled` has a row for each word, if there is audio."""

    track: Track
    utterances: list[Utterance]
    channel: int | None = None
    pooled: np.ndarray | None = None


@dataclass(slots=True)
class Rows:
    """`read_rows` fills the first fields, `measure_rows` the voices, and `name_rows` their names and labels."""

    recording: Recording
    problems: list[Problem] = field(default_factory=list)
    sources: Sources = field(init=False)
    spoken: Spoken = field(init=False)
    how: str = ""
    voices: list[Voice] = field(default_factory=list)
    audio_s: float = 0.0
    guessed: bool = False


def read_rows(rows: Rows, settings: Settings) -> None:
    recording = rows.recording
    recording.text = recording.labels.get(None, {}).get(TEXT) or recording.text
    rows.sources = read_sources(recording, settings.tiers, settings.label_tiers, rows.problems)
    rows.spoken = read_words(recording, rows.sources, rows.problems)


def measure_rows(rows: Rows, settings: Settings) -> None:
    recording, sources, problems = rows.recording, rows.sources, rows.problems
    with (
        open_audio(recording.audio) if recording.audio else nullcontext() as audio,
        closing(Sound(audio, settings.pitch)) if audio else nullcontext() as sound,
    ):
        timed = time_words(recording, rows.spoken, sources.text, sound, settings, problems)
        rows.how, rows.audio_s = timed.how, audio.duration_s if audio else 0.0
        for (track, words), utterances in zip(
            timed.spoken, _split(recording, timed, sources.trees, problems), strict=True
        ):
            voice = Voice(track, utterances)
            others = [word for _, theirs in timed.spoken if theirs is not words for word in theirs]
            for bystander in sources.bystanders:
                others += track_words(bystander)
            listen = None
            if sound:
                if sound.audio.channels > 1:
                    given = given_channel(recording, track, sound, settings)
                    voice.channel = find_channel(sound, words, shared=bool(others)) if given is None else given
                voice.pooled = features.pool_words(sound.frames(voice.channel), *word_times(words))
                check_against_audio(sources.tracks_path, words, voice.pooled, sound.audio, problems)
                listen = partial(sound.holds_speech, voice.channel)
            set_pauses(utterances, others, listen)
            if recording.tracks:
                check_overlaps(sources.tracks_path, recording.name, words, problems)
            for utterance in utterances if sources.tree_source != "file" else ():
                utterance.tree_source = utterance.tree and sources.tree_source
            rows.voices.append(voice)
        if sound and settings.frames:
            channels = ((one, sound.frames(one)) for one in dict.fromkeys(voice.channel for voice in rows.voices))
            try:
                write_frames(settings.frames, recording, channels, settings.recorded())
            except ProsodyError as error:
                raise RunError(str(error)) from error


def _split(recording: Recording, timed: Timed, trees: list[str], problems: list[Problem]) -> list[list[Utterance]]:
    if timed.text and len(timed.spoken[0][1]) > MAX_UTTERANCE_WORDS:
        message = (
            f"{recording.path}: its transcript is left out of the table, since more than {MAX_UTTERANCE_WORDS:,} "
            "segments would each repeat it. To get words, align it with --align-model, or cut it into shorter clips."
        )
        problems.append(Problem("transcript left out", message))
    elif timed.text:
        # Nothing says where in the segments the transcript's sentences fall.
        tree = " ".join(trees) or None
        return [[Utterance(timed.spoken[0][1], text=timed.text, tree=tree, tree_source=tree and "file")]]
    split, unplaced = split_speakers(timed.spoken, trees)
    if unplaced:
        message = (
            f"{recording.path}: {unplaced} of its {len(trees)} trees spell no stretch of its words, and were left out. "
            "Check that the trees and the alignment come from one transcript."
        )
        problems.append(Problem("unmatched trees", message))
    return split
