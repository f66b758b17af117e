"""The papers' training settings, and the ranges that a sweep searches."""

from dataclasses import dataclass, replace
from typing import Any

from prosodykit.errors import import_extra
from prosodykit.estimation.options import EstimateOptions
from prosodykit.options import refuse

MAX_RECIPE_WORDS = 200

_CHOICES = {"epochs": (5, 10, 15), "batch_size": (8, 16, 32, 64), "weight_decay": (0.0, 0.01, 0.1)}
_LORA_CHOICES = {"lora_rank": (4, 8, 16), "lora_alpha": (8, 16, 32)}


@dataclass(frozen=True)
class Hyperparameters:
    """One fit's. `steps` replaces `epochs` where it is given. A `lora_rank` of 0 tunes the whole text encoder."""

    learning_rate: float = 5e-5
    batch_size: int = 16
    epochs: float = 10
    weight_decay: float = 0.01
    steps: int | None = None
    schedule: str = "cosine"
    patience: int | None = None
    lora_rank: int = 0
    lora_alpha: int = 16


@dataclass(frozen=True)
class Recipe:
    """The `settings` of a fit with no sweep. A sweep leaves alone those that the user has `fixed`."""

    settings: Hyperparameters
    learning_rates: tuple[float, float]
    fixed: tuple[str, ...] = ()

    def adjusted(self, options: EstimateOptions) -> "Recipe":
        epochs = self.settings.epochs * options.effort if options.effort != 1 else None
        asked: dict[str, Any] = {"steps": options.steps, "learning_rate": options.learning_rate, "epochs": epochs}
        fixed = {name: value for name, value in asked.items() if value}
        return Recipe(replace(self.settings, **fixed), self.learning_rates, tuple(fixed))

    def suggest(self, trial: Any) -> Hyperparameters:
        """The settings of an Optuna trial."""
        choices = _CHOICES | (_LORA_CHOICES if self.settings.lora_rank else {})
        taken = {*self.fixed, "epochs"} if "steps" in self.fixed else set(self.fixed)
        drawn = {name: trial.suggest_categorical(name, values) for name, values in choices.items() if name not in taken}
        if "learning_rate" not in taken:
            drawn["learning_rate"] = trial.suggest_float("learning_rate", *self.learning_rates, log=True)
        return replace(self.settings, **drawn)


def check(options: EstimateOptions) -> None:
    """What every recipe needs."""
    steps, rate = options.steps, options.learning_rate
    refuse(
        {
            "--sweep must be 0 or more.": options.sweep < 0,
            "--steps must be 1 or more.": steps is not None and steps < 1,
            "--learning-rate must be above 0 and below 1.": rate is not None and not 0 < rate < 1,
        }
    )
    for module, is_needed in {"accelerate": True, "peft": options.lora, "optuna": options.sweep}.items():
        if is_needed:
            import_extra(module, "recipes")


# The defaults of Min et al.'s training script. They ran no sweep, so the range is ours.
T5 = Recipe(Hyperparameters(schedule="linear", patience=5), (1e-5, 1e-3))
# Yadavalli et al. give ranges only, and these defaults lie inside them.
FINE_TUNING = Recipe(Hyperparameters(), (1e-6, 1e-4))
LORA = Recipe(Hyperparameters(learning_rate=1e-4, lora_rank=8), (1e-6, 1e-4))
