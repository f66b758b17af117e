import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest

from prosodykit.corpus import parsing
from prosodykit.corpus.parsing import parse_texts, parsers
from prosodykit.corpus.trees import match_tree
from prosodykit.errors import ProsodyError

GERMAN = "Das schwarze Stück Papier befindet sich da oben neben dem Holzstück."
needs_model = pytest.mark.skipif(not find_spec("en_core_web_sm"), reason="needs spaCy's model: run .ci/install-parser")


@needs_model
def test_a_plain_sentence():
    trees, source = parse_texts(["The dog chased a cat."])
    assert trees == ["(ROOT (S (NP (DT The) (NN dog)) (VBD chased) (NP (DT a) (NN cat))))"]
    assert source.startswith("spacy en_core_web_sm 3.")


@needs_model
def test_leaves_spell_awkward_texts():
    texts = [
        "I don't  think (really)\nit's 5 % or $3.50 & more.",
        "Stop. Go on!",
        "The well-known café—here?",
        "Mm-hmm",
    ]
    for tree, text in zip(parse_texts(texts)[0], texts, strict=True):
        assert [leaf.word for leaf in match_tree(tree, text.split()).leaves()] == text.split()
    assert parse_texts(["", "..."])[0] == ["", ""]


@needs_model
def test_each_distinct_text_is_parsed_once(monkeypatch):
    seen = []

    def spy(parser, texts):
        seen.extend(texts)
        return parsers.parse_batch(parser, texts)

    monkeypatch.setattr(parsing, "parse_batch", spy)
    first, _ = parse_texts(["We went home early.", "They stayed.", "We went home early."])
    second, _ = parse_texts(["They stayed.", "Nobody left."])
    assert sorted(seen) == ["Nobody left.", "They stayed.", "We went home early."]
    assert first[0] == first[2] != first[1] == second[0]


@needs_model
def test_a_model_folder_gives_the_same_trees():
    folder = next(Path(find_spec("en_core_web_sm").origin).parent.glob("en_core_web_sm-*"))
    assert parse_texts(["She reads books."], parser=str(folder)) == parse_texts(["She reads books."])


@needs_model
def test_a_foreign_text_among_english_ones_gets_no_tree():
    trees, _ = parse_texts(["Kids are talking by the door.", GERMAN, "We know that they have been here for years."])
    assert [bool(tree) for tree in trees] == [True, False, True]


def test_a_foreign_corpus_is_refused():
    with pytest.raises(ProsodyError, match=r"not English.*--parser"):
        parse_texts([GERMAN, "Der Lappen liegt auf dem Eisschrank."])


def test_a_creole_is_not_parsed_as_english(data):
    lines = min(data.glob("naija/*.conllu")).read_text().splitlines()
    with pytest.raises(ProsodyError, match="not English"):
        parse_texts([line.partition("=")[2] for line in lines if line.startswith("# text_ortho")])


def test_offline_it_prints_the_install_commands(monkeypatch):
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: SimpleNamespace(returncode=1))
    with pytest.raises(ProsodyError) as caught:
        parse_texts(["Labas."], parser="lt_core_news_lg")
    assert f'"{sys.executable}" -m spacy download lt_core_news_lg' in str(caught.value)


@pytest.mark.parametrize("name", ["no-such-model", "json", "."])
def test_an_unknown_parser_is_named(name):
    with pytest.raises(ProsodyError, match="There is no parser"):
        parse_texts(["Hello there."], parser=name)


def test_stanza():
    common = pytest.importorskip("stanza.resources.common", reason="needs the stanza extra")
    if not (Path(common.DEFAULT_MODEL_DIR) / "en" / "constituency").is_dir():
        pytest.skip("needs Stanza's English models: run stanza.download('en')")
    [tree], _ = parse_texts(["The dog slept."], parser="stanza")
    assert str(match_tree(tree, ["The", "dog", "slept"])) == "(ROOT (S (NP (DT The) (NN dog)) (VP (VBD slept))))"
