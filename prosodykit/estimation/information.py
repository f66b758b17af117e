"""From the arms' held-out scores to the `Result` of an estimate."""

from dataclasses import asdict, replace

import numpy as np
import pyarrow as pa

from prosodykit import __version__
from prosodykit.encoders.devices import best_device
from prosodykit.estimation.breakdown import break_down, part_losses
from prosodykit.estimation.design.folds import unseen
from prosodykit.estimation.design.groups import agreement, script_codes
from prosodykit.estimation.evidence.arms import Scores
from prosodykit.estimation.learners.blend import FROZEN, TUNED
from prosodykit.estimation.models import Fits
from prosodykit.estimation.options import EstimateOptions
from prosodykit.estimation.study import Study
from prosodykit.estimation.wording import cautions, describe_folds, describe_method, describe_scaling, text_known
from prosodykit.reading.ledger import Ledger
from prosodykit.reading.words import Words
from prosodykit.report.notebook import DisplayedResult
from prosodykit.results.estimate import Part, Result, summarise
from prosodykit.results.statistics import ARMS, Losses, few_groups_noise, nats_per, plug_in_entropy, text_clusters


def tally(study: Study, options: EstimateOptions, fits: Fits, ledger: Ledger) -> Result:
    words, labels, unit = study.words, study.labels, options.unit
    tested = study.tested
    utterances, rows = study.utterances[tested], study.rows[tested]
    per_word = labels is not None and labels.rows is not None
    design, noise = study.design, 0.0
    if labels is not None:
        clusterings = design.groups, text_clusters(design.scripts)
        noise = max(few_groups_noise(agreement(labels.classes, each), each) for each in clusterings)

    def losses_of(scores: dict[str, Scores], kind: str = "") -> Losses:
        arms = {arm: scores[kind + arm].losses for arm in ARMS[1:] if kind + arm in scores}
        groups, scripts = design.groups[tested], design.scripts[tested]
        return Losses({"Y": scores["Y"].losses} | arms, groups, scripts, options.is_tree, noise)

    scores, losses = {arm: fits.scores[arm] for arm in ARMS if arm in fits.scores}, losses_of(fits.scores)
    alone = {name: losses_of(each) for name, each in fits.each_feature.items()}
    summed = sum(each.contrast("Y;P|N") for each in alone.values())
    by = _by(study, options, fits.in_parts, losses_of(fits.in_parts), ledger)
    whole, beyond = Part.of(losses, unit), text_known(study, options)
    ledger.notes.extend(cautions(study, options, whole))
    column, method = study.grouping.column, describe_method(study, options, fits.model.learned)
    per_item = {
        "utterance": words.column("utterance").take(rows),
        **({"position": words.column("position").take(rows)} if per_word else {}),
        "text": pa.array(_texts(words)).take(utterances),
        "words": words.lengths[utterances],
        **({} if study.trees is None else {"depth": study.trees.depths[utterances]}),
        "group": words.first(column).take(utterances) if column in words.table.column_names else losses.groups,
        "fold": np.repeat(np.arange(len(study.folds)), [len(fold.test) for fold in study.folds]),
        **{arm: values / nats_per(unit) for arm, values in losses.arms.items()},
    }
    return DisplayedResult(
        **vars(whole),
        target=options.target,
        features=options.features,
        unit=unit,
        summary=summarise(whole, options.target, options.features, unit, beyond, per_word, options.given),
        given=options.given,
        beyond=beyond,
        half_training=losses_of(fits.half_training).information(unit)["Y;P|T"] if fits.half_training else None,
        letter="S" if options.is_tree else "Y",
        accuracy_name="steps right" if options.is_tree else "accuracy",
        held_out=replace(losses, scripts=script_codes(words)[utterances]).take(np.argsort(rows)),
        item="word" if per_word else "utterance",
        plug_in_entropy=plug_in_entropy(labels.classes[tested], unit) if labels else None,
        classes=dict(zip(labels.names, np.bincount(labels.classes).tolist(), strict=True)) if labels else {},
        accuracy={arm: float(score.accuracy.mean()) for arm, score in scores.items() if score.accuracy is not None},
        folds=describe_folds(study, options),
        normalisation=describe_scaling(study, fits.model.learned),
        left_out=ledger.left_out,
        notes=ledger.notes,
        by=by,
        each_feature={name: Part.of(each, unit) for name, each in alone.items()},
        overlap=losses.mean(summed - losses.contrast("Y;P|N"), ["Y|P"], unit) if alone else None,
        each_model={
            kind: Part.of(losses_of(fits.scores, f"{kind} "), unit) for kind in (FROZEN, TUNED) * options.finetune
        },
        fits=fits.recipes.fits,
        settings=asdict(options) | {"method": method, "version": __version__, "device": best_device().type},
        losses=pa.table(per_item, metadata={"unit": unit}).take(np.argsort(rows)),
    )


def _by(
    study: Study, options: EstimateOptions, scores: dict[str, Scores], losses: Losses, ledger: Ledger
) -> dict[str, Part]:
    """The breakdown, from the `scores` and `losses` of arms that know the part."""
    if study.parts is None:
        return {}
    tested, codes = study.tested, study.parts.codes[study.rows]
    is_new, utterances = unseen(codes, study.folds), study.utterances[tested]

    def losses_of(items: np.ndarray) -> Losses:
        within = losses.take(items)
        if study.labels is None:
            return within
        classes, rescale = study.labels.classes[tested[items]], bool(is_new[items].any())
        arms = {arm: np.asarray(scores[arm].shifts)[items] for arm in within.arms}
        return replace(within, arms={arm: part_losses(shifts, classes, rescale) for arm, shifts in arms.items()})

    lengths = study.words.lengths[utterances] if options.match_lengths else None
    names = study.parts.values.tolist()
    return break_down(losses_of, utterances, codes[tested], names, lengths, options.unit, options.seed, ledger)


def _texts(words: Words) -> list[str | None]:
    transcripts = words.first("text").to_pylist()
    return [text or " ".join(spoken or ()) or None for text, spoken in zip(transcripts, words.spoken, strict=True)]
