"""One recording's audio: each channel is analysed at most once, and speakers are matched to channels by loudness."""

import numpy as np

from prosodykit import features
from prosodykit.corpus.audio import Audio
from prosodykit.corpus.words import Word

# A speaker's own microphone must gain this much more than any other when they speak.
_CHANNEL_MARGIN_DB = 3.0
_FLOOR_POWER = 1.0  # 0 dB, so that digital silence has a level
# Aligners clip words a little, so the edges of a gap do not count.
_EDGE_S = 0.03
_SHORTEST_WORD_S = 0.13
_SHORTEST_VOWEL_S = 0.04
_LONGEST_CLIPPING_S = 0.15
# Levels are relative to the louder of the words around the gap.
_FAINTEST_PEAK_DB = -20.0
_FAINTEST_FILL_DB = -7.0
_VOICED, _MEAN, _PEAK = (features.POOLED[name].start for name in ("voiced_fraction", "energy_mean_db", "energy_max_db"))


def word_times(words: list[Word]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([word.start_s for word in words]), np.array([word.end_s for word in words])


class Sound:
    def __init__(self, audio: Audio, pitch: str) -> None:
        self.audio = audio
        self._pitch = pitch
        self._frames: dict[int | None, features.Frames] = {}

    def frames(self, channel: int | None) -> features.Frames:
        if channel not in self._frames:
            self._frames[channel] = features.analyse(
                self.audio.blocks(channel), self.audio.sample_rate, pitch=self._pitch
            )
        return self._frames[channel]

    def holds_speech(self, channel: int | None, gaps: list[tuple[Word, Word]]) -> list[bool]:
        """Which gaps between words hold speech that the alignment lacks."""
        frames = self.frames(channel)
        return [
            after.start_s - before.end_s >= _SHORTEST_WORD_S and _holds_word(frames, before, after)
            for before, after in gaps
        ]

    def match_channel(self, words: list[Word]) -> int | None:
        """The channel that is loud when these words are said and quiet otherwise, or None if none stands out.

        Each channel is compared with itself, so unequal gains do not matter.
        """
        starts_s, ends_s = word_times(words)
        timed = ends_s > starts_s
        starts_s, ends_s = starts_s[timed], ends_s[timed]
        between = (np.append(0.0, ends_s), np.append(starts_s, self.audio.duration_s))
        gains_db = np.array(
            [
                self._level_db(one, starts_s, ends_s) - self._level_db(one, *between)
                for one in range(self.audio.channels)
            ]
        )
        second, best = np.sort(gains_db)[-2:]
        return int(gains_db.argmax()) if best - second >= _CHANNEL_MARGIN_DB else None

    def _level_db(self, channel: int, starts_s: np.ndarray, ends_s: np.ndarray) -> float:
        starts_s, ends_s = starts_s[ends_s > starts_s], ends_s[ends_s > starts_s]
        if not len(starts_s):
            return 0.0
        levels_db = features.pool_words(self.frames(channel), starts_s, ends_s)[:, _MEAN]
        power = np.nan_to_num(10 ** (levels_db.astype(np.float64) / 10))
        return float(10 * np.log10(np.average(power, weights=ends_s - starts_s) + _FLOOR_POWER))


def _holds_word(frames: features.Frames, before: Word, after: Word) -> bool:
    """Speech in the gap is a word if it outlasts a neighbour's clipped end, fills the gap, or stands alone."""
    start_s, end_s = before.end_s + _EDGE_S, after.start_s - _EDGE_S
    gap, *around = features.pool_words(
        frames, [start_s, before.start_s, after.start_s], [end_s, before.end_s, after.end_s]
    ).tolist()
    voiced_s = gap[_VOICED] * (end_s - start_s)
    loudest_db = float(np.fmax(around[0][_PEAK], around[1][_PEAK]))
    if not (voiced_s >= _SHORTEST_VOWEL_S and gap[_PEAK] > loudest_db + _FAINTEST_PEAK_DB):
        return False
    if voiced_s >= _LONGEST_CLIPPING_S:
        return True
    opening_s, speech_s, closing_s = features.speech_seconds(
        frames, [before.end_s, start_s, end_s], [start_s, end_s, after.start_s]
    ).tolist()
    fills = speech_s > 0.8 * (end_s - start_s) and gap[_PEAK] > loudest_db + _FAINTEST_FILL_DB
    return speech_s > _LONGEST_CLIPPING_S + _EDGE_S or fills or (speech_s > 0 and opening_s == closing_s == 0)
