"""ELAN `.eaf` files, read by pympi."""

from collections import Counter
from math import nan
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np

from prosodykit.corpus.formats.text import read_bytes
from prosodykit.corpus.tracks import Tier, spoken_order
from prosodykit.errors import ProsodyError

_Span = tuple[float, float]


def read_elan(path: str, audio: str | None = None) -> tuple[list[Tier], dict[str, str]]:
    """The tiers, and the participant of each tier that names one. An edge that was never aligned is NaN."""
    from pympi.Elan import Eaf

    # ELAN declares no entities, and nested ones can expand a small file to gigabytes.
    if b"<!ENTITY" in read_bytes(path).replace(b"\0", b""):
        raise ProsodyError(f"{path} declares XML entities, which are not read. Save it again from ELAN.")
    try:
        eaf = Eaf(path, suppress_version_warning=True)
        children = {
            name: Counter(parent for parent, *_ in references.values())
            for name, (_, references, *_) in eaf.tiers.items()
        }
        origin_ms = _origin_ms(eaf.media_descriptors, audio)
        tiers = [_tier(eaf, name, children, origin_ms / 1000) for name in eaf.tiers]
    except Exception as error:  # pympi raises plain Exception
        raise ProsodyError(f"{path} is not a readable ELAN file ({error}). Save it again from ELAN.") from error
    participants = {name: tier[2].get("PARTICIPANT", "").strip() for name, tier in eaf.tiers.items()}
    return tiers, {name: participant for name, participant in participants.items() if participant}


def _origin_ms(media: list[dict[str, str]], audio: str | None) -> int:
    """Where ELAN's clock starts in the audio. It is not 0 for a file that was synchronised with a video."""
    if audio is None:
        return 0
    linked = {PurePosixPath(unquote(one.get("MEDIA_URL", "")).lower()): one for one in media}
    own = PurePosixPath(Path(audio).name.lower())
    same = [url for url in linked if url.name == own.name] or [url for url in linked if url.stem == own.stem]
    return int(linked[same[0]].get("TIME_ORIGIN", 0)) if same else 0


def _tier(eaf: Any, name: str, children: dict[str, Counter[str]], origin_s: float) -> Tier:
    aligned, references = eaf.tiers[name][:2]
    labels = [item[2] for item in aligned.values()] + [item[1] for item in references.values()]
    spans = [_span(eaf, annotation, children) for annotation in (*aligned, *references)]
    order = spoken_order(list(range(len(spans))), [start_s for start_s, _ in spans])
    times_s = np.array(spans, dtype=np.float64).reshape(-1, 2)[order] + origin_s
    return Tier(name, times_s[:, 0], times_s[:, 1], [labels[index] for index in order])


def _span(eaf: Any, annotation: str, children: dict[str, Counter[str]]) -> _Span:
    name = eaf.annotations[annotation]
    aligned, references = eaf.tiers[name][:2]
    if annotation in aligned:
        start_ms, end_ms = (eaf.timeslots[slot] for slot in aligned[annotation][:2])
        return (nan if start_ms is None else start_ms / 1000, nan if end_ms is None else end_ms / 1000)
    parent = references[annotation][0]
    # ELAN draws the parts of a symbolic subdivision evenly spaced, but nobody measured those times.
    return _span(eaf, parent, children) if children[name][parent] == 1 else (nan, nan)


def linked_media(path: str) -> list[str]:
    """The media files that an .eaf links, with `/` between folders. Only its header is read, and a fault gives none."""
    import re

    found = re.findall(rb'MEDIA_URL="([^"]*)"', read_bytes(path).partition(b"</HEADER>")[0])
    return [unquote(url.decode(errors="replace")) for url in found]
