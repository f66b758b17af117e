"""P: the chosen features as a matrix with one row a word, its normalisation, and its controls. NaN is unknown."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prosodykit.errors import ProsodyError, unknown_choice
from prosodykit.estimation.ragged import is_last, positions
from prosodykit.estimation.words import Words
from prosodykit.table import SCHEMA

MIN_ITEMS_TO_NORMALISE = 10

FEATURES = {
    "pause": ("pause_after_s",),
    "duration": ("duration_s",),
    "duration_per_syllable": ("duration_s", "syllables"),
    "f0": (*(name for name in SCHEMA.names if name.startswith("f0_")), "voiced_fraction"),
    "energy": tuple(name for name in SCHEMA.names if name.startswith("energy_")),
    "timbre": ("timbre",),
}
_TIMES = {"pause", "duration", "duration_per_syllable", "duration_s", "pause_after_s", "pause_before_s"}


@dataclass(frozen=True)
class Prosody:
    """`values` is [words, channels]. `features` names the feature that each channel belongs to."""

    values: np.ndarray
    features: tuple[str, ...]

    @property
    def in_seconds(self) -> np.ndarray:
        return np.array([feature in _TIMES for feature in self.features])

    def only(self, feature: str) -> "Prosody":
        kept = np.array(self.features) == feature
        return Prosody(self.values[:, kept], (feature,) * int(kept.sum()))

    def compressed(self) -> np.ndarray:
        """The values with times on a log scale, so that one long silence does not outweigh all the rest."""
        values = self.values.copy()
        values[:, self.in_seconds] = np.arcsinh(values[:, self.in_seconds] / 0.05)
        return values


def _is_list(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def _is_numeric(kind: pa.DataType) -> bool:
    kind = kind.value_type if _is_list(kind) else kind
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def resolve_features(feature: str | Sequence[str], schema: pa.Schema) -> list[str]:
    """The names in `feature`, checked, with `all` left as it is."""
    given = feature.split(",") if isinstance(feature, str) else feature
    choices = [*FEATURES, "all", *(field.name for field in schema if _is_numeric(field.type))]
    names = list(dict.fromkeys(name.strip() for name in given if name.strip()))
    for name in names or [""]:
        if name not in choices:
            raise unknown_choice("feature or numeric column", name, choices)
    return names


def feature_columns(names: Sequence[str]) -> list[str]:
    return [column for name in _spelled_out(names) for column in FEATURES.get(name, (name,))]


def _spelled_out(names: Sequence[str]) -> list[str]:
    """Sorted, so that the order in which features are named changes nothing."""
    return sorted({part for name in names for part in (FEATURES if name == "all" else [name])})


def read_prosody(words: Words, names: Sequence[str]) -> Prosody:
    """The features `names`. `all` takes those that the table has values for; any other must have some."""
    blocks = {name: _feature_values(words, name) for name in _spelled_out(names)}
    blocks = {name: block[:, np.isfinite(block).any(0)] for name, block in blocks.items()}
    for name in names:
        if not sum(block.shape[1] for key, block in blocks.items() if name in (key, "all")):
            remedy = "The last word's is masked, so utterances need two words." if name == "pause" else ""
            raise ProsodyError(
                f"The table has no values for '{name}'. "
                + (remedy or "Acoustic features need a corpus with audio; timed words give pause and duration.")
            )
    values = np.hstack(list(blocks.values()), dtype=np.float32)
    values[np.isinf(values)] = np.nan
    return Prosody(values, tuple(name for name, block in blocks.items() for _ in range(block.shape[1])))


def _feature_values(words: Words, name: str) -> np.ndarray:
    if name == "pause":
        return np.where(is_last(words.offsets), np.nan, words.numbers("pause_after_s"))[:, None]
    if name == "duration_per_syllable":
        return (words.numbers("duration_s") / np.maximum(words.numbers("syllables"), 1))[:, None]
    return np.hstack([_column_values(words, column) for column in FEATURES.get(name, (name,))])


def _column_values(words: Words, name: str) -> np.ndarray:
    column = words.column(name)
    if not _is_list(column.type):
        values = words.numbers(name)[:, None]
        # Pitch is heard, and varies, on a log scale.
        return np.log2(np.where(values > 0, values, np.nan)) if name in FEATURES["f0"] and "_hz" in name else values
    sizes = pc.list_value_length(column).fill_null(0).to_numpy()
    values = np.full((len(column), sizes.max()), np.nan, dtype=np.float32)
    values[np.arange(sizes.max()) < sizes[:, None]] = pc.list_flatten(column).cast(pa.float32(), safe=False).to_numpy()
    return values


def unmeasured(prosody: Prosody, words: Words) -> np.ndarray:
    """The utterances for which a feature is wholly unknown. Lacking audio or times is not prosody."""
    missing = np.zeros(len(words), dtype=bool)
    for feature in set(prosody.features):
        known = np.logical_or.reduceat(~np.isnan(prosody.only(feature).values).all(1), words.offsets[:-1])
        missing |= ~known & ((words.lengths > 1) | (feature != "pause"))
    return missing


def standardise(values: np.ndarray, speakers: np.ndarray | None, training: np.ndarray) -> np.ndarray:
    """Columns with mean 0 and variance 1, within each speaker where `speakers` is given.

    The moments come from the `training` rows. A speaker with too few of those uses all their own rows, which needs
    no label; one with too few rows in all uses everyone's.
    """
    centre, spread = _moments(values[training])
    result = (values - centre) / np.where(spread > 0, spread, 1)
    if speakers is None:
        return result
    order = np.argsort(speakers, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(speakers[order])) + 1):
        trained = rows[training[rows]]
        if len(rows) >= MIN_ITEMS_TO_NORMALISE:
            centre, spread = _moments(result[trained if len(trained) >= MIN_ITEMS_TO_NORMALISE else rows])
            # A column that hardly varies for this speaker must not be blown up to the size of the others.
            result[rows] = (result[rows] - centre) / np.maximum(spread, 0.1)
    return result


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = np.maximum((~np.isnan(values)).sum(0), 1)
    centre = (np.nansum(values, 0, dtype=np.float64) / count).astype(np.float32)
    spread = np.sqrt(np.nansum((values - centre) ** 2, 0, dtype=np.float64) / count).astype(np.float32)
    return centre, np.where(spread > 1e-6 * np.abs(centre), spread, 0)


def control_donors(
    offsets: np.ndarray, training: np.ndarray, likenesses: Sequence[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """For each word, a random `training` word of another utterance whose prosody stands in for its own.

    The donor shares the word's value in the first of `likenesses` that can be met. It ends its utterance exactly
    when the word does, so the control has the real prosody's shape.
    """
    last = is_last(offsets)
    rows = np.arange(len(last))
    utterance_start = rows - positions(offsets)
    utterance_end = np.repeat(offsets[1:], np.diff(offsets))
    donors = np.full(len(last), -1)
    for likeness in [*likenesses, np.zeros_like(rows)]:
        # Sorted by kind and then row, the word's own utterance is one run inside its kind, and the draw skips it.
        kind = (2 * likeness.astype(np.int64) + last) * (len(rows) + 1)
        pool = np.sort((kind + rows)[training])
        low, own, after, high = (
            np.searchsorted(pool, kind + at) for at in (0, utterance_start, utterance_end, len(rows))
        )
        count = (high - low) - (after - own)
        drawn = low + (rng.random(len(rows)) * count).astype(np.int64)
        drawn += np.where(drawn >= own, after - own, 0)
        found = (donors < 0) & (count > 0)
        donors[found] = pool[drawn[found]] % (len(rows) + 1)
    return np.where(donors < 0, rng.choice(rows[training], len(rows)), donors)
