"""A training loop that saves its state in the cache now and then, and resumes from it. Nothing is pickled."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from prosodykit.cache import cache_entry
from prosodykit.files import atomic

INTERVAL_S = 30.0
WARM_UP = 0.05  # of the steps
_MOST_TIME_SAVING = 0.05


class ResumableTraining:
    """`key` has all that decides the run. The tensors `also_kept`, and whatever numbers the caller puts in `marks`,
    are saved with the weights. An earlier run's state is restored at once."""

    def __init__(
        self,
        key: Sequence[str | bytes | memoryview],
        weights: Sequence[Tensor],
        optimiser: torch.optim.Optimizer,
        also_kept: Sequence[Tensor] = (),
    ) -> None:
        self._path = cache_entry("checkpoints", *key, suffix=".safetensors")
        self._weights, self._optimiser, self._tensors = weights, optimiser, [*weights, *also_kept]
        self.marks: dict[str, float] = self._restore() if self._path.exists() else {"step": 0}

    @property
    def done(self) -> int:
        return int(self.marks["step"])

    def steps(self, total: int, loss_at: Callable[[int], Tensor], rate: Callable[[float], float]) -> Iterator[int]:
        """Take the steps that are left, counted from 1, and yield after each. `rate` gives the learning rate at a
        share of the run. A step's loss must follow from its number, so that a resumed run ends as a whole one does."""
        due = time.monotonic() + INTERVAL_S
        for step in range(self.done + 1, total + 1):
            for group in self._optimiser.param_groups:
                group["lr"] = rate((step - 0.5) / total)
            loss_at(step).backward()
            nn.utils.clip_grad_norm_(self._weights, 1.0, foreach=True)
            self._optimiser.step()
            self._optimiser.zero_grad()
            self.marks["step"] = step
            yield step
            if (started := time.monotonic()) >= due:
                self._save()
                saving_s = time.monotonic() - started
                due = time.monotonic() + (max(INTERVAL_S, saving_s / _MOST_TIME_SAVING) if INTERVAL_S else 0)

    def forget(self) -> None:
        """Call this once the run's outcome is safe."""
        self._path.unlink(missing_ok=True)

    def _save(self) -> None:
        named = {f"tensor/{index}": tensor.detach() for index, tensor in enumerate(self._tensors)}
        for index, state in self._optimiser.state_dict()["state"].items():
            named |= {f"optimiser/{index}/{name}": value for name, value in state.items()}
        with atomic(self._path, through_link=False) as draft:
            try:
                save_file({name: t.contiguous() for name, t in named.items()}, draft, {"marks": json.dumps(self.marks)})
            except SafetensorError as error:
                raise OSError(str(error)) from error

    def _restore(self) -> dict[str, float]:
        file: Any = safe_open(self._path, "pt")
        state: dict[int, dict[str, Tensor]] = {}
        with file, torch.no_grad():
            for key in list(file.keys()):
                kind, index, *name = key.split("/")
                if kind == "tensor":
                    self._tensors[int(index)].copy_(file.get_tensor(key))
                else:
                    state.setdefault(int(index), {})[name[0]] = file.get_tensor(key).clone()
            self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})
            return json.loads(file.metadata()["marks"])
