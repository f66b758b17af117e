"""Small ReLU networks on lanes, and the file that holds their weights. `training/` writes that file."""

from functools import cache
from pathlib import Path

import numpy as np

from prosodykit.features.simd.compiler import MATRIX, helper, kernel
from prosodykit.features.simd.filters import BLOCK, filter_pair, store_block
from prosodykit.features.simd.lanes import LANES, assume_width, larger, load, spread, store
from prosodykit.features.simd.memory import empty

WEIGHTS_PATH = Path(__file__).parents[1] / "pitch" / "scorer.npy"
_MOST_UNITS = 12 * BLOCK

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
    _run(inputs, *network, empty(2 * _MOST_UNITS, 2 * LANES), out)
    return out


@helper
def _rectified(sums: tuple) -> tuple:
    return larger(sums[0], 0), larger(sums[1], 0), larger(sums[2], 0), larger(sums[3], 0), larger(sums[4], 0)


@kernel(MATRIX, MATRIX, MATRIX, MATRIX, MATRIX, MATRIX)
def _run(
    inputs: np.ndarray, first: np.ndarray, second: np.ndarray, third: np.ndarray, units: np.ndarray, out: np.ndarray
) -> None:
    """Two tiles at a time. Each layer reads one half of the rows of `units`, and writes the other."""
    assume_width(units, 2 * LANES)
    columns = inputs.shape[1]
    for column in range(0, columns, 2 * LANES):
        beside, given = (column + LANES if column + LANES < columns else column), 0
        for row in range(len(inputs)):
            store(units, row, 0, load(inputs, row, column))
            store(units, row, LANES, load(inputs, row, beside))
        left = right = (spread(0), spread(0), spread(0), spread(0), spread(0))
        for weights in (first, second, third):
            bias, made = given + weights.shape[1] // BLOCK - 1, _MOST_UNITS - given
            store(units, bias, 0, spread(1))
            store(units, bias, LANES, spread(1))
            for block in range(len(weights)):
                left, right = filter_pair(weights, block, units, given)
                store_block(units, made + BLOCK * block, 0, _rectified(left))
                store_block(units, made + BLOCK * block, LANES, _rectified(right))
            given = made
        store(out, 0, column, left[0])
        store(out, 0, beside, right[0])
