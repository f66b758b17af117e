"""Small ReLU networks on lanes, and the file that holds their weights. `training/` writes that file."""

from functools import cache
from pathlib import Path

import numpy as np

from prosodykit.features.compiler import INDICES, MATRIX, helper, kernel
from prosodykit.features.filters import BLOCK, apply_filter
from prosodykit.features.lanes import LANES, assume_width, larger, load, spread, store
from prosodykit.features.memory import empty

WEIGHTS_PATH = Path(__file__).with_name("scorer.npy")
_MOST_UNITS = 64
_STARTS = np.zeros(_MOST_UNITS, np.int64)

Network = tuple[np.ndarray, ...]


def pack_network(layers: list[np.ndarray]) -> Network:
    """From three (outputs, inputs + 1) matrices, each with its biases last. Hidden widths are multiples of `BLOCK`."""
    if max(max(layer.shape) for layer in layers) > _MOST_UNITS:
        raise ValueError(f"A layer may have at most {_MOST_UNITS} inputs and outputs.")
    padded = [np.pad(layer, ((0, -len(layer) % BLOCK), (0, 0))).astype(np.float32) for layer in layers]
    return tuple(
        each.reshape(-1, BLOCK, each.shape[1]).transpose(0, 2, 1).reshape(len(each) // BLOCK, -1) for each in padded
    )


@cache
def load_network(name: str) -> Network:
    """The file is one record, whose fields are the layers."""
    record = np.load(WEIGHTS_PATH)
    return pack_network([record[f"{name}{layer}"] for layer in range(3)])


def run_network(network: Network, inputs: np.ndarray) -> np.ndarray:
    """The one output for each column of (input, column), as a row."""
    out = empty(1, inputs.shape[1])
    _run(inputs, *network, _STARTS, empty(_MOST_UNITS), empty(_MOST_UNITS), out)
    return out


@helper
def _rectify(values: np.ndarray, count: int, out: np.ndarray) -> None:
    for row in range(count):
        store(out, row, 0, larger(load(values, row, 0), 0))


@kernel(MATRIX, MATRIX, MATRIX, MATRIX, INDICES, MATRIX, MATRIX, MATRIX)
def _run(
    inputs: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    third: np.ndarray,
    starts: np.ndarray,
    units: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    assume_width(units, LANES)
    assume_width(sums, LANES)
    for column in range(0, inputs.shape[1], LANES):
        for row in range(len(inputs)):
            store(units, row, 0, load(inputs, row, column))
        for weights in (first, second, third):
            store(units, weights.shape[1] // BLOCK - 1, 0, spread(1))
            apply_filter(weights, starts, units, sums, 0)
            _rectify(sums, BLOCK * len(weights), units)
        store(out, 0, column, load(sums, 0, 0))
