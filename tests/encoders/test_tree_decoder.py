import numpy as np
import pytest
import torch

from prosodykit.corpus.trees import Tree, match_tree
from prosodykit.encoders.layers import Dropout
from prosodykit.encoders.paired.tree_decoder import TreeDecoder
from prosodykit.estimation.evidence.arms import Evidence
from prosodykit.estimation.learners.network import Batcher
from prosodykit.reading.learned import Learned
from prosodykit.reading.prosody import Prosody
from prosodykit.reading.ragged import packed_rows
from prosodykit.reading.trees import CLOSE_SYMBOL, NO_SYMBOL, RARE_PHRASE, RARE_TAG, SYMBOL, tree_steps


def forests(words, phrases):
    """Every sequence of trees with so many leaves and phrases."""
    if not words:
        yield from [[]] * (phrases == 0)
        return
    yield from ([Tree("W", word="w"), *rest] for rest in forests(words - 1, phrases))
    for inner_words in range(1, words + 1):
        for inner in range(phrases):
            for children in forests(inner_words, inner):
                yield from ([Tree("P", children), *rest] for rest in forests(words - inner_words, phrases - 1 - inner))


def log_chances(decoder, steps, evidence, trees):
    batcher = Batcher(evidence, "", np.arange(len(evidence.offsets) - 1), 0, Learned())
    rows, owner, _ = packed_rows(steps.offsets, trees, 1)
    taken = batcher.tensor(steps.rows[rows]).long()
    with torch.no_grad():
        logits = decoder.to(taken.device)(batcher(trees, False, Dropout()), taken, batcher.tensor(owner))
    return np.bincount(owner, logits.log_softmax(1).gather(1, taken[:, SYMBOL, None])[:, 0].cpu())


def untrained(trees, prosody):
    steps = tree_steps(trees)
    offsets = np.cumsum([0, *(len(list(tree.leaves())) for tree in trees)])
    values = prosody(offsets[-1]).astype(np.float32)[:, None]
    evidence = Evidence(offsets, Prosody(values, ("pause",), np.isnan(values)))
    torch.manual_seed(0)
    return (
        TreeDecoder(Batcher(evidence, "", np.arange(len(trees)), 0, Learned()).dimensions, len(steps.names)),
        steps,
        evidence,
    )


def test_the_well_formed_trees_of_a_length_hold_all_the_probability():
    trees = [Tree("ROOT", children) for phrases in range(7) for children in forests(3, phrases)]
    decoder, steps, evidence = untrained(trees, np.zeros)
    # Phrases are made rare, so that the listed trees hold nearly all; the mask alone must stop a wrong ")".
    with torch.no_grad():
        decoder.output.weight *= 0.2
        decoder.output.bias[[RARE_PHRASE, RARE_TAG]] = -50
        decoder.output.bias[steps.names.index("(P")] = -2.5
        decoder.output.bias[NO_SYMBOL] = 5
    assert np.exp(log_chances(decoder, steps, evidence, np.arange(len(trees)))).sum() == pytest.approx(1, abs=1e-3)


def test_a_trees_probability_does_not_depend_on_its_batch():
    trees = [Tree("ROOT", children) for words in (1, 2, 4) for children in forests(words, 2)]
    decoder, steps, evidence = untrained(trees, np.random.default_rng(0).random)
    together = log_chances(decoder, steps, evidence, np.arange(len(trees)))
    alone = [log_chances(decoder, steps, evidence, np.array([i]))[0] for i in range(len(trees))]
    np.testing.assert_allclose(together, alone, atol=1e-3)


def test_steps_leave_out_the_root_and_the_forced_last_brackets():
    tree = match_tree("(S1 (S (NP (PRP I)) (VP (VBP see))))", ["I", "see"])
    for labelled, expected in ((True, "(S(NP PRP)(VP VBP"), (False, "(X(X X)(X X")):
        steps = tree_steps([tree], labelled=labelled)
        assert "".join(steps.names[symbol] for symbol in steps.rows[:, SYMBOL]) == expected


def test_a_label_that_training_lacks_is_paid_for_and_not_learned():
    common, rare = (match_tree(f"(S (NP (PRP I)) ({tag} see))", ["I", "see"]) for tag in ("VB", "ODD"))
    steps = tree_steps([common, common, rare])
    steps, spelling = steps.renumber(steps.common_names(np.array([0, 1])))
    assert " ODD" not in steps.names
    assert steps.rows[-2:, SYMBOL].tolist() == [CLOSE_SYMBOL, RARE_TAG]
    assert spelling.tolist() == pytest.approx([0, 0, 4 * np.log(96)])
