"""The state of a long fit, written now and then so that it can resume. Nothing in it is pickled."""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from prosodykit.files import atomic

INTERVAL_S = 30.0
_MOST_TIME_SAVING = 0.05


class Checkpoint:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._due = time.monotonic() + INTERVAL_S

    def save_if_due(self, tensors: Sequence[Tensor], optimiser: torch.optim.Optimizer, marks: dict[str, float]) -> None:
        if (started := time.monotonic()) < self._due:
            return
        named = {f"tensor/{index}": tensor.detach() for index, tensor in enumerate(tensors)}
        for index, state in optimiser.state_dict()["state"].items():
            named |= {f"optimiser/{index}/{name}": value for name, value in state.items()}
        with atomic(self._path, through_link=False) as draft:
            try:
                save_file({name: t.contiguous() for name, t in named.items()}, draft, {"marks": json.dumps(marks)})
            except SafetensorError as error:
                raise OSError(str(error)) from error
        self._due = time.monotonic() + (
            INTERVAL_S and max(INTERVAL_S, (time.monotonic() - started) / _MOST_TIME_SAVING)
        )

    def restore(self, tensors: Sequence[Tensor], optimiser: torch.optim.Optimizer) -> dict[str, float] | None:
        """Fill `tensors` and the optimiser, and return the marks; or None, if there is no sound checkpoint."""
        try:
            file: Any = safe_open(self._path, "pt")
        except (OSError, SafetensorError):
            return None
        state: dict[int, dict[str, Tensor]] = {}
        with file, torch.no_grad():
            for key in list(file.keys()):
                kind, index, *name = key.split("/")
                if kind == "tensor":
                    tensors[int(index)].copy_(file.get_tensor(key))
                else:
                    state.setdefault(int(index), {})[name[0]] = file.get_tensor(key).clone()
            marks: dict[str, float] = json.loads(file.metadata()["marks"])
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return marks

    def clear(self) -> None:
        self._path.unlink(missing_ok=True)
