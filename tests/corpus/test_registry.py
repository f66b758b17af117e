"""A format is one row of the registry and its reader."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

import prosodykit
from prosodykit.corpus.formats import registry

PACKAGE = Path(prosodykit.__file__).parent
READER = """
from prosodykit.corpus.formats.decoding import read_text
from prosodykit.corpus.token_tracks import Item, speaker_tracks

def read_one(path):
    rows = map(str.split, read_text(path).splitlines())
    return speaker_tracks(Item(word, float(start), float(end)) for word, start, end in rows)

def read_many(path):
    return {"first": read_one(path), "second": read_one(path)}
"""
ROWS = 'Format(".one", "timed.toy.read_one"), Format(".many", "timed.toy.read_many", many=True),'


def run(code, folder):
    environment = os.environ | {"PYTHONPATH": str(folder)}
    return subprocess.check_output([sys.executable, "-c", code], cwd=folder, env=environment, text=True).split()


def test_every_row_names_functions_that_exist():
    names = {name for row in registry.FORMATS for name in (row.read, row.holds, row.links) if name}
    assert all(callable(registry._function(name)) for name in names)


def test_a_row_and_a_reader_add_a_format(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "prosodykit")
    formats = tmp_path / "prosodykit/corpus/formats"
    (formats / "timed/toy.py").write_text(READER)
    table = (formats / "registry.py").read_text("utf-8")
    (formats / "registry.py").write_text(table.replace("FORMATS = (", f"FORMATS = ({ROWS}"), "utf-8")
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/alone.one").write_text("good 0.1 0.4\nmorning 0.4 0.9\n")
    (tmp_path / "corpus/all.many").write_text("yes 0.1 0.4\n")
    code = "import prosodykit; t = prosodykit.extract('corpus', jobs=1); print(*t['recording'], *t['word'])"
    assert run(code, tmp_path) == ["alone", "alone", "first", "second", "good", "morning", "yes", "yes"]


@pytest.mark.parametrize("module", ["labels", "formats.tables.sheets", "formats.timed.conllu", "finding.scan"])
def test_a_module_imports_first_and_brings_no_other_formats_readers(module, tmp_path):
    loaded = run(f"import sys, prosodykit.corpus.{module}; print(*sys.modules)", tmp_path)
    assert not [name for name in loaded if name.startswith("prosodykit") and name.endswith(("elan", "chat", "labs"))]


@pytest.mark.filterwarnings("ignore:words on silence")
def test_a_recognisers_damaged_json_is_skipped_aloud_and_other_json_is_passed_over(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(16_000), 16_000)
    (tmp_path / "a.lab").write_text("0.1 0.4 good\n0.4 0.9 morning\n")
    (tmp_path / "settings.json").write_text('{"rate": 16000, // a comment')
    assert prosodykit.extract(tmp_path, strict=True, jobs=1).num_rows == 2
    (tmp_path / "cut.json").write_text('{"segments": [{"words": [{"word": "good", "sta')
    with pytest.raises(prosodykit.ProsodyError, match=r"cut\.json is not valid JSON"):
        prosodykit.extract(tmp_path, strict=True, jobs=1)
