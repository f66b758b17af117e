"""The table as the analysis reads it: one row an utterance, in an order that the file's rows cannot change."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from prosodykit.errors import unknown_choice
from prosodykit.estimation.design.groups import script_codes
from prosodykit.reading.clips import CLIP_COLUMNS
from prosodykit.reading.ledger import Ledger
from prosodykit.reading.spelling import sentences
from prosodykit.reading.words import Words, number
from prosodykit.style.options import PROFILE_COLUMNS, StyleOptions, listed

UNKNOWN_SPEAKER = "(unknown)"
# Two takes of one text share its vowels and its phrasing, so a probe could recall the one from the other.
REPEAT_WORDS = 3

_TOKEN = re.compile(r"\w+(?:['’-]\w+)*|[^\w\s]")
_SHORTEST_S = 0.01


@dataclass(frozen=True)
class Utterances:
    """`rows` has each utterance's names, audio, span and group. `texts` is what a sentence model reads and `tokens`
    what TF-IDF counts. `sizes` is [utterances, 2]: words and syllables. `scripts` numbers the texts that recur."""

    rows: pa.Table
    speakers: np.ndarray
    texts: list[str]
    tokens: list[list[str]]
    sizes: np.ndarray
    durations_s: np.ndarray
    scripts: np.ndarray
    profile: dict[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, items: np.ndarray) -> "Utterances":
        return Utterances(
            self.rows.take(items),
            self.speakers[items],
            [self.texts[item] for item in items],
            [self.tokens[item] for item in items],
            self.sizes[items],
            self.durations_s[items],
            self.scripts[items],
            {name: values[items] for name, values in self.profile.items()},
        )

    def as_words(self) -> Words:
        """For the estimator's rules of grouping, which read only an utterance's first row and its span."""
        return Words(self.rows, np.arange(len(self) + 1))


def speaker_names(words: Words) -> np.ndarray:
    """One an utterance. As in the estimator, an unknown speaker counts as one person for each recording."""
    codes, names = number(words.first("speaker"))
    named = np.array([*map(str, names), ""], dtype=object)[codes]
    unknown = np.flatnonzero(codes < 0)
    recordings = words.first("recording").take(unknown).to_pylist()
    named[unknown] = [f"{UNKNOWN_SPEAKER} {recording or ''}".strip() for recording in recordings]
    return named


def usable(words: Words, options: StyleOptions, ledger: Ledger) -> Words:
    """The utterances of the chosen speakers that have all that this run needs."""
    if options.speakers:
        names = speaker_names(words)
        known = set(names)
        # A comma joins names, unless it is part of one: "Smith, Ann".
        chosen = [name for given in options.speakers for name in listed(given, split=given not in known)]
        for name in set(chosen) - known:
            raise unknown_choice("speaker", name, sorted(known))
        words = words.subset(np.isin(names, chosen))
    words = ledger.leave_out(words, ~np.isfinite(np.add(*words.spans_s())), "with no times")
    if options.needs_audio:
        words = ledger.audible(words)
    if options.group:
        ungrouped = number(words.first(options.group))[0] < 0
        words = ledger.leave_out(words, ungrouped, f"with no value for '{options.group}'")
    if not options.validate:
        words = ledger.leave_out(words, np.array([not said for said in sentences(words)]), "with no transcript")
    return words


def read_utterances(words: Words, options: StyleOptions) -> Utterances:
    tokens = sentences(words)
    starts, (start_s, end_s) = words.offsets[:-1], words.spans_s()
    counts = np.array([len(said) for said in tokens])
    counts = np.where(counts > 0, counts, words.lengths)
    syllables = np.add.reduceat(np.fmax(words.numbers("syllables"), 1), starts)
    durations_s = np.maximum(end_s - start_s, _SHORTEST_S)
    counted = np.add.reduceat(words.numbers("syllables"), starts)
    profile = {"words": counts.astype(float), "syllables_per_s": counted / durations_s}
    for name in PROFILE_COLUMNS:
        values = words.numbers(name)
        known = np.add.reduceat(np.isfinite(values), starts, dtype=float)
        profile[name] = np.add.reduceat(np.where(np.isfinite(values), values, 0), starts) / np.where(
            known, known, np.nan
        )
    texts = [" ".join(said) for said in tokens]
    written = [str(text or plain) for text, plain in zip(words.first("text").to_pylist(), texts, strict=True)]
    if options.punctuation:
        texts, tokens = written, [_TOKEN.findall(text.lower().replace("’", "'")) for text in written]
    named = ("utterance", "recording", "speaker", *CLIP_COLUMNS, *filter(None, [options.group]))
    columns = {name: words.first(name) for name in named} | {"start_s": start_s, "end_s": end_s, "text": written}
    return Utterances(
        rows=pa.table(columns).combine_chunks(),
        speakers=speaker_names(words),
        texts=texts,
        tokens=tokens,
        sizes=np.column_stack([counts, syllables]),
        durations_s=durations_s,
        scripts=script_codes(words, REPEAT_WORDS),
        profile=profile,
    )
