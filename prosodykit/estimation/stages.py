"""For a label: the stages in which each arm takes in its channels, and the shallow models that each stage offers."""

from collections.abc import Callable
from typing import NamedTuple

from prosodykit.estimation.arms import Evidence
from prosodykit.estimation.members import Opinion, Trial, ridge, stepwise
from prosodykit.estimation.summaries import Block, Summaries


class Source(NamedTuple):
    """A family of models: the channels it reads, and whether its prosody is a control."""

    channels: str
    is_control: bool = False


class Member(NamedTuple):
    source: Source
    model: Callable[[Trial, list[Block]], Opinion]
    blocks: list[Block]


def network(context: str, is_control: bool) -> Source:
    return Source(f"network {context}", is_control)


def route(evidence: Evidence, context: str, is_control: bool) -> list[list[Source]]:
    """An arm's stages, each with the sources that it adds. A source that was not fitted is passed over."""
    networks = [network(c, is_control) for c in evidence.contexts if set(c) <= set(context)]
    if context == "A" and evidence.audio_words is None:
        return [[Source("A")]]
    if "T" not in context:
        return [[Source("N")], [Source("A")] * bool(context), [Source("P", is_control)], networks]
    assert evidence.text is not None
    # Acoustic segments are not words: the text arm must not learn how many there are.
    shape = [Source("N")] * evidence.text.matches_rows
    alone = Source("P of the same words", True) if is_control else Source("P")
    audio = [Source("A"), Source("A,P,T", is_control)] * ("A" in context)
    if is_control and not evidence.text.has_words.any():
        networks = []
    return [shape, [Source("T")], [alone, Source("P,T", is_control)], audio, networks]


def members(summaries: Summaries, context: str, seed: int) -> list[Member]:
    """The shallow models that `context` adds to those of the contexts within it."""
    evidence, text = summaries.evidence, summaries.evidence.text
    if context == "A":
        return [Member(Source("A"), ridge, [layer]) for layer in summaries.audio()]
    shape = summaries.shape(evidence.offsets)
    real = [shape, summaries.prosody()]
    donors = evidence.donors(context, summaries.training_rows, seed)
    if not context:
        pair = {False: real, True: [shape, summaries.prosody(donors)]}
        return [
            *(Member(Source("N"), model, [shape]) for model in (ridge, stepwise)),
            *(Member(Source("P", c), model, pair[c]) for c in pair for model in (ridge, stepwise)),
        ]
    assert text is not None
    length, words = summaries.shape(text.offsets), summaries.words(text)
    meaning = summaries.states(text.states, text.offsets) if text.states else words
    control = [length, summaries.prosody(donors, hidden=~text.has_words)] if text.has_words.any() else []
    pair = {False: real, True: control}
    if context == "A,T":
        layers = summaries.audio()
        return [Member(Source("A,P,T", c), ridge, [*pair[c], meaning, layers[len(layers) // 2]]) for c in pair]
    return [
        *(Member(Source("T"), ridge, [length, block]) for block in dict.fromkeys([words, meaning])),
        Member(Source("T"), stepwise, [length, words]),
        *(Member(Source("P,T", c), ridge, [*pair[c], meaning]) for c in pair if pair[c]),
        *(Member(Source("P,T", c), stepwise, [*pair[c], words]) for c in pair if pair[c]),
        *(Member(Source("P of the same words", True), model, control) for model in (ridge, stepwise) if control),
    ]
