"""What a fit took from its training data, by name: scales, bins, vocabularies, weights."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from prosodykit.errors import ProsodyError

DAMAGED = "Its folder is damaged or was edited. Copy it afresh, or save the model again."


@dataclass(frozen=True)
class Learned:
    """Fitting fills this store. Running the same code on a full one repeats the fit's choices on new data.

    A stored one is `read_only`: what it lacks must never be learned from the table that it is applied to.
    """

    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    prefix: str = ""
    read_only: bool = False

    def __truediv__(self, name: str) -> "Learned":
        return Learned(self.arrays, f"{self.prefix}{name}/", self.read_only)

    def __call__(self, name: str, learn: Callable[[], ArrayLike]) -> np.ndarray:
        """The array `name`. `learn` runs only if it is not known yet."""
        if self.prefix + name not in self.arrays and not self.read_only:
            self[name] = learn()
        return self[name]

    def __getitem__(self, name: str) -> np.ndarray:
        if self.read_only and self.prefix + name not in self.arrays:
            raise ProsodyError(f"The stored model lacks '{self.prefix}{name}'. {DAMAGED}")
        return self.arrays[self.prefix + name]

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        if self.read_only:
            raise TypeError(f"'{self.prefix}{name}' cannot be set in a stored model.")
        self.arrays[self.prefix + name] = np.asarray(value)

    def contents(self) -> dict[str, np.ndarray]:
        return {key.removeprefix(self.prefix): a for key, a in self.arrays.items() if key.startswith(self.prefix)}

    def update(self, arrays: dict[str, np.ndarray]) -> None:
        for name, array in arrays.items():
            self[name] = array

    def save(self, path: Path) -> None:
        arrays: Any = {name: a.astype(str) if a.dtype == object else a for name, a in self.contents().items()}
        with path.open("wb") as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: Path, but: str | None = None) -> "Learned":
        """What `save` wrote, `but` for the names that start so."""
        with np.load(path, allow_pickle=False) as file:
            names = [name for name in file.files if not (but and name.startswith(but))]
            return cls({name: file[name] for name in names}, read_only=True)


def look_up(names: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each name's index among the `known` ones, or -1."""
    index = {name: i for i, name in enumerate(known.tolist())}
    return np.array([index.get(name, -1) for name in names.tolist()], dtype=np.int64)
