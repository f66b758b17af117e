"""The table as the analysis reads it: one row an utterance, in an order that the file's rows cannot change."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from prosodykit.errors import unknown_choice
from prosodykit.estimation.design.groups import script_codes
from prosodykit.options import distinct_names
from prosodykit.reading.clips import CLIP_COLUMNS
from prosodykit.reading.ledger import Ledger
from prosodykit.reading.prosody import feature_columns
from prosodykit.reading.words import TableSource, Words, number, sentences, speaker_codes
from prosodykit.results.style import DEFAULT_FEATURES, PROSODY
from prosodykit.style.inputs.spaces import unheard
from prosodykit.style.options import StyleOptions

# Two takes of one text share its vowels and its phrasing, so a probe could recall the one from the other.
REPEAT_WORDS = 3

_SHORTEST_S = 0.01
_PROFILE_COLUMNS = ("f0_rel_st", "energy_rel_db")


@dataclass(frozen=True)
class Utterances:
    """`rows` has each utterance's names, audio, span and group. `texts` is what the text arms read. `sizes` is
    [utterances, 2]: words and syllables. `scripts` numbers the texts that recur."""

    rows: pa.Table
    speakers: np.ndarray
    texts: list[str]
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
            self.sizes[items],
            self.durations_s[items],
            self.scripts[items],
            {name: values[items] for name, values in self.profile.items()},
        )

    def as_words(self) -> Words:
        """For the estimator's rules of grouping, which read only an utterance's first row and its span."""
        return Words(self.rows, np.arange(len(self) + 1))


def _speaker_names(words: Words) -> np.ndarray:
    """One an utterance. `speaker_codes` numbers the known speakers, and then an unknown one for each recording."""
    speakers, recordings = (number(words.first(column))[1] for column in ("speaker", "recording"))
    unknown = (f"(unknown) {recording}".strip() for recording in ["", *recordings])
    return np.array([*map(str, speakers), *unknown], dtype=object)[speaker_codes(words)]


def usable_words(source: TableSource, options: StyleOptions, ledger: Ledger) -> Words:
    """The utterances of the chosen speakers that have all that this run needs."""
    features = feature_columns(options.feature or DEFAULT_FEATURES) if PROSODY in options.speech else []
    words = source.read([*features, *_PROFILE_COLUMNS, *CLIP_COLUMNS, *filter(None, (options.group, options.validate))])
    if options.speaker:
        names = _speaker_names(words)
        known = set(names)
        # A comma joins names, unless it is part of one: "Smith, Ann".
        chosen = [name for given in options.speaker for name in distinct_names(given, split=given not in known)]
        for name in set(chosen) - known:
            raise unknown_choice("speaker", name, sorted(known))
        words = words.subset(np.isin(names, chosen))
    words = ledger.leave_out(words, ~np.isfinite(np.add(*words.spans_s())), "with no times")
    if options.speech != [PROSODY]:
        words = ledger.audible(words)
    if options.group:
        ungrouped = number(words.first(options.group))[0] < 0
        words = ledger.leave_out(words, ungrouped, f"with no value for '{options.group}'")
    if not options.validate:
        words = ledger.leave_out(words, np.array([not said for said in sentences(words)]), "with no transcript")
    return ledger.leave_out(words, unheard(words, options), "with no acoustic values")


def read_utterances(words: Words, options: StyleOptions) -> Utterances:
    tokens = sentences(words)
    starts, (start_s, end_s) = words.offsets[:-1], words.spans_s()
    counts = np.array([len(said) for said in tokens])
    counts = np.where(counts > 0, counts, words.lengths)
    syllables = np.add.reduceat(np.fmax(words.numbers("syllables"), 1), starts)
    durations_s = np.maximum(end_s - start_s, _SHORTEST_S)
    counted = np.add.reduceat(words.numbers("syllables"), starts)
    profile = {"words": counts.astype(float), "syllables_per_s": counted / durations_s}
    for name in _PROFILE_COLUMNS:
        values = words.numbers(name)
        known = np.add.reduceat(np.isfinite(values), starts, dtype=float)
        totals = np.add.reduceat(np.where(np.isfinite(values), values, 0), starts)
        profile[name] = totals / np.where(known, known, np.nan)
    texts = [" ".join(said) for said in tokens]
    written = [str(text or plain) for text, plain in zip(words.first("text").to_pylist(), texts, strict=True)]
    named = ("utterance", "recording", "speaker", *CLIP_COLUMNS, *filter(None, [options.group]))
    columns = {name: words.first(name) for name in named} | {"start_s": start_s, "end_s": end_s, "text": written}
    return Utterances(
        rows=pa.table(columns).combine_chunks(),
        speakers=_speaker_names(words),
        texts=written if options.punctuation else texts,
        sizes=np.column_stack([counts, syllables]),
        durations_s=durations_s,
        scripts=script_codes(words, REPEAT_WORDS),
        profile=profile,
    )
