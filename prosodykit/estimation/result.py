"""From the arms' held-out scores to the `Result` of an estimate."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from prosodykit import __version__
from prosodykit.encoders.devices import best_device
from prosodykit.estimation import wording
from prosodykit.estimation.breakdown import break_down
from prosodykit.estimation.design.groups import script_codes
from prosodykit.estimation.evidence.arms import Scores
from prosodykit.estimation.study import Study, StudyFits
from prosodykit.options import recorded
from prosodykit.reading.ledger import Ledger
from prosodykit.report.notebook import DisplayedResult
from prosodykit.results.estimate import Part, Result, summarise
from prosodykit.results.statistics import ARMS, Losses, nats_per


def result_of(study: Study, fits: StudyFits, ledger: Ledger) -> Result:
    options, target, tested, unit = study.options, study.target, study.tested, study.options.unit
    features, given, in_order = list(options.feature), list(options.given), np.argsort(target.rows[tested])
    groups, scripts, noise = target.design.groups[tested], target.design.scripts[tested], target.least_noise_nats()

    def losses_of(scores: dict[str, Scores], model: str = "") -> Losses:
        arms = {arm: scores[model + arm].losses for arm in ARMS[1:] if model + arm in scores}
        return Losses({"Y": scores["Y"].losses} | arms, groups, scripts, study.learner.bare_networks, noise)

    losses = losses_of(fits.scores)
    alone = {name: losses_of(each) for name, each in fits.each_feature.items()}
    summed = sum(each.contrast("Y;P|N") for each in alone.values())
    by = break_down(study, fits.in_parts, losses_of(fits.in_parts), ledger)
    whole, beyond = Part.of(losses, unit), wording.text_known(study)
    ledger.notes.extend(wording.cautions(study, whole))
    accuracies = {arm: fits.scores[arm].accuracy for arm in losses.arms}
    ran = {"method": wording.method(study, fits.model.learned), "version": __version__, "device": best_device().type}
    # Clustering by repeated text can only widen an interval, so reports do it whether or not the folds needed it.
    held_out = replace(losses, scripts=script_codes(target.words)[target.utterances[tested]])
    return DisplayedResult(
        **vars(whole),
        **target.result_fields(tested, unit),
        target=target.name,
        features=features,
        unit=unit,
        summary=summarise(whole, target.name, features, unit, beyond, target.items_are_words, given),
        given=given,
        beyond=beyond,
        half_training=losses_of(fits.half_training).information(unit)["Y;P|T"] if fits.half_training else None,
        item=target.item,
        accuracy={arm: float(right.mean()) for arm, right in accuracies.items() if right is not None},
        folds=wording.folds(study),
        normalisation=wording.scaling(study, fits.model.learned),
        left_out=ledger.left_out,
        notes=ledger.notes,
        by=by,
        each_feature={name: Part.of(each, unit) for name, each in alone.items()},
        overlap=losses.mean(summed - losses.contrast("Y;P|N"), ["Y|P"], unit) if alone else None,
        each_model={name: Part.of(losses_of(fits.scores, f"{name} "), unit) for name in study.learner.scored_alone},
        fits=fits.records,
        settings={"features": features} | recorded(options) | ran,
        losses=_item_table(study, losses).take(in_order),
        held_out=held_out.take(in_order),
    )


def _item_table(study: Study, losses: Losses) -> pa.Table:
    """One row a test item, fold after fold."""
    target, words, column, unit = study.target, study.target.words, study.target.grouping.column, study.options.unit
    utterances, rows = target.utterances[study.tested], target.rows[study.tested]
    written = zip(words.first("text").to_pylist(), words.spoken, strict=True)
    columns = {
        "utterance": words.column("utterance").take(rows),
        **({"position": words.column("position").take(rows)} if target.items_are_words else {}),
        "text": pa.array([text or " ".join(spoken or ()) or None for text, spoken in written]).take(utterances),
        "words": words.lengths[utterances],
        **{name: values[study.tested] for name, values in target.item_columns.items()},
        "group": words.first(column).take(utterances) if column in words.table.column_names else losses.groups,
        "fold": np.repeat(np.arange(len(study.folds)), [len(fold.test) for fold in study.folds]),
        **{arm: values / nats_per(unit) for arm, values in losses.arms.items()},
    }
    return pa.table(columns, metadata={"unit": unit})
