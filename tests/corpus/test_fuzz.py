"""A quick share of benchmarks/fuzz.py, and properties of the readers that it cannot see."""

import json
import random
from dataclasses import replace
from difflib import SequenceMatcher

import pytest
from corpora import extract, textgrid, write
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.fuzz import SAMPLES, outcome, write_case
from benchmarks.fuzz_samples import elan, lines
from prosodykit.corpus.text.matching import edits

_CASES = 25
# Only a hang reaches this.
_MOST_CPU_S = 120


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_read_or_refused(name, tmp_path):
    sample = SAMPLES[name]
    assert outcome(sample, write_case(tmp_path / "corpus", sample, None), 600) in ("read", "warned")
    seeds = [f"{name}-0-{case}" for case in range(_CASES)]
    found = {seed: outcome(sample, write_case(tmp_path / "corpus", sample, seed), _MOST_CPU_S) for seed in seeds}
    assert {seed: what for seed, what in found.items() if what not in ("read", "warned", "refused")} == {}


def test_the_fuzzer_sees_a_traceback_and_a_hang(tmp_path):
    def spin(_):
        while True:
            pass

    assert outcome(replace(SAMPLES["tree"], read=lambda _: [][0]), tmp_path, 10).startswith("IndexError")
    assert outcome(replace(SAMPLES["tree"], read=spin), tmp_path, 0.01).startswith("_HangError")


_CONLLU_ROW = "{n}\t{word}\t_\tX\t_\t_\t{m}\tdep\t_\tAlignBegin={start}|AlignEnd={end}"
_WRITERS = {
    "a.TextGrid": lambda words: textgrid({"words": words}),
    "a.eaf": elan,
    "a.ctm": lambda words: lines("a 1 {start} {length} {word}", words=words),
    "a.lab": lambda words: lines("{start} {end} {word}", words=words),
    "a.wrd": lambda words: lines("{start} {end} {word}", 16000, words),
    "a.conllu": lambda words: lines(_CONLLU_ROW, 1000, words),
    "whisper.json": lambda words: json.dumps([{"word": word, "start": a, "end": b} for word, a, b in words]),
    "mfa.json": lambda words: json.dumps({"tiers": {"words": {"entries": [[a, b, word] for word, a, b in words]}}}),
    "a.csv": lambda words: "start,end,word\n" + lines("{start},{end},{word}", words=words),
}
_STEPS = st.tuples(st.text("aeéßжㅎ中", min_size=3, max_size=6), st.integers(0, 40), st.integers(1, 90))


@given(steps=st.lists(_STEPS, min_size=1, max_size=12), name=st.sampled_from(list(_WRITERS)))
def test_every_format_gives_back_the_words_and_pauses_written(steps, name, tmp_path_factory):
    words, at = [], 0
    for text, gap, length in steps:
        words.append((text, (at + gap) / 100, (at := at + gap + length) / 100))
    table, _ = extract(write(tmp_path_factory.mktemp("corpus") / name, _WRITERS[name](words)))
    assert table["word"] == [text for text, _, _ in words]
    assert table["end_s"] == pytest.approx([end_s for _, _, end_s in words])
    assert table["pause_before_s"][1:] == pytest.approx([gap / 100 for _, gap, _ in steps[1:]])


def _shared(found):
    return sum(stop - first for kind, first, stop, _, _ in found if kind == "equal")


@given(*[st.lists(st.sampled_from("abcd"), max_size=30)] * 2)
def test_short_lists_get_difflibs_edits(first, second):
    assert edits(first, second) == SequenceMatcher(None, first, second).get_opcodes()


@pytest.mark.parametrize("vocabulary", [3, 50, 5000])
def test_long_lists_keep_the_words_that_were_not_edited(vocabulary):
    rng = random.Random(vocabulary)
    first = [str(rng.randrange(vocabulary)) for _ in range(3000)]
    changes = rng.choices([None, [], ["x"], ["x", "y"]], [12, 1, 1, 1], k=len(first))
    second = [
        new for word, change in zip(first, changes, strict=True) for new in ([word] if change is None else change)
    ]
    found = edits(first, second)
    assert [word for _, a, b, _, _ in found for word in first[a:b]] == first
    rebuilt = [word for kind, a, b, c, d in found for word in (first[a:b] if kind == "equal" else second[c:d])]
    assert rebuilt == second
    assert _shared(found) >= (0.99 if vocabulary > 3 else 0.6) * changes.count(None)
