"""For a label: the stages in which each arm takes in its channels, and the shallow models that each stage offers."""

from typing import NamedTuple

from prosodykit.estimation.evidence.arms import Evidence
from prosodykit.estimation.learners.linear import Fit, ridge, stepwise
from prosodykit.estimation.learners.predictors import Block, Summaries, products


class Family(NamedTuple):
    """A family of models: the channels it reads, and whether its prosody is a control."""

    channels: str
    is_control: bool = False


GIVEN = Family("G")


class Member(NamedTuple):
    family: Family
    model: Fit
    blocks: list[Block]


def network(context: str, is_control: bool) -> Family:
    return Family(f"network {context}", is_control)


def tuned(context: str) -> Family:
    return Family(f"tuned {context}")


SOUNDLESS = {Family("N"), Family("T"), tuned("T")}


def route(evidence: Evidence, context: str, is_control: bool) -> list[list[Family]]:
    """An arm's stages, each with the families that it adds. A family that was not fitted is passed over."""
    networks = [network(c, is_control) for c in evidence.contexts if set(c) <= set(context)]
    if context == "A" and evidence.audio_words is None:
        return [[Family("A")]]
    if "T" not in context:
        return [[Family("N")], [Family("A")] if context else [], [Family("P", is_control)], networks]
    assert evidence.text is not None
    # Acoustic segments are not words: the text arm must not learn how many there are.
    shape = [Family("N")] if evidence.text.matches_rows else []
    alone = Family("P of the same words", True) if is_control else Family("P")
    audio = [Family("A"), Family("A,P,T", is_control)] if "A" in context else []
    if is_control and not evidence.text.matches_rows:
        networks = []
    return [shape, [Family("T")], [alone, Family("P,T", is_control)], audio, networks]


def members(summaries: Summaries, context: str, seed: int) -> dict[str, Member]:
    """The shallow models that `context` adds to those of the contexts within it. Each also reads the covariates.

    Saved models know them by these names, so a name must keep its model and its blocks, in their order.
    """
    given = summaries.given()
    planned = _planned(summaries, context, seed, given)
    if given and not context:
        planned |= {"G ridge 1": Member(GIVEN, ridge, []), "G stepwise 1": Member(GIVEN, stepwise, [])}
    return {name: member._replace(blocks=[*member.blocks, *given]) for name, member in planned.items()}


def _planned(summaries: Summaries, context: str, seed: int, given: list[Block]) -> dict[str, Member]:
    evidence, text = summaries.evidence, summaries.evidence.text
    if context == "A":
        return {f"A ridge {i}": Member(Family("A"), ridge, [layer]) for i, layer in enumerate(summaries.audio(), 1)}
    text = text if "T" in context else None
    shape, prosody = summaries.shape(evidence.offsets), evidence.pair(context, summaries.training_rows, seed)
    pair = {c: [shape, summaries.prosody(prosody[c], c)] for c in prosody if not (c and text and not text.matches_rows)}

    def alone(name: str, family: Family) -> dict[str, Member]:
        blocks = pair[family.is_control]
        details = summaries.details(prosody[family.is_control], family.is_control, None)
        planned = {
            f"{name} ridge 1": Member(family, ridge, blocks),
            f"{name} stepwise 1": Member(family, stepwise, blocks + details),
        }
        # A cue may differ, or be reversed, from one value of a covariate to another.
        if given and (by_value := products(given[0], blocks[-1])):
            planned[f"{name} ridge 2"] = Member(family, ridge, blocks + by_value)
        return planned

    if text is None:
        return {
            "N ridge 1": Member(Family("N"), ridge, [shape]),
            "N stepwise 1": Member(Family("N"), stepwise, [shape]),
            **alone("P", Family("P")),
            **alone("P control", Family("P", True)),
        }
    length, spelling, words = summaries.shape(text.offsets), summaries.spelling(text), summaries.words(text)
    states = [summaries.states(each, text.offsets) for each in text.states]
    meaning = states[0] if states else words
    if context == "A,T":
        layers = summaries.audio()
        return {
            name: Member(Family("A,P,T", c), ridge, [*pair.get(c, []), meaning, layers[len(layers) // 2]])
            for c, name in ((False, "A,P,T ridge 1"), (True, "A,P,T control ridge 1"))
        }
    planned = {
        f"T ridge {i}": Member(Family("T"), ridge, [length, spelling, block])
        for i, block in enumerate([words, *states], 1)
    }
    if len(states) > 1 and summaries.labels.rows is None:
        planned["T whole ridge 1"] = Member(Family("T"), ridge, [summaries.whole(text.states[-1])])
    planned["T stepwise 1"] = Member(Family("T"), stepwise, [length, spelling, words])
    for is_control, blocks in pair.items():
        family, name = Family("P,T", is_control), "P,T control" if is_control else "P,T"
        details = summaries.details(prosody[is_control], is_control, text)
        planned[f"{name} ridge 1"] = Member(family, ridge, [*blocks, spelling, meaning])
        planned[f"{name} stepwise 1"] = Member(family, stepwise, [*blocks, spelling, words, *details])
    if True in pair:
        planned |= alone("P of the same words control", Family("P of the same words", True))
    return planned
