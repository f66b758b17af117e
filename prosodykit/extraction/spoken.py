"""Each speaker's words as a recording's files give them, before the audio is heard."""

from dataclasses import replace
from math import nan

from prosodykit.corpus.problems import Problem
from prosodykit.corpus.recording import Recording
from prosodykit.corpus.sources import Sources
from prosodykit.corpus.tracks import Track
from prosodykit.corpus.transcripts import punctuate, transcript_words
from prosodykit.corpus.words import Word, holds_phrases, track_words
from prosodykit.errors import ProsodyError
from prosodykit.extraction.checks import check_units

Spoken = list[tuple[Track, list[Word]]]


def read_words(recording: Recording, sources: Sources, problems: list[Problem]) -> Spoken:
    """Each speaker's words in the alignment, with the transcript's punctuation."""
    spoken: Spoken = []
    for track in sources.tracks or ():
        track, words = _phrase_words(track) if holds_phrases(track) else (track, track_words(track, sources.text))
        if words:
            check_units(sources.tracks_path, words)
            spoken.append((track, words))
    if sources.tracks is not None and not spoken:
        remedy = "Fill its rows in, or delete them" if recording.tracks else "Align it again, or check --tier"
        raise ProsodyError(f"{sources.tracks_path} holds no words for '{recording.name}'. {remedy}.")
    if spoken and sources.text and not _apply_transcript(spoken, sources.text):
        message = (
            f"{sources.tracks_path}: its words are not those of its transcript ({sources.text_path}), "
            "which was not used. Check that the two belong together."
        )
        problems.append(Problem("transcript differs", message))
    return spoken


def _phrase_words(track: Track) -> tuple[Track, list[Word]]:
    """The words of a tier of whole phrases, untimed. Each phrase is a given sentence."""
    words = []
    for index, phrase in enumerate(track.tokens):
        if track_words(Track([phrase], [0.0], [1.0])):
            words += [
                replace(word, start_s=nan, end_s=nan, token=index, flags=(*word.flags, "untimed"))
                for word in transcript_words(phrase)
            ]
    ids: list[str | None] = [f"#{index}" for index in range(len(track.tokens))]
    return replace(track, sentence_ids=track.sentence_ids or ids, numbered=not track.sentence_ids), words


def _apply_transcript(spoken: Spoken, text: str) -> bool:
    if len(spoken) == 1:
        track, words = spoken[0]
        merged = punctuate(words, text, restore=track.sentence_ids is None and "untimed" not in words[0].flags)
        spoken[0] = (track, merged or words)
        return merged is not None
    everyone = sorted(
        (word for _, words in spoken for word in words if word.start_s == word.start_s), key=lambda word: word.start_s
    )
    return not everyone or punctuate(everyone, text, restore=False) is not None
