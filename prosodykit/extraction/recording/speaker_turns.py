"""Who speaks when, by a manifest's stretches, in a recording whose words or segments name no one."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from math import inf, isnan

from prosodykit import features
from prosodykit.corpus.text.words import Word
from prosodykit.corpus.token_tracks import Track, by_speaker
from prosodykit.extraction.recording.alignment import Timed
from prosodykit.extraction.recording.channels import channel_to_hear
from prosodykit.extraction.recording.sound import AnalysedAudio
from prosodykit.extraction.recording.words import Spoken

# A word further than this from every stretch is no one's.
_SLACK_S = 1.0

# A track of stretches, and the number of one of them.
_Stretch = tuple[Track, int]


def name_tracks(tracks: list[Track], stretches: Sequence[Track]) -> list[Track]:
    """An alignment's unnamed tracks, parted among the speakers of `stretches` and into their utterances."""
    sides = Counter(track.channel for track in tracks)
    # Several tracks are a diariser's speakers, who stay as they are, unless each is one of the manifest's channels.
    fits = len(tracks) == 1 or sides == Counter({one.channel for one in stretches})
    unusable = ((track.speaker and not track.anonymous) or all(map(isnan, track.starts_s)) for track in tracks)
    if len(stretches) < 2 or not fits or any(unusable):
        return tracks
    named = []
    for track in tracks:
        own = [one for one in stretches if len(tracks) == 1 or one.channel == track.channel]
        found = _stretches_at(list(zip(track.starts_s, track.ends_s, strict=True)), own)
        for part in by_speaker(track, [one[0].speaker if one else None for one in found]):
            part_found = [found[token] for token in part.turns or ()]
            if first := part_found[0]:
                source = first[0]
                part = replace(part, channel=source.channel, anonymous=source.anonymous)
                if part.sentence_ids is None:
                    ids = [(one[0].sentence_ids or [])[one[1]] if one else None for one in part_found]
                    part = replace(part, sentence_ids=ids, sentences=source.sentences, numbered=source.numbered)
            named.append(part if len(tracks) == 1 else replace(part, turns=None))
    return named


def name_timed(timed: Timed, sound: AnalysedAudio) -> Timed:
    """The rows of a recording with no alignment, by its stretches. Segments outside them are left out."""
    ((whole, words),) = timed.spoken
    spoken: Spoken = []
    if timed.how == "segmented":
        for track in sound.recording.stretches:
            frames = sound.frames(channel_to_hear([track], sound))
            spans_s = list(zip(*(edges_s.tolist() for edges_s in features.find_segments(frames)), strict=True))
            found = zip(spans_s, _stretches_at(spans_s, [track], slack_s=0.0), strict=True)
            spoken.append((track, [Word(None, at_s, end_s, token=one[1]) for (at_s, end_s), one in found if one]))
    else:
        spoken = [(track, []) for track in (*sound.recording.stretches, whole)]
        lists = {id(track): own for track, own in spoken}
        spans_s = [(word.start_s, word.end_s) for word in words]
        for word, one in zip(words, _stretches_at(spans_s, sound.recording.stretches), strict=True):
            track, word.token = one or (whole, word.token)
            lists[id(track)].append(word)
    spoken = [(track, own) for track, own in spoken if own]
    return Timed(spoken, timed.how) if spoken else timed


def _stretches_at(
    spans_s: list[tuple[float, float]], tracks: Sequence[Track], slack_s: float = _SLACK_S
) -> list[_Stretch | None]:
    """The stretch that holds the middle of each span, or else the nearest. A span with no times follows the last."""
    every = [(track, number) for track in tracks for number in range(len(track.tokens))]
    every.sort(key=lambda one: one[0].starts_s[one[1]])
    starts_s = [track.starts_s[number] for track, number in every]
    ends_s = [inf if isnan(end_s := track.ends_s[number]) else end_s for track, number in every]
    # Up to each stretch, the one that ends last: a long turn goes on after a short one inside it.
    lasting = list(accumulate(zip(ends_s, range(len(every)), strict=True), max))
    found: list[_Stretch | None] = []
    for start_s, end_s in spans_s:
        if isnan(at_s := start_s if isnan(end_s) else (start_s + end_s) / 2):
            found.append(found[-1] if found else every[0])
            continue
        later = bisect_right(starts_s, at_s)
        near = [*((later - 1, lasting[later - 1][1]) if later else ()), *range(later, len(every))[:1]]
        away_s = {one: max(starts_s[one] - at_s, at_s - ends_s[one], 0.0) for one in near}
        best = min(away_s, key=away_s.__getitem__)
        found.append(every[best] if away_s[best] <= slack_s else None)
    return found
