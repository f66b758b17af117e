"""How H(Y) divides among the channels: regions that tile it, and each channel's reach across them.

An area cannot be negative. Each entropy is an upper bound, and knowing more never raises the true one, so an arm
that scored worse than one it contains is given that one's score. The regions then always add up to H(Y).
"""

from collections.abc import Mapping
from typing import NamedTuple

_AUDIO_ARMS = ("Y|A,P,T", "Y|A,T", "Y|A")


class Stretch(NamedTuple):
    """A part of the line from 0 to H(Y). `kind` says how it is drawn."""

    name: str
    kind: str
    start: float
    size: float


class Areas(NamedTuple):
    """`regions` has the size of each name and kind, in order. `raised` has the arms that were given a better score,
    and by how much. `overlap_known` is false where prosody and text were each scored, but never together."""

    total: float
    regions: dict[tuple[str, str], float]
    channels: list[Stretch]
    raised: dict[str, float]
    overlap_known: bool


def divide(entropy: Mapping[str, float]) -> Areas | None:
    """None where there is nothing to divide: no H(Y), or no arm to hold against it."""
    if entropy.get("Y", 0) <= 0 or len(entropy) < 2:
        return None
    total = entropy["Y"]
    raised: dict[str, float] = {}

    def told(arm: str, at_least: float = 0.0) -> float:
        """What the arm tells; `at_least` if it was not estimated, or scored below that."""
        found = min(total - entropy[arm], total) if arm in entropy else at_least
        if found < at_least:
            raised[arm] = at_least - found
        return max(found, at_least)

    length, text = told("Y|N"), told("Y|T")
    prosody = told("Y|P", length)
    has_prosody, has_text, has_both = (arm in entropy for arm in ("Y|P", "Y|T", "Y|P,T"))
    prosody_start = 0.0
    if has_prosody and has_text and has_both:
        both = told("Y|P,T", max(prosody, text))
        sizes = _two_channels(length, prosody, text, both)
        prosody_start = min(text, both - prosody)
    elif has_text and not has_prosody:
        sizes = [("text", "text", text)]
        if has_both:
            sizes.append(("prosody beyond text", "prosody", told("Y|P,T", text) - text))
    else:
        sizes = [("length", "length", length)] if "Y|N" in entropy else []
        if has_prosody:
            sizes.append(("prosody beyond length" if sizes else "prosody", "prosody", prosody - length))
        if has_both:
            beyond = ("text beyond prosody", "text") if has_prosody else ("prosody and text", "shared")
            sizes.append((*beyond, told("Y|P,T", prosody) - prosody))
    if audio_arm := next((arm for arm in _AUDIO_ARMS if arm in entropy), None):
        known = sum(size for _, _, size in sizes)
        sizes.append(("added by audio" if sizes else "audio", "audio", told(audio_arm, known) - known))
    regions: dict[tuple[str, str], float] = {}
    for name, kind, size in [*sizes, ("unexplained", "rest", total - sum(size for _, _, size in sizes))]:
        regions[name, kind] = regions.get((name, kind), 0) + max(size, 0.0)
    channels = {
        "Y|T": Stretch("Y;T", "text", 0.0, text),
        "Y|N": Stretch("Y;N", "length", prosody_start, length),
        "Y|P": Stretch("Y;P|N" if "Y|N" in entropy else "Y;P", "prosody", prosody_start + length, prosody - length),
        "Y|A": Stretch("Y;A", "audio", 0.0, told("Y|A")),
    }
    reaches = [stretch for arm, stretch in channels.items() if arm in entropy]
    return Areas(total, regions, reaches, raised, has_both or not (has_prosody and has_text))


def _two_channels(length: float, prosody: float, text: float, both: float) -> list[tuple[str, str, float]]:
    shared = prosody + text - both
    if shared < 0:
        # Redundancy and synergy cannot be told apart, so this shows their balance.
        return [
            ("text alone", "text", text),
            *_prosody_with("prosody alone", "prosody", prosody, length),
            ("only together (synergy)", "synergy", -shared),
        ]
    return [
        ("text only", "text", both - prosody),
        *_prosody_with("shared by both", "shared", shared, length),
        *_prosody_with("prosody only", "prosody", both - text, length - shared),
    ]


def _prosody_with(name: str, kind: str, size: float, length: float) -> list[tuple[str, str, float]]:
    """A stretch of I(Y;P), whose first `length` is told by the number of words and is no credit to prosody."""
    length = min(max(length, 0.0), size)
    rest = (name, kind, size - length)
    return [("length", "length", length), rest] if length > 0 else [rest]
