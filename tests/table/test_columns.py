"""What follows from the declarations stays as it was released."""

import subprocess
import sys

from docs import columns as manual
from prosodykit.reading import format_1
from prosodykit.table.columns import COLUMNS, FEATURES


def test_the_manual_lists_the_columns_as_they_are_declared():
    page = manual.PAGE.read_text("utf-8")
    assert page == manual.renewed(page), "run: python docs/columns.py"
    assert [column.name for column in COLUMNS if f"| {column.description} |" not in page] == []


def test_features_keep_the_order_of_their_channels():
    assert {name: list(columns) for name, columns in FEATURES.items()} == format_1.columns(["all"])


def test_the_columns_and_the_options_load_nothing_heavy():
    script = """
import sys, prosodykit.extraction.options, prosodykit.table.columns
assert not {"numpy", "pyarrow"} & set(sys.modules)
import prosodykit.reading.prosody
assert "numba" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
