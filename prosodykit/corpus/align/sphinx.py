"""English forced alignment with pocketsphinx."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from prosodykit.corpus.align.pronounce import pronunciations
from prosodykit.corpus.align.readings import Reading, readings
from prosodykit.errors import ProsodyError

OPTIONS: dict[str, Any] = {}


@cache
def _decoder() -> Any:
    from pocketsphinx import Decoder

    return Decoder(
        **(
            {
                "lm": None,
                "dict": None,
                "loglevel": "FATAL",
                "bestpath": False,
                "fsgusealtpron": False,
                "beam": 1e-100,
                "pbeam": 1e-100,
                "wbeam": 1e-80,
            }
            | OPTIONS
        )
    )


def decode(samples: np.ndarray, tokens: Sequence[list[Reading]]) -> list[Any]:
    decoder = _decoder()
    arcs = []
    states = len(tokens) + 1
    for index, ways in enumerate(tokens):
        for way in ways:
            chain = [index, *range(states, states + len(way) - 1), index + 1]
            states += len(way) - 1
            for word, source, target in zip(way, chain, chain[1:], strict=False):
                for phones in pronunciations(word):
                    name = f"{index % 2}{phones.replace(' ', '_')}"
                    if decoder.lookup_word(name) is None:
                        decoder.add_word(name, phones, False)
                    arcs.append((source, target, 1.0, name))
    decoder.add_fsg("text", decoder.create_fsg("text", 0, len(tokens), arcs))
    decoder.activate_search("text")
    decoder.reinit_feat()
    decoder.start_utt()
    decoder.process_raw((np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes(), full_utt=True)
    decoder.end_utt()
    return list(decoder.seg() or [])


def align(samples: np.ndarray, words: Sequence[str]) -> np.ndarray:
    times = np.full((2, len(words)), np.nan)
    spoken = [(index, ways) for index, word in enumerate(words) if (ways := readings(word))]
    token = -1
    for segment in decode(samples, [ways for _, ways in spoken]):
        if segment.word[0] in "01":
            if int(segment.word[0]) != token % 2:
                token += 1
                times[0, spoken[token][0]] = segment.start_frame / 100
            times[1, spoken[token][0]] = (segment.end_frame + 1) / 100
    if token + 1 < len(spoken):
        raise ProsodyError("the transcript does not fit the audio. Check that the two belong together.")
    return times
