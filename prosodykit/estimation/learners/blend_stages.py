"""For a label: the stages in which each arm takes in its channels, and the shallow models that each stage offers."""

from typing import NamedTuple

from prosodykit.estimation.evidence.arms import Evidence
from prosodykit.estimation.learners.linear import Fit, ridge, stepwise
from prosodykit.estimation.learners.predictors import Block, Summaries, products

# The contexts that can have a fine-tuned model, and the names that those go by.
TUNED_FOLDERS = {"T": "text", "A": "audio", "A,T": "audio+text"}


class Source(NamedTuple):
    """A family of models: the channels it reads, and whether its prosody is a control."""

    channels: str
    is_control: bool = False


GIVEN = Source("G")


class Member(NamedTuple):
    source: Source
    model: Fit
    blocks: list[Block]


def network(context: str, is_control: bool) -> Source:
    return Source(f"network {context}", is_control)


def tuned(context: str) -> Source:
    return Source(f"tuned {context}")


SOUNDLESS = {Source("N"), Source("T"), tuned("T")}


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
    if is_control and not evidence.text.matches_rows:
        networks = []
    return [shape, [Source("T")], [alone, Source("P,T", is_control)], audio, networks]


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
        return {f"A ridge {i}": Member(Source("A"), ridge, [layer]) for i, layer in enumerate(summaries.audio(), 1)}
    text = text if "T" in context else None
    shape, prosody = summaries.shape(evidence.offsets), evidence.pair(context, summaries.training_rows, seed)
    pair = {c: [shape, summaries.prosody(prosody[c], c)] for c in prosody if not (c and text and not text.matches_rows)}

    def alone(name: str, source: Source) -> dict[str, Member]:
        blocks = pair[source.is_control]
        details = summaries.details(prosody[source.is_control], source.is_control, None)
        planned = {
            f"{name} ridge 1": Member(source, ridge, blocks),
            f"{name} stepwise 1": Member(source, stepwise, blocks + details),
        }
        # A cue may differ, or be reversed, from one value of a covariate to another.
        if given and (by_value := products(given[0], blocks[-1])):
            planned[f"{name} ridge 2"] = Member(source, ridge, blocks + by_value)
        return planned

    if text is None:
        return {
            "N ridge 1": Member(Source("N"), ridge, [shape]),
            "N stepwise 1": Member(Source("N"), stepwise, [shape]),
            **alone("P", Source("P")),
            **alone("P control", Source("P", True)),
        }
    length, spelling, words = summaries.shape(text.offsets), summaries.spelling(text), summaries.words(text)
    states = [summaries.states(each, text.offsets) for each in text.states]
    meaning = states[0] if states else words
    if context == "A,T":
        layers = summaries.audio()
        return {
            name: Member(Source("A,P,T", c), ridge, [*pair.get(c, []), meaning, layers[len(layers) // 2]])
            for c, name in ((False, "A,P,T ridge 1"), (True, "A,P,T control ridge 1"))
        }
    planned = {
        f"T ridge {i}": Member(Source("T"), ridge, [length, spelling, block])
        for i, block in enumerate([words, *states], 1)
    }
    if len(states) > 1 and summaries.labels.rows is None:
        planned["T whole ridge 1"] = Member(Source("T"), ridge, [summaries.whole(text.states[-1])])
    planned["T stepwise 1"] = Member(Source("T"), stepwise, [length, spelling, words])
    for is_control, blocks in pair.items():
        source, name = Source("P,T", is_control), "P,T control" if is_control else "P,T"
        details = summaries.details(prosody[is_control], is_control, text)
        planned[f"{name} ridge 1"] = Member(source, ridge, [*blocks, spelling, meaning])
        planned[f"{name} stepwise 1"] = Member(source, stepwise, [*blocks, spelling, words, *details])
    if True in pair:
        planned |= alone("P of the same words control", Source("P of the same words", True))
    return planned
