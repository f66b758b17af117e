"""The information that the generator plants, in bits.

S is the tree without words or punctuation, N the number of words and T the words. Entropies given N or T are exact sums
over the grammar. Given prosody they are Monte Carlo means of the exact posterior's entropy.
"""

from collections.abc import Callable, Hashable, Sequence
from math import lcm
from typing import Any

import numpy as np

from prosodykit.corpus.syllables import count_syllables
from prosodykit.example.grammar import WORDS, Structure, structures
from prosodykit.example.utterances import DURATIONS, MAX_FRAMES, MAX_SYLLABLES, MOODS, PAUSES, QUESTION_CHANCE, draw

# A channel gives the distribution of one value for each word it observes: [words, values].
Channel = Callable[[Structure], np.ndarray]

_DRAWS_PER_TREE = 200


def true_information() -> dict[str, Any]:
    """The truth for the generator, whatever the seed. The keys are those of an estimate, with S for Y."""
    by_length, by_tags = _groups(lambda each: len(each.tags)), _groups(lambda each: each.tags)
    entropy, given_length, given_text = map(_conditional_entropy, ([structures()], by_length, by_tags))
    duration, per_syllable = _duration_channel(per_syllable=False), _duration_channel(per_syllable=True)
    observed: dict[str, list[Channel]] = {
        "pause": [_pause_channel],
        "duration": [duration],
        "duration_per_syllable": [per_syllable],
        "pause,duration": [_pause_channel, duration],
    }
    features = {}
    for name, channels in observed.items():
        left, error = _entropy_given_prosody(by_length, channels)
        features[name] = {"S;P": entropy - left, "S;P|N": given_length - left, "standard_error": error}
    # Words tell of the tree only through their tags, and a pause does not depend on the word before it.
    left, error = _entropy_given_prosody(by_tags, [_pause_channel])
    features["pause"]["S;P|T"] = given_text - left
    features["pause"]["standard_error"] = max(features["pause"]["standard_error"], error)
    return {
        "synthetic": True,
        "unit": "bits",
        "trees": len(structures()),
        "entropy": {"S": entropy, "S|N": given_length, "S|T": given_text},
        "information": {"S;N": entropy - given_length, "S;T": entropy - given_text},
        "features": features,
        # Both labels are drawn apart from the words.
        "labels": {
            "question": {"Y": float(_entropy(np.array([QUESTION_CHANCE, 1 - QUESTION_CHANCE]))), "Y;T": 0.0},
            "mood": {"Y": float(_entropy(np.ones(len(MOODS)))), "Y;T": 0.0},
        },
    }


def _pause_channel(structure: Structure) -> np.ndarray:
    """The pause after the last word is masked."""
    return PAUSES[list(structure.breaks[:-1])]


def _duration_channel(*, per_syllable: bool) -> Channel:
    # Duration per syllable is a whole number in units of this fraction of a frame.
    scale = lcm(*range(1, MAX_SYLLABLES + 1)) if per_syllable else 1
    by_tag = {tag: np.zeros((len(PAUSES), MAX_FRAMES * scale)) for tag in WORDS}
    for tag, words in WORDS.items():
        for syllables in map(count_syllables, words):
            values = np.arange(MAX_FRAMES) * (scale // syllables if per_syllable else 1)
            by_tag[tag][:, values] += DURATIONS[syllables - 1] / len(words)
    possible = np.any([table.any(axis=0) for table in by_tag.values()], axis=0)
    return lambda each: np.array(
        [by_tag[tag][level, possible] for tag, level in zip(each.tags, each.breaks, strict=True)]
    )


def _groups(key: Callable[[Structure], Hashable]) -> list[list[Structure]]:
    groups: dict[Hashable, list[Structure]] = {}
    for structure in structures():
        groups.setdefault(key(structure), []).append(structure)
    return list(groups.values())


def _entropy(weights: np.ndarray) -> np.ndarray:
    """Along the first axis, after normalising."""
    shares = weights / weights.sum(axis=0)
    return -(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=0)


def _prior(group: list[Structure]) -> np.ndarray:
    return np.array([structure.probability for structure in group])


def _conditional_entropy(groups: list[list[Structure]]) -> float:
    return float(sum(prior.sum() * _entropy(prior) for prior in map(_prior, groups)))


def _entropy_given_prosody(groups: list[list[Structure]], channels: Sequence[Channel]) -> tuple[float, float]:
    """H(S | group, P) and its standard error. Each tree is a stratum, and the seed is fixed."""
    rng = np.random.default_rng(0)
    mean = variance = 0.0
    for group in (group for group in groups if len(group) > 1):
        prior = _prior(group)
        # [candidate tree, true tree, draw]
        joint = np.tile(prior[:, None, None], (1, len(group), _DRAWS_PER_TREE))
        for channel in channels:
            tables = np.array([channel(structure) for structure in group])
            for table in tables.swapaxes(0, 1):
                joint *= table[:, draw(table[:, None], rng.random((len(group), _DRAWS_PER_TREE)))]
        entropies = _entropy(joint)
        mean += prior @ entropies.mean(axis=1)
        variance += prior**2 @ entropies.var(axis=1, ddof=1) / _DRAWS_PER_TREE
    return float(mean), float(np.sqrt(variance))
