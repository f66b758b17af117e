"""One recording's rows: its speakers, utterances, pauses, labels and acoustic values."""

from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from prosodykit import features
from prosodykit.corpus.audio import open_audio
from prosodykit.corpus.labels import SPEAKER, TEXT
from prosodykit.corpus.pauses import set_pauses
from prosodykit.corpus.problems import Problem, listed
from prosodykit.corpus.recording import Labels, Recording
from prosodykit.corpus.sentences import SHORT_S, Utterance, split_speakers
from prosodykit.corpus.sources import read_sources
from prosodykit.corpus.speakers import track_speaker
from prosodykit.corpus.tracks import Track
from prosodykit.corpus.transcripts import punctuate
from prosodykit.corpus.words import Word
from prosodykit.extraction.settings import Settings
from prosodykit.extraction.sound import Sound, word_times
from prosodykit.extraction.timing import Timed, time_words

# Aligners round the last word's end up by this much, and pooling allows for it.
_OVERHANG_S = 0.05


@dataclass(slots=True)
class Voice:
    """One speaker's utterances in a recording. `pooled` has a row for each word, if there is audio."""

    track: Track
    utterances: list[Utterance]
    channel: int | None = None
    pooled: np.ndarray | None = None


@dataclass(slots=True)
class Rows:
    recording: Recording
    how: str
    voices: list[Voice] = field(default_factory=list)
    audio_s: float = 0.0
    guessed: bool = False


def recording_rows(recording: Recording, settings: Settings, only: bool, problems: list[Problem]) -> Rows:
    """Raises `ProsodyError` if the recording cannot be used. `only` says that the corpus has no other."""
    labels = recording.labels.get(None, {})
    recording.text = labels.get(TEXT) or recording.text
    sources = read_sources(recording, settings.tiers, settings.label_tiers, problems)
    with open_audio(recording.audio) if recording.audio else nullcontext() as audio:
        sound = audio and Sound(audio, settings.pitch)
        timed = time_words(recording, sources, sound, settings, problems)
        rows = Rows(recording, timed.how, audio_s=audio.duration_s if audio else 0.0)
        for (track, words), utterances in zip(
            timed.spoken, _split(recording, timed, sources.trees, problems), strict=True
        ):
            voice = Voice(track, utterances)
            others = [word for _, theirs in timed.spoken if theirs is not words for word in theirs]
            if sound:
                voice.channel = _channel(rows, track, words, bool(others), sound, settings)
                voice.pooled = features.pool_words(sound.frames(voice.channel), *word_times(words))
            set_pauses(utterances, others, sound and partial(sound.holds_speech, voice.channel))
            if sound:
                _check_length(sources.tracks_path, words, sound, problems)
            for utterance in utterances if sources.tree_source != "file" else ():
                utterance.tree_source = utterance.tree and sources.tree_source
            rows.voices.append(voice)
    _name(rows, labels, only, problems)
    return rows


def _split(recording: Recording, timed: Timed, trees: list[str], problems: list[Problem]) -> list[list[Utterance]]:
    if timed.text:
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


def _channel(rows: Rows, track: Track, words: list[Word], shared: bool, sound: Sound, settings: Settings) -> int | None:
    chosen = settings.channels.get(track.speaker, settings.channels.get(None))
    if sound.audio.channels == 1:
        return None
    if chosen is not None or track.channel is not None:
        return track.channel if chosen is None else chosen
    # A lone speaker who is silent for much of a long recording may be one side of a conversation.
    spoken_s = sum(word.end_s - word.start_s for word in words if word.end_s > word.start_s)
    if not shared and (rows.how == "segmented" or rows.audio_s <= SHORT_S or spoken_s > 0.6 * rows.audio_s):
        return None
    channel = sound.match_channel(words)
    for word in words if shared and channel is None else ():
        word.flag("channels_mixed")
    return channel


def _check_length(path: str, words: list[Word], sound: Sound, problems: list[Problem]) -> None:
    duration_s = sound.audio.duration_s
    late = [
        index
        for index, word in enumerate(words)
        if word.end_s > duration_s + _OVERHANG_S or word.start_s < -_OVERHANG_S
    ]
    for index in late:
        words[index].flag("outside_audio")
    if late:
        word = words[late[0]]
        message = (
            f'{path}: word {late[0] + 1} ("{word.text}") runs from {word.start_s:.2f} to {word.end_s:.2f} s, '
            f"but {sound.audio.path} lasts {duration_s:.2f} s. Words outside it ({len(late)}) have null acoustics. "
            "Check that the two belong together."
        )
        problems.append(Problem("alignment outlasts audio", message))


def _name(rows: Rows, labels: Labels, only: bool, problems: list[Problem]) -> None:
    """Give each utterance its name in the table, its speaker, and the labels and tree that lists hold for it."""
    recording = rows.recording
    alone = len(rows.voices) == 1
    shared = {name: value for name, value in labels.items() if name != TEXT and (name != SPEAKER or not alone)}
    spoken = [(voice, utterance) for voice in rows.voices for utterance in voice.utterances]
    if not alone:
        spoken.sort(
            key=lambda pair: next((word.start_s for word in pair[1].words if word.start_s == word.start_s), 0.0)
        )
    uses: Counter[str] = Counter()
    for number, (voice, utterance) in enumerate(spoken, 1):
        key = utterance.name or str(number)
        uses[key] += 1
        own = recording.labels.get(key, {})
        utterance.labels = (
            utterance.labels | shared | {name: value for name, value in own.items() if name not in (SPEAKER, TEXT)}
        )
        speaker = track_speaker(recording, voice.track, labels.get(SPEAKER), alone)
        if speaker and voice.track.anonymous and speaker == voice.track.speaker and not only:
            speaker = f"{recording.name}/{speaker}"
        speaker = speaker if recording.named_speaker else own.get(SPEAKER) or speaker
        utterance.speaker, rows.guessed = speaker or recording.guessed_speaker, rows.guessed or not speaker
        if own.get(TEXT):
            punctuate(utterance.words, own[TEXT] or "", restore=False)
        if key in recording.trees:
            utterance.tree, utterance.tree_source = " ".join(recording.trees[key]), "file"
        if utterance.name and recording.unique_ids and not voice.track.numbered:
            utterance.name = key
        else:
            utterance.name = recording.name if len(spoken) == 1 and not utterance.name else f"{recording.name}#{key}"
        if uses[key] > 1:
            utterance.name += f"#{uses[key]}"
    if len(recording.labels) + len(recording.trees) > (None in recording.labels) + (None in recording.trees):
        unmatched = [key for key in recording.labels | recording.trees if key is not None and key not in uses]
        what = f"{recording.path}: labels or trees for utterances that it does not have"
        problems += listed("unmatched rows", unmatched, what, "Check their names against the table's `utterance`.")
