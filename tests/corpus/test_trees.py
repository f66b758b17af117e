from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prosodykit import ProsodyError
from prosodykit.corpus.trees import MAX_DEPTH, Tree, match_tree, read_trees


@pytest.mark.parametrize(
    ("tree", "words", "expected"),
    [
        ("(S1 (S (VBP do) (RB n't) (VP (VB go)) (. .)))", "Don't go", "(S (VBP Don't) (VP (VB go)))"),
        ("(S (MD Will) (RB n't) (PRP you))", "wont you", "(S (MD wont) (PRP you))"),
        ("( (NP (NNP Tom) (POS 's)))", "tom 's", "(NP (NNP tom) (POS 's))"),
        ("(TOP (NP (JJ well-known) (NN café)))", "well known cafe", "(NP (JJ well) (JJ known) (NN cafe))"),
        ("(ROOT (S (NP-SBJ-1 (-NONE- *T*-1)) (VP (VB go)) (PRN (-LRB- -LRB-))))", "go", "(S (VP (VB go)))"),
        ("(NP (CD 5) (NN %) (. .))", "5 %", "(NP (CD 5) (NN %))"),
        ("(S (UH yes)) (S (UH no))", "yes no", "(S (UH yes)) (S (UH no))"),
    ],
)
def test_leaves_are_matched_by_their_characters(tree, words, expected):
    assert str(match_tree(tree, words.split())) == f"(ROOT {expected})"


@pytest.mark.parametrize(
    ("tree", "cause"),
    [
        ("(S (DT a) (NN dog))", 'spells "a dog"'),
        ("(S (DT a) (NN cat)", "1 of its brackets open"),
        ("(S (DT a) (NN cat)))", "outside"),
        ("(S " * (MAX_DEPTH + 1), "limit"),
    ],
)
def test_a_tree_of_other_words_or_broken_brackets_is_refused(tree, cause):
    with pytest.raises(ProsodyError, match=cause):
        match_tree(tree, ["a", "cat"])


LEAVES = st.builds(Tree, st.sampled_from(["NN", "VB"]), word=st.text("abc", min_size=1, max_size=4))
TREES = st.recursive(LEAVES, lambda inner: st.builds(Tree, st.sampled_from(["NP", "S"]), st.lists(inner, min_size=1)))


@given(TREES, st.data())
def test_any_division_of_the_letters_gets_one_leaf_a_word(tree, data):
    assert read_trees(str(tree)) == [tree]
    spelling = "".join(leaf.word for leaf in tree.leaves())
    cuts = sorted(data.draw(st.sets(st.integers(0, len(spelling)))) | {0, len(spelling)})
    words = [spelling[start:end] for start, end in pairwise(cuts)]
    assert [leaf.word for leaf in match_tree(str(tree), words).leaves()] == words
