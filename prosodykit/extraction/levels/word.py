"""One row a word, or a segment of untranscribed audio.

English syllables are counted by the dictionary, and those of other languages by their spelling. Each recording's
words tell their own language. A few words can pass for English ("no me vale"), so the second pass counts a short
recording again if its speaker mostly speaks something else.
"""

from collections import Counter
from functools import partial

import numpy as np
import pyarrow as pa

from prosodykit.corpus.align import is_english
from prosodykit.corpus.align.lexicon import look_up
from prosodykit.corpus.syllables import count_syllables, toned_syllables
from prosodykit.corpus.text.sentences import Utterance
from prosodykit.corpus.text.words import UNCLEAR, Word
from prosodykit.extraction import arrays
from prosodykit.extraction.recording.rows import VoiceRows

# How many words each speaker has, under whether they were judged English.
Languages = Counter[tuple[str, bool]]

_FEW_WORDS = 10


def spans(utterance: Utterance) -> list[Word]:
    return utterance.words


def columns(voices: list[VoiceRows], languages: Languages) -> dict[str, pa.Array]:
    sentences = [utterance.words for voice in voices for utterance in voice.utterances]
    words = [word for sentence in sentences for word in sentence]
    return {
        "position": arrays.numbers(np.array([at for sentence in sentences for at in range(len(sentence))], np.int32)),
        "word": arrays.repeated([word.text for word in words]),
        "punctuation": arrays.repeated([word.punctuation if word.text else word.text for word in words]),
        "syllables": _syllables(voices, languages),
        "pause_before_s": arrays.seconds([word.pause_before_s for word in words]),
        "pause_after_s": arrays.seconds([word.pause_after_s for word in words]),
    }


def _syllables(voices: list[VoiceRows], languages: Languages) -> pa.Array:
    counts: list[int] = []
    for voice in voices:
        words = [word for utterance in voice.utterances for word in utterance.words]
        english = _speaks_english(words)
        if words[0].text is not None:
            languages[voice.utterances[0].speaker, english] += len(words)
        counter = count_syllables if english else partial(count_syllables, english=False)
        counts += [
            1 if word.text is None else 0 if word.flags and _is_placeholder(word) else counter(word.text)
            for word in words
        ]
    return _column(counts)


def foreign_speakers(languages: Languages) -> set[str]:
    return {speaker for speaker, _ in languages if languages[speaker, False] > languages[speaker, True]}


def recount_syllables(batch: pa.RecordBatch, foreign: set[str]) -> pa.Array:
    """The column, with the short recordings of the `foreign` speakers counted as not English."""
    recordings, speakers, words, counts = (
        batch[name].to_pylist() for name in ("recording", "speaker", "word", "syllables")
    )
    sizes = Counter(recordings)
    return _column(
        [
            count_syllables(word, english=False)
            if word and known and speaker in foreign and sizes[recording] < _FEW_WORDS
            else known or 0
            for recording, speaker, word, known in zip(recordings, speakers, words, counts, strict=True)
        ]
    )


def _column(counts: list[int]) -> pa.Array:
    known = np.array(counts, np.int32)
    return arrays.numbers(known, known > 0)


def _speaks_english(words: list[Word]) -> bool:
    """The dictionary settles most cases, and spares loading the language model."""
    sample = [word.text.lower() for word in words[:200] if word.text and "unknown_word" not in word.flags]
    if 5 * sum(map(bool, map(look_up, sample))) >= 4 * len(sample):
        return True
    return 2 * sum(map(bool, map(toned_syllables, sample))) <= len(sample) and is_english(" ".join(sample))


def _is_placeholder(word: Word) -> bool:
    text = word.text or ""
    return "unknown_word" in word.flags and (text.lower() in UNCLEAR or not text[:1].isalnum())
