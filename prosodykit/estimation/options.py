"""The settings of an estimate, checked against the table before any work starts."""

from dataclasses import dataclass, replace

import pyarrow as pa

from prosodykit.encoders.frozen.text import DEFAULT_TEXT_MODEL
from prosodykit.encoders.tree_symbols import PARENTHESES, TREE_TARGETS
from prosodykit.errors import UsageError, import_extra, unknown_choice
from prosodykit.estimation.breakdown import DISFLUENT
from prosodykit.estimation.evidence.channels import PRETRAINED, Channels
from prosodykit.estimation.recipes import settings as recipes
from prosodykit.estimation.targets.trees import TREE_COLUMNS
from prosodykit.hub import DEFAULT_T5
from prosodykit.reading.classes import CLASS_TARGETS
from prosodykit.reading.normalisation import NORMALISATIONS
from prosodykit.reading.prosody import feature_columns
from prosodykit.results.statistics import nats_per
from prosodykit.table import SCHEMA

DERIVED_TARGETS = (*TREE_TARGETS, *CLASS_TARGETS)


def resolve_models(model: str, text_model: str | None, finetune: bool) -> tuple[str, str | None]:
    """The decoder's checkpoint or "default", and the text encoder's or None. A T5 is its own text encoder."""
    named = None if text_model in (None, "none", "default") else text_model
    if model.lower() == "t5":
        model = DEFAULT_T5 if named in (None, "scratch") else str(named)
    if model != "default" and named not in (None, model):
        raise UsageError(f"{model} reads the text with its own encoder, so --text-model cannot be '{named}'.")
    default = model if model != "default" else recipes.DEFAULT_TUNED_TEXT_MODEL if finetune else DEFAULT_TEXT_MODEL
    return model, default if text_model == "default" else named


@dataclass(frozen=True)
class EstimateOptions:
    """`estimate` describes each. `text_model` and `audio_model` are None where that channel is left out."""

    features: list[str]
    target: str
    given: list[str]
    text_model: str | None
    audio_model: str | None
    prosody_model: str | None
    parser: str | None
    group: str | None
    split: str | None
    folds: int | None
    normalise: str | None
    min_duration_s: float | None
    balance: bool
    compare: bool
    by: str | None
    match_lengths: bool
    effort: float
    model: str
    finetune: bool
    lora: bool
    sweep: int
    steps: int | None
    learning_rate: float | None
    wilcoxon: bool
    unit: str
    seed: int

    @property
    def is_tree(self) -> bool:
        return self.target in TREE_TARGETS

    @property
    def is_t5(self) -> bool:
        return self.model != "default"

    def channels(self) -> Channels:
        """T5 tokenises the words itself, and needs no frozen states. The features' columns depend on the table."""
        text_model = self.text_model and ("scratch" if self.is_t5 else self.text_model)
        return Channels({}, text_model, self.audio_model, self.prosody_model)

    def recipe(self, has_text: bool = False) -> recipes.Recipe:
        recipe = recipes.T5 if self.is_t5 else recipes.LORA if self.lora and has_text else recipes.FINE_TUNING
        fixed: dict[str, float | None] = {"steps": self.steps, "learning_rate": self.learning_rate}
        fixed["epochs"] = recipe.defaults.epochs * self.effort if self.effort != 1 else None
        return replace(recipe, fixed={name: value for name, value in fixed.items() if value}, trials=self.sweep)

    def check(self, schema: pa.Schema) -> None:
        flat = [field.name for field in schema if not pa.types.is_nested(field.type)]
        labels = [name for name in flat if name not in SCHEMA.names]
        targets = [*DERIVED_TARGETS, *labels]
        if self.target not in [*targets, *flat]:
            raise unknown_choice("target or label column", self.target, targets)
        columns = [name for name in ("speaker", "recording", "utterance") if name in flat] + labels
        for name in (self.group, self.split, self.by, *self.given):
            derived = [DISFLUENT] if name == self.by and name not in self.given else []
            if name is not None and name not in [*flat, *derived]:
                raise unknown_choice("column", name, [*columns, *derived])
        if self.normalise not in (None, *NORMALISATIONS):
            raise unknown_choice("normalisation", str(self.normalise), NORMALISATIONS)
        nats_per(self.unit)
        mistakes = {
            f"'{self.target}' is both the target and a feature.": self.target in feature_columns(self.features),
            f"'{self.target}' is both the target and in --given.": self.target in self.given,
            "--given needs the default decoder, not T5.": self.given and self.is_t5,
            "--balance needs classes, and a tree has none.": self.balance and self.is_tree,
            "--parser applies to the targets syntax and brackets only.": self.parser and not self.is_tree,
            "--match-lengths needs --by, whose parts it matches.": self.match_lengths and not self.by,
            "--compare needs two or more features.": self.compare
            and self.features != ["all"]
            and len(self.features) < 2,
            "--folds and --split both say what is tested. Give one.": self.folds is not None and self.split,
            "--folds must be 3 or more.": self.folds is not None and self.folds < 3,
            "--effort must be above 0.": not self.effort > 0,
            "--seed must be 0 or more.": self.seed < 0,
            f"The feature '{PRETRAINED}' and --prosody-model go together: give both, or neither.": (
                PRETRAINED in self.features and PRETRAINED not in schema.names
                if not self.prosody_model
                else PRETRAINED not in self.features
            ),
            "--model is for trees. For a label, the papers' recipe is --finetune.": self.is_t5 and not self.is_tree,
            "--finetune is for labels. For a tree, the papers' recipe is --model t5.": self.finetune and self.is_tree,
            "T5 reads prosody and text, and has no arm for --audio.": self.is_t5 and self.audio_model,
            f"The target {PARENTHESES} needs --model t5.": self.target == PARENTHESES and not self.is_t5,
            "--lora adapts a text encoder, so it needs a --text-model checkpoint.": self.lora
            and self.text_model in (None, "scratch"),
            "--sweep, --steps and --learning-rate need --model t5 or --finetune. The default models take --effort.": (
                (self.sweep or self.steps or self.learning_rate) and not (self.is_t5 or self.finetune)
            ),
            "--sweep must be 0 or more.": self.sweep < 0,
            "--steps must be 1 or more.": self.steps is not None and self.steps < 1,
            "--learning-rate must be above 0 and below 1.": self.learning_rate is not None
            and not 0 < self.learning_rate < 1,
        }
        for message, is_made in mistakes.items():
            if is_made:
                raise UsageError(message)
        for module, is_needed in {
            "accelerate": self.is_t5 or self.finetune,
            "peft": self.lora,
            "optuna": self.sweep,
        }.items():
            if is_needed:
                import_extra(module, "recipes")

    def sitting_columns(self, schema: pa.Schema) -> list[str]:
        """The label columns that might say in which sitting an utterance was recorded."""
        if self.is_tree or self.group or self.split:
            return []
        used = {*SCHEMA.names, self.target, *self.features}
        return [field.name for field in schema if field.name not in used and not pa.types.is_nested(field.type)]

    def columns(self, schema: pa.Schema) -> list[str]:
        """What to read, beyond the columns that every estimate reads."""
        named = [name for name in (self.group, self.split, self.by, *self.given) if name]
        target = TREE_COLUMNS if self.is_tree else [self.target]
        features = feature_columns(self.features)
        return [*features, *self.channels().columns(), *target, *named, *self.sitting_columns(schema)]
