"""The targets `syntax`, `brackets` and `parentheses`: each utterance's tree, with one leaf for each of its words."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from scipy import stats

from prosodykit.corpus.trees import letters
from prosodykit.encoders.frozen.text import SYNTAX_DEPTH
from prosodykit.encoders.layers import FORBIDDEN
from prosodykit.errors import ProsodyError
from prosodykit.estimation.design.folds import MIN_TRAINING_ITEMS, Design, Fold
from prosodykit.estimation.design.groups import choose_groups, script_codes
from prosodykit.estimation.evidence.arms import Evidence, Scores
from prosodykit.estimation.evidence.channels import Channels
from prosodykit.estimation.learners.network import Decisions
from prosodykit.estimation.learners.tree_decoder import PairedDecoders
from prosodykit.estimation.options import EstimateOptions
from prosodykit.estimation.saved_model import SavedModel
from prosodykit.estimation.targets.base import FoldPlan, Predictions, Target, check_enough
from prosodykit.progress import Progress
from prosodykit.reading.ledger import Ledger
from prosodykit.reading.trees import PARENTHESES, TREE_TARGETS, TreeSteps, matched_steps, tree_text
from prosodykit.reading.words import Words, dense
from prosodykit.results.statistics import nats_per

MAX_TREE_SYMBOLS = 1000

_CROSS_FIT_WORDS = 40_000
_SHOWN_MISMATCHES = 3


class TreeTarget(Target[TreeSteps]):
    kind = "tree"
    derived = needing_words = TREE_TARGETS
    own_options = ("parser", "model")
    own_columns = ("tree", "tree_source")
    reads_each_word = True
    text_depths: ClassVar[list[float]] = [SYNTAX_DEPTH]
    few_items = 2000
    stratified_by = "length"

    @classmethod
    def mistakes(cls, options: EstimateOptions) -> dict[str, object]:
        needs_t5 = options.target == PARENTHESES and not options.recipe
        return super().mistakes(options) | {f"The target {PARENTHESES} needs --model t5.": needs_t5}

    @classmethod
    def read(cls, words: Words, channels: Channels, options: EstimateOptions, ledger: Ledger) -> Self:
        trees, sources = _trees(words, options, ledger)
        words = ledger.leave_out(words, np.array([not tree for tree in trees]), "with no tree")
        steps, mismatches = matched_steps(list(filter(None, trees)), words, options.target, options.progress)
        ledger.notes += [f"Left out {mismatch}." for mismatch in mismatches[:_SHOWN_MISMATCHES]]
        if len(steps.names) > MAX_TREE_SYMBOLS:
            raise ProsodyError(
                f"The trees use {len(steps.names):,} distinct labels, and the limit is {MAX_TREE_SYMBOLS:,}. "
                "Simplify the labels, or use --target brackets."
            )
        words = ledger.leave_out(words, ~steps.present, "whose tree does not match their words")
        check_enough(len(words), "utterances with a tree")
        grouping = choose_groups(words, options.group)
        if options.text_model:
            ledger.notes.append(_origin_note(sources))
        quartile = np.searchsorted(np.quantile(words.lengths, [0.25, 0.5, 0.75]), words.lengths)
        steps = replace(steps, offsets=np.unique(steps.offsets))  # Without the utterances that were left out.
        design, depths = Design(grouping.codes, quartile, script_codes(words)), {"depth": steps.depths}
        return cls(options.target, words, steps, np.arange(len(words)), grouping, design, item_columns=depths)

    @classmethod
    def learner(cls, recipe: str | None) -> Any:
        if recipe is None:
            return PairedDecoders
        from prosodykit.estimation.recipes.t5 import T5Arms

        return T5Arms

    @staticmethod
    def loss(decided: Decisions, sharpness: float, spelling: np.ndarray) -> Scores:
        """With the cost of `spelling` each tree's rare labels. Its accuracy is over the choices that were open."""
        trees, is_open = dense(decided.items), (decided.logits > FORBIDDEN / 2).sum(1) > 1
        is_right = is_open & (decided.logits.argmax(1) == decided.answers)
        losses, right, choices = (np.bincount(trees, each) for each in (decided.losses(sharpness), is_right, is_open))
        return Scores(losses + spelling, right / choices)

    def prior(self, fold: Fold, evidence: Evidence, arms: dict[str, Scores]) -> Scores:
        """A tree fixes its number of words, so H(S) is H(N) + H(S|N) and needs no arm of its own.

        Utterances with like covariates get a model of N of their own, where training favours it over the common one.
        """
        lengths, given = self.words.lengths, evidence.given
        if given and given.by_word:
            return Scores(arms["Y|N"].losses)
        common, losses = lengths[fold.train], length_losses(lengths[fold.train], lengths[fold.test])
        if given:
            cells = given.cells(evidence.rows_of(fold.train))[0][self.rows]
            for cell in np.unique(cells[fold.test]):
                own, tested = common[cells[fold.train] == cell], cells[fold.test] == cell
                if len(own) < MIN_TRAINING_ITEMS:
                    continue
                if length_losses(own, own, left_out=True).sum() < length_losses(common, own, left_out=True).sum():
                    losses[tested] = length_losses(own, lengths[fold.test[tested]])
        return Scores(arms["Y|N"].losses + losses)

    @classmethod
    def predict(cls, saved: SavedModel, words: Words, evidence: Evidence, progress: Progress) -> Predictions:
        progress.start("Writing trees", len(words))
        trees, wrong = matched_steps(words.first("tree").to_pylist(), words, saved.target)
        found = cls.learner(saved.recipe).write(saved, words, evidence, trees, progress)
        surprisal = np.full(len(words), np.nan)
        if found.decided is not None:
            scores = cls.loss(found.decided, found.sharpness, found.spelling[trees.present])
            surprisal[trees.present] = scores.losses / nats_per("bits")
        texts = [tree_text(found.symbols[i], found.names, spoken or ()) for i, spoken in enumerate(words.spoken)]
        return Predictions(
            {"prediction": pa.array(texts), "surprisal_bits": pa.array(surprisal, from_pandas=True)},
            cautions=[f"No surprisal for {len(wrong):,} trees, such as {wrong[0]}."] if wrong else [],
        )

    def fold_plan(self, options: EstimateOptions) -> FoldPlan:
        return FoldPlan(cross_fit=self.words.offsets[-1] <= _CROSS_FIT_WORDS)

    def result_fields(self, tested: np.ndarray, unit: str) -> dict[str, Any]:
        return {"letter": "S", "accuracy_name": "steps right"}


