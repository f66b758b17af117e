"""The settings of a style analysis, checked against the table before any work starts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from prosodykit.errors import UsageError, unknown_choice
from prosodykit.reading.clips import CLIP_COLUMNS
from prosodykit.reading.prosody import feature_columns
from prosodykit.results.style import COUNTING_ARMS
from prosodykit.style.probes import FAMILIES, LINEAR
from prosodykit.table import SCHEMA

DEFAULT_SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
PROSODY = "prosody"
# Raw duration is left out: it tells more of which word was said than of how.
DEFAULT_FEATURES = ("f0", "energy", "timbre", "pause", "duration_per_syllable")
PROFILE_COLUMNS = ("f0_rel_st", "energy_rel_db")

_MAX_CLUSTERS = 200
_MAX_SEED = 2**31


@dataclass(frozen=True)
class StyleOptions:
    """`analyse_style` describes each. `features` is None for whichever of the default ones the table has."""

    speech: list[str]
    features: list[str] | None
    text_models: list[str]
    probes: list[str]
    clusters: int
    group: str | None
    speakers: list[str]
    punctuation: bool
    validate: str | None
    seed: int

    def check(self, schema: pa.Schema) -> None:
        flat = [field.name for field in schema if not pa.types.is_nested(field.type)]
        labels = [name for name in flat if name not in SCHEMA.names]
        for name, kind, usual in ((self.group, "column", ["recording", "utterance"]), (self.validate, "label", [])):
            if name is not None and name not in flat:
                raise unknown_choice(kind, name, [*labels, *usual, "speaker"])
        mistakes = {
            f"--clusters must be from 2 to {_MAX_CLUSTERS}.": not 2 <= self.clusters <= _MAX_CLUSTERS,
            f"--seed must be from 0 to {_MAX_SEED}.": not 0 <= self.seed <= _MAX_SEED,
            f"--speech needs a space: {PROSODY}, a checkpoint or a folder.": not self.speech,
            f"--feature chooses what goes into --speech {PROSODY}, which is not among the spaces.": self.features
            and PROSODY not in self.speech,
            f"'{self.validate}' is both the label and a feature.": self.validate
            in feature_columns(self.features or []),
            "--group speaker leaves nothing to split, since each speaker is analysed alone. Name the column of videos, "
            "chapters or sittings, or leave it out.": self.group == "speaker" and not self.validate,
            "Length and TF-IDF always run. Give --text-model a checkpoint, or none.": set(self.text_models)
            & {*COUNTING_ARMS, "scratch"},
        }
        for message, is_made in mistakes.items():
            if is_made:
                raise UsageError(message)

    @property
    def needs_audio(self) -> bool:
        return self.speech != [PROSODY]

    def columns(self) -> list[str]:
        features = feature_columns(self.features or DEFAULT_FEATURES) if PROSODY in self.speech else []
        return [*features, *PROFILE_COLUMNS, *CLIP_COLUMNS, *filter(None, (self.group, self.validate))]


def listed(value: str | Sequence[str] | None, *, split: bool = True) -> list[str]:
    """Distinct names, from a list or, with `split`, from text with commas."""
    given = [] if value is None else value if isinstance(value, list | tuple) else [value]
    names = (name.strip() for part in given for name in (str(part).split(",") if split else [str(part)]))
    return list(dict.fromkeys(filter(None, names)))


def resolve_probes(value: str | Sequence[str]) -> list[str]:
    """The linear probe, which gives the bits, and then those asked for."""
    names = [name.lower() for name in listed(value)]
    for name in names:
        if name not in [*FAMILIES, "all"]:
            raise unknown_choice("probe", name, [*FAMILIES, "all"])
    return [name for name in FAMILIES if name == LINEAR or {name, "all"} & set(names)]


def split_layer(speech: str) -> tuple[str, int | None]:
    """`name@6` as the model's name and its layer."""
    found = re.fullmatch(r"(.+)@(-?\d+)", speech)
    return (found[1], int(found[2])) if found else (speech, None)
