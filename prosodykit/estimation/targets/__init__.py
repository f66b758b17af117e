"""The kinds of thing to predict. A new kind is one file here, and one line of `TARGETS`."""

import pyarrow as pa

from prosodykit.errors import ProsodyError
from prosodykit.estimation.targets.base import Target
from prosodykit.estimation.targets.labels import LabelTarget
from prosodykit.estimation.targets.trees import TreeTarget

# The first that takes a name has it. Labels take any column, so they come last.
TARGETS: list[type[Target]] = [
    TreeTarget,
    LabelTarget,
]


def derived_targets() -> list[str]:
    return [name for kind in TARGETS for name in kind.derived]


def target_kind(name: str, schema: pa.Schema) -> type[Target]:
    return next(kind for kind in TARGETS if kind.takes(name, schema))


def stored_kind(stored: str) -> type[Target]:
    for kind in TARGETS:
        if kind.kind == stored:
            return kind
    raise ProsodyError(f"The model predicts a {stored}, which this prosodykit cannot. Upgrade prosodykit.")