def _trees(words: Words, options: EstimateOptions, ledger: Ledger) -> tuple[list[Any], list[str]]:
    """Each utterance's tree, and where the trees came from: the table, if it has any and no parser is named.
    Trees of two origins are never mixed, since their labels would differ."""
    trees = words.first("tree").to_pylist()
    if options.parser or not any(trees):
        from prosodykit.corpus.parsing import parse_texts

        trees, source = parse_texts(_punctuated(words), parser=options.parser, progress=options.progress)
        return trees, [source]
    if sum(map(bool, trees)) < 0.9 * len(trees):
        ledger.notes.append("Many utterances have no tree in the table. --parser en_core_web_sm parses them all.")
    origins = zip(trees, words.first("tree_source").to_pylist(), strict=True)
    return trees, sorted({source or "file" for tree, source in origins if tree})


def _punctuated(words: Words) -> list[str]:
    """What the parser reads: the transcript, or the words and their marks where that does not spell the words."""
    marks = words.column("punctuation").to_pylist()
    texts = []
    for text, spoken, start in zip(words.first("text").to_pylist(), words.spoken, words.offsets, strict=False):
        rebuilt = " ".join(word + (marks[start + i] or "") for i, word in enumerate(spoken or []))
        texts.append(text if text and letters(text) == letters(rebuilt) else rebuilt)
    return texts


def _origin_note(sources: list[str]) -> str:
    """What the trees' origin means for I(S;P|T)."""
    meaning = (
        "A parser's tree is a function of the text it saw, so the true I(S;P|T) is at most what punctuation and "
        "capitals carry, and 0 if it saw none. Only trees that people checked can show more."
    )
    if parsers := [source for source in sources if source not in ("file", "conllu")]:
        return f"The trees came from a parser ({', '.join(parsers)}). {meaning}"
    return f"The trees came with the corpus; check whether a parser made them. {meaning}"


def length_losses(training: np.ndarray, test: np.ndarray, left_out: bool = False) -> np.ndarray:
    """-log p(N), from the training histogram smoothed towards a log-normal by the weight that leave-one-out favours.

    With `left_out`, the test items are among the training items, and each is scored without its own count.
    """
    logs = np.log(training)
    smooth = stats.lognorm(max(logs.std(), 0.3), scale=np.exp(logs.mean()))
    lengths = np.arange(max(training.max(), test.max()) + 1)
    # The second term is a heavy tail, 1 / (n (n + 1)), for a length far from any seen.
    base = 0.99 * (smooth.sf(lengths - 0.5) - smooth.sf(lengths + 0.5)) / smooth.sf(0.5)
    base += 0.01 / (np.maximum(lengths, 1) * (lengths + 1))
    counts = np.bincount(training, minlength=len(lengths))

    def losses(of: np.ndarray, weight: float, own: int) -> np.ndarray:
        return -np.log((counts[of] - own + weight * base[of]) / (len(training) - own + weight))

    best = min(np.geomspace(1, 10_000, 13), key=lambda weight: losses(training, weight, 1).sum())
    return losses(test, best, int(left_out))
