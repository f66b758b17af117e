"""What a result says in words: its one sentence, and its notes."""

from collections.abc import Iterable, Iterator, Sequence

from prosodykit.estimation.design.groups import LEANS_ON_GROUP, STRETCH
from prosodykit.results.statistics import Quantity
from prosodykit.results.style import TFIDF, Across, Partition, Score, Validation
from prosodykit.style.clusters import TOP
from prosodykit.style.inputs.folds import UTTERANCES_PER_CLUSTER, Split
from prosodykit.style.inputs.texts import FREQUENT_WORDS
from prosodykit.style.inputs.utterances import REPEAT_WORDS
from prosodykit.style.options import DEFAULT_SENTENCE_MODEL, StyleOptions
from prosodykit.style.probes import LINEAR, SVM_UTTERANCES

_NAMED = 5
_UNSTABLE = 0.3
_MUCH_LENGTH = 0.2
_FEW_SOURCES = 8
# The mean of fewer speakers has an interval too wide to say anything.
_SPEAKERS_TO_AVERAGE = 5


def some(names: Iterable[str]) -> str:
    """The first few of `names`, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:_NAMED]) + (f" and {len(distinct) - _NAMED:,} more" if len(distinct) > _NAMED else "")


def _amount(found: Quantity) -> str:
    return f"{found.value:+.3f} (95% interval {found.low:+.3f} to {found.high:+.3f})"


def _range(found: Iterable[Quantity | None]) -> str:
    values = [quantity.value for quantity in found if quantity]
    return f"from {min(values):+.3f} to {max(values):+.3f}"


def _beats_length(score: Score) -> bool:
    pair = (score.lift, score.over_length) if score.floor_top3 < 1 else (score.bits, score.bits_over_length)
    return all(found is not None and found.low > 0 for found in pair)


def summarise(
    scores: Sequence[Score], partitions: Sequence[Partition], across: Sequence[Across], options: StyleOptions
) -> str:
    """On TF-IDF and the first sentence model, in the first space: named beforehand, not picked for their scores."""
    speech, arms = options.speech[0], [TFIDF, *(options.text_model or ())[:1]]
    own = [partition for partition in partitions if partition.speech == speech]
    is_trivial = {partition.speaker: len(partition.clusters) <= TOP for partition in own}
    quoted = [
        score
        for score in scores
        if score.speech == speech
        and score.text in arms
        and (score.probe == LINEAR if is_trivial[score.speaker] else score.headline)
    ]
    clear = {score.speaker for score in quoted if _beats_length(score)}
    if len(own) == 1:
        verb = "predicts" if clear else "does not detectably predict"
        verdict = f"Text {verb} speaker {own[0].speaker}'s {speech} clusters beyond the floor and length"
    else:
        verdict = (
            f"Text predicts the {speech} clusters beyond the floor and length for {len(clear)} of {len(own)} speakers"
        )
    if degenerate := sum(partition.degenerate is not None for partition in own):
        verdict += ", on a degenerate partition" if len(own) == 1 else f" ({degenerate} with a degenerate partition)"
    if 1 < len(own) < _SPEAKERS_TO_AVERAGE and not any(is_trivial.values()):
        lifts = _range(score.lift for score in quoted if score.text == TFIDF)
        added = "".join(f", and {model} adds {_range(s.over_tfidf for s in quoted)}" for model in arms[1:])
        return f"{verdict}: TF-IDF's top-3 lift runs {lifts}{added}."
    entries: Sequence[Score | Across] = quoted if len(own) == 1 else [a for a in across if a.speech == speech]
    words, *models = (next(entry for entry in entries if entry.text == arm) for arm in arms)
    lead = ": " if len(own) == 1 else "; over speakers, "
    if all(is_trivial.values()) and words.bits:
        return f"{verdict}{lead}TF-IDF carries {_amount(words.bits)} bits."
    added = "".join(f", and {model.text} adds {_amount(model.over_tfidf)}" for model in models if model.over_tfidf)
    return f"{verdict}{lead}TF-IDF's top-3 lift is {_amount(words.lift)} on a floor of {words.floor_top3:.3f}{added}."


def summarise_validation(found: Sequence[Validation]) -> str:
    """On the first space."""
    own = [entry for entry in found if entry.speech == found[0].speech]
    scores = " and ".join(f"{e.against} with a weighted F1 of {e.f1:.2f} (chance {e.chance_f1:.2f})" for e in own)
    follows = " and ".join(f"{entry.ari:.2f} with {entry.against}" for entry in own)
    return f"The {own[0].speech} space gives {scores}; its clusters have an adjusted Rand index of {follows}."


def partition_notes(partitions: Sequence[Partition], options: StyleOptions, labels: Sequence[str]) -> Iterator[str]:
    """`labels` are the table's label columns."""

    def named(partition: Partition) -> str:
        return f"{partition.speaker} in {partition.speech}" if len(options.speech) > 1 else partition.speaker

    if fewer := [f"{len(p.clusters)} for {p.speaker}" for p in partitions if len(p.clusters) < options.clusters]:
        yield (
            f"The data cannot fill {options.clusters} clusters with {UTTERANCES_PER_CLUSTER} training utterances "
            f"each, so there are fewer: {some(fewer)}."
        )
    if clips := [p.speaker for p in partitions if p.single_clips]:
        yield (
            f"There were only single clips to split on for {some(clips)}. Clips of one sitting or topic may lie on "
            "both sides, which can raise the lift and narrow its interval. Give --group the column of videos, "
            f"chapters or sittings{f' (the table has: {some(labels)})' if labels else ''}."
        )
    if stretches := [p.speaker for p in partitions if p.group == STRETCH]:
        yield f"With too few recordings, the sources are stretches of consecutive speech for {some(stretches)}."
    if few := [p.speaker for p in partitions if p.sources < _FEW_SOURCES]:
        yield f"With fewer than {_FEW_SOURCES} sources, the intervals are wide and rough for {some(few)}."
    if faults := [f"{named(p)} ({p.degenerate})" for p in partitions if p.degenerate]:
        yield f"Degenerate partition: {some(faults)}. Top-3 accuracy says little there; read the F1 and the bits."
    if tied := [named(p) for p in partitions if (p.source_agreement or 0) > LEANS_ON_GROUP]:
        yield f"The clusters largely follow the source for {some(tied)}: they may be microphones or rooms, not styles."
    if long := [named(p) for p in partitions if p.length_eta2 - p.chance_eta2 > _MUCH_LENGTH]:
        yield f"Much length remains in the clusters for {some(long)}: read the gain over length, not the lift."
    if loose := [named(p) for p in partitions if p.stability < _UNSTABLE]:
        yield (
            f"The clusters are unstable for {some(loose)}: other sources give other clusters. The test holds, but a "
            "cluster may be a slice of a continuum, not a style of its own."
        )
    if "svm" in options.probe and any(p.utterances * 0.8 > SVM_UTTERANCES for p in partitions):
        yield f"The SVM trains on a sample of {SVM_UTTERANCES:,} utterances."


def text_notes(splits: dict[str, Split], unlisted: list[str], options: StyleOptions) -> list[str]:
    """`unlisted` are the speakers whose text does not look English."""
    scripts = {name: split.design.scripts[split.design.scripts >= 0] for name, split in splits.items()}
    repeating = [name for name, own in scripts.items() if len(set(own)) < len(own)]
    notes = {
        f"A tested text of {REPEAT_WORDS} words or more that occurs again is kept out of training, for "
        f"{some(repeating)}.": repeating,
        f"The text does not look English for {some(unlisted)}, so the {FREQUENT_WORDS} most frequent words stand in "
        "for function words.": unlisted,
        f"{DEFAULT_SENTENCE_MODEL} knows English only. Give --text-model a multilingual checkpoint.": unlisted
        and DEFAULT_SENTENCE_MODEL in (options.text_model or ()),
        "The text arms read punctuation and capitals. If those were written by ear, by a person or a recogniser, "
        "they already hold some of the delivery.": options.punctuation,
    }
    return [note for note, applies in notes.items() if applies]
