"""Does a speech space hold a known label, or only who is speaking? All speakers are pooled, with length erased."""

import numpy as np
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

from prosodykit.estimation.design.folds import FOLDS, Design
from prosodykit.estimation.design.groups import LEANS_ON_GROUP, Grouping, agreement, choose_groups
from prosodykit.estimation.design.sittings import groups_for_label
from prosodykit.progress import Progress
from prosodykit.reading.labels import MAX_CLASSES, Labels, without_lone_classes
from prosodykit.reading.ledger import Ledger
from prosodykit.reading.words import dense, number
from prosodykit.results.style import Validation
from prosodykit.style.clusters import cluster
from prosodykit.style.inputs.erasure import erase_length
from prosodykit.style.inputs.folds import folds_of, tested_items
from prosodykit.style.inputs.spaces import Space
from prosodykit.style.inputs.utterances import Utterances
from prosodykit.style.metrics import chance_eta_squared, chance_f1, eta_squared, f1_terms, interval, mean_of
from prosodykit.style.options import StyleOptions
from prosodykit.style.probes import floor_outcome, headline_probe, joined, probe_outcomes

# With few utterances a class, clusters match any classes: with one each, purity and the Rand index are both 1.
_UTTERANCES_PER_SPEAKER = 5
_SHUFFLES = 50


def validate(
    utterances: Utterances,
    labels: Labels,
    spaces: list[Space],
    options: StyleOptions,
    ledger: Ledger,
    progress: Progress,
) -> list[Validation]:
    """Each space against the label and, where there are several speakers, against the speaker."""
    label, rows = str(options.validate), utterances.as_words()
    speakers = dense(utterances.speakers)
    axes = {}
    if label != "speaker":
        grouping = choose_groups(rows, options.group)
        grouping = grouping if options.group else groups_for_label(rows, labels, label, grouping)
        if grouping.reason:
            ledger.notes.append(f"The folds for '{label}' keep each {grouping.column} apart: {grouping.reason}.")
        # Called for its refusal. A class too rare to refuse stays in, as misses.
        without_lone_classes(labels, grouping.codes, grouping.column, Ledger())
        axes[label] = (labels.classes, grouping)
    if unknown := int((number(utterances.rows["speaker"])[0] < 0).sum()):
        ledger.notes.append(
            f"{unknown:,} utterances have no speaker. Each of their recordings counts as one person, so a voice may "
            "lie on both sides of a fold."
        )
    if label == "speaker" or 1 < speakers.max() + 1 <= min(MAX_CLASSES, len(speakers) / _UTTERANCES_PER_SPEAKER):
        axes["speaker"] = (speakers, _within_speakers(utterances, speakers, options.group, ledger))
    elif speakers.max():
        ledger.notes.append(
            f"The speaker is not scored: that takes at most {MAX_CLASSES} speakers, with {_UTTERANCES_PER_SPEAKER} "
            "utterances each on average."
        )
    progress.start("Scoring the speech spaces", len(spaces) * len(axes))
    found = []
    for space in spaces:
        for name, (classes, grouping) in axes.items():
            found.append(_against(name, classes, grouping, utterances, space, options))
            progress.advance()
    return found


def _within_speakers(utterances: Utterances, speakers: np.ndarray, column: str | None, ledger: Ledger) -> Grouping:
    """A speaker must be on both sides to be recognised: `column` or recordings, if a speaker typically has several."""
    for name in filter(None, (column, "recording")):
        codes = dense(np.array(utterances.rows[name].to_pylist(), dtype=str))
        if np.median(np.bincount(np.unique([speakers, codes], axis=1)[0])) >= FOLDS:
            return Grouping(name, codes)
    ledger.notes.append("Speakers have too few recordings to keep apart, so their F1 may reflect the recording.")
    return Grouping("utterance", np.arange(len(speakers)))


def _against(
    name: str, classes: np.ndarray, grouping: Grouping, utterances: Utterances, space: Space, options: StyleOptions
) -> Validation:
    count, seed, everything = int(classes.max()) + 1, options.seed, np.arange(len(classes))
    # A repeated text is a leak only where it tends to keep its class.
    scripts, repeated = utterances.scripts, utterances.scripts >= 0
    if not repeated.any() or agreement(classes[repeated], scripts[repeated]) < LEANS_ON_GROUP:
        scripts = np.full_like(scripts, -1)
    design = Design(grouping.codes, classes, scripts)
    folds, family, outcomes = folds_of(design, seed), headline_probe(options.probe), []
    for fold in folds:
        values = erase_length(space, utterances.sizes, utterances.durations_s, fold.train).values
        outcomes.append(probe_outcomes(options.probe, values, classes, count, fold, top=1, seed=seed)[family])
    own, floors = joined(outcomes), [floor_outcome(classes, count, fold, 1) for fold in folds]
    f1 = mean_of(f1_terms(own.truth, own.guesses), tested_items(design, folds))

    values = erase_length(space, utterances.sizes, utterances.durations_s, everything).values
    eta2 = eta_squared(values, classes)
    clusters = cluster(values, everything, count, seed).labels
    rng = np.random.default_rng(seed)
    return Validation(
        speech=space.name,
        against=name,
        items=len(classes),
        classes=count,
        group=grouping.column,
        probe=family,
        f1=f1.value,
        f1_interval=interval(f1),
        # Folds may differ in their largest class, and pooling such guesses would flatter a constant predictor.
        floor_f1=float(np.concatenate([f1_terms(floor.truth, floor.guesses) for floor in floors]).mean()),
        chance_f1=chance_f1(own.truth, own.guesses),
        eta2=float(eta2[values.any(0)].mean()) if values.any() else 0.0,
        max_eta2=float(eta2.max()),
        chance_eta2=chance_eta_squared(classes),
        purity=_purity(classes, clusters),
        chance_purity=float(np.mean([_purity(rng.permutation(classes), clusters) for _ in range(_SHUFFLES)])),
        ari=float(adjusted_rand_score(classes, clusters)),
    )


def _purity(classes: np.ndarray, clusters: np.ndarray) -> float:
    return float(contingency_matrix(classes, clusters).max(0).sum() / len(classes))
