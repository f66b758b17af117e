import pytest
from hypothesis import given
from hypothesis import strategies as st

from prosodykit.corpus.parsing.dependencies import phrase_structure
from prosodykit.corpus.trees import match_tree
from prosodykit.errors import ProsodyError


def convert(sentence):
    words, tags, heads, relations = zip(*(token.split("/") for token in sentence.split()), strict=True)
    return str(phrase_structure(words, tags, list(map(int, heads)), relations))


def test_each_head_makes_one_phrase():
    assert convert(
        "the/DET/2/det dog/NOUN/3/nsubj:outer slept/VERB/0/root in/ADP/5/case town/NOUN/3/obl:mod ./PUNCT/3/punct"
    ) == ("(ROOT (S (NP (DET the) (NOUN dog)) (VERB slept) (PP (ADP in) (NOUN town))))")


def test_a_crossing_arc_is_lifted():
    assert convert("a/DT/2/det man/NN/3/nsubj came/VBD/0/root with/IN/2/prep news/NN/4/pobj") == (
        "(ROOT (S (NP (DT a) (NN man)) (VBD came) (PP (IN with) (NN news))))"
    )


def test_punctuation_goes_even_with_letters_and_a_spoken_symbol_stays():
    assert convert("|c/PUNCT/3/punct 5/NUM/3/nummod %/SYM/0/root ,/,/3/punct") == "(ROOT (XP (NUM 5) (SYM %)))"


@pytest.mark.parametrize(("sentence", "cause"), [("a/X/2/dep b/X/1/dep", "cycle"), ("a/X/3/dep", "has head 3")])
def test_broken_heads_are_refused(sentence, cause):
    with pytest.raises(ProsodyError, match=cause):
        convert(sentence)


@st.composite
def sentences(draw):
    """Tokens as [word, tag, head's word, relation], with arcs that may cross."""
    order = draw(st.permutations([f"w{index}" for index in range(draw(st.integers(1, 12)))]))
    tags, relations = st.sampled_from(["NOUN", "VERB", "ADP"]), st.sampled_from(["subj@x", "case", "mod"])
    return sorted(
        [word, draw(tags), draw(st.sampled_from([None, *order[:index]])), draw(relations)]
        for index, word in enumerate(order)
    )


def build(tokens):
    words, tags, heads, relations = zip(*tokens, strict=True)
    return str(phrase_structure(words, tags, [words.index(head) + 1 if head else 0 for head in heads], relations))


@given(sentences())
def test_any_tree_keeps_its_words_in_order(tokens):
    assert str(match_tree(build(tokens), [token[0] for token in tokens])) == build(tokens)


@given(sentences(), st.data())
def test_a_pause_token_leaves_no_trace_even_as_a_head(tokens, data):
    expected = build(tokens)
    below = data.draw(st.sampled_from(tokens))
    pause = ["#", "PUNCT", below[2], data.draw(st.sampled_from(["punct", "nsubj", "root"]))]
    if data.draw(st.booleans()):
        below[2] = "#"
    tokens.insert(data.draw(st.integers(0, len(tokens))), pause)
    assert build(tokens) == expected
