"""ELAN `.eaf` files. A dependent tier's annotations lie inside their parents', and need have no times of their own."""

import html
import re
from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import pairwise
from math import isnan, nan
from pathlib import Path, PurePosixPath
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from prosodykit.corpus.formats.decoding import read_bytes
from prosodykit.corpus.formats.tiered.word_tiers import word_tier_owner
from prosodykit.corpus.token_tracks import Parent, Tier, grouped, spoken_order
from prosodykit.errors import ProsodyError

_MEDIA_URL = re.compile(rb'MEDIA_URL="([^"]*)"')
_MOST_LEVELS = 50
_Span = tuple[float, float]
_ById = dict[str, "_Annotation"]


@dataclass(slots=True, eq=False)
class _Annotation:
    """`bounds_s` is the nearest measured span that holds it. If it shares that, its own times are an even part."""

    tier: str
    text: str
    bounds_s: _Span = (nan, nan)
    span_s: _Span = (nan, nan)
    parent: "_Annotation | None" = None
    # The texts of the annotations that stand for the whole of it, such as a transcription under a sentence's number.
    twins: list[str] = field(default_factory=list)


def linked_media(path: str) -> list[str]:
    """The media files that an .eaf links, with `/` between folders. Only its header is looked at."""
    header = read_bytes(path).partition(b"</HEADER>")[0]
    return [_media_path(html.unescape(url.decode(errors="replace"))) for url in _MEDIA_URL.findall(header)]


def _media_path(url: str) -> str:
    return unquote(url).replace("\\", "/")


def read_elan(path: str, audio: str | None = None) -> list[Tier]:
    data = read_bytes(path)
    # ELAN declares no entities, and nested ones can expand a small file to gigabytes.
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise ProsodyError(f"{path} declares XML entities, which are not read. Save it again from ELAN.")
    try:
        root = ElementTree.fromstring(data)
        origin_ms = _origin_ms(path, root.findall("HEADER/MEDIA_DESCRIPTOR"), audio) if audio else 0
        slots_s = {
            slot.attrib["TIME_SLOT_ID"]: (float(slot.get("TIME_VALUE", nan)) + origin_ms) / 1000
            for slot in root.iterfind("TIME_ORDER/TIME_SLOT")
        }
        return _tiers({tier.attrib["TIER_ID"]: tier for tier in root.iterfind("TIER")}, slots_s)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ProsodyError(f"{path} is not a readable ELAN file ({cause}). Save it again from ELAN.") from error


def _origin_ms(path: str, media: list[Element], audio: str) -> float:
    """Where ELAN's clock starts in the audio. It is not 0 for a file that was synchronised with a video."""
    own = PurePosixPath(Path(audio).name.lower())
    linked = [(PurePosixPath(_media_path(one.get("MEDIA_URL", "")).lower()), one) for one in media]
    # Audio that was renamed is still the file's audio.
    likeliest = (
        [one for url, one in linked if url.name == own.name]
        or [one for url, one in linked if url.stem == own.stem and one.get("MIME_TYPE", "").startswith("audio")]
        or [one for url, one in linked if url.stem == own.stem]
        or [one for url, one in linked if url.suffix == own.suffix]
        or [one for one in media if one.get("MIME_TYPE", "").startswith("audio")]
        or media
    )
    origins_ms = {float(one.get("TIME_ORIGIN", 0)) for one in likeliest}
    if len(origins_ms) > 1:
        raise ProsodyError(
            f"{path} links media with different offsets, and {audio} could be any of them. "
            "Give the audio the name that the file links, or link it again in ELAN."
        )
    return origins_ms.pop() if origins_ms else 0


def _tiers(elements: dict[str, Element], slots_s: dict[str, float]) -> list[Tier]:
    by_id: _ById = {}
    by_tier: dict[str, list[_Annotation]] = {}
    lineages = {name: _lineage(name, elements) for name in elements}
    for name in sorted(elements, key=lambda name: len(lineages[name])):
        own = _aligned(name, elements[name].findall("ANNOTATION/ALIGNABLE_ANNOTATION"), slots_s, by_id)
        _adopt(own, by_tier.get(elements[name].get("PARENT_REF", ""), []))
        by_tier[name] = own + _referring(name, elements[name].findall("ANNOTATION/REF_ANNOTATION"), by_id)
    return [_tier([elements[one] for one in lineages[name]], by_tier[name]) for name in elements]


def _lineage(name: str, elements: dict[str, Element]) -> list[str]:
    names = [name]
    while (parent := elements[names[-1]].get("PARENT_REF")) in elements:
        if len(names) > _MOST_LEVELS:
            raise ValueError(f"the tier '{name}' depends on itself, or on over {_MOST_LEVELS} others")
        names.append(parent or "")
    return names


def _aligned(tier: str, elements: list[Element], slots_s: dict[str, float], by_id: _ById) -> list[_Annotation]:
    """Annotations with time slots. Those that meet at a slot with no time share the span that holds them."""
    following = {one.attrib["TIME_SLOT_REF1"]: one for one in elements if isnan(slots_s[one.attrib["TIME_SLOT_REF1"]])}
    inner = {one.attrib["TIME_SLOT_REF2"] for one in elements} & following.keys()
    found = []
    for element in elements:
        if element.attrib["TIME_SLOT_REF1"] in inner:
            continue
        chain = [element]
        while (after := following.pop(chain[-1].attrib["TIME_SLOT_REF2"], None)) is not None:
            chain.append(after)
        bounds_s = slots_s[chain[0].attrib["TIME_SLOT_REF1"]], slots_s[chain[-1].attrib["TIME_SLOT_REF2"]]
        found += _parts(tier, chain, bounds_s, bounds_s, by_id)
    return spoken_order(found, lambda one: one.span_s[0])


def _referring(tier: str, elements: list[Element], by_id: _ById) -> list[_Annotation]:
    """Annotations that name their parent, and the one before them in it."""
    families = grouped((element.attrib["ANNOTATION_REF"], element) for element in elements)
    found = []
    for name, family in families.items():
        parent = by_id[name]
        following = {one.get("PREVIOUS_ANNOTATION"): one for one in family}
        chain: list[Element] = []
        while (after := following.pop(chain[-1].get("ANNOTATION_ID") if chain else None, None)) is not None:
            chain.append(after)
        parts = _parts(tier, chain if len(chain) == len(family) else family, parent.bounds_s, parent.span_s, by_id)
        for part in parts:
            part.parent = parent
        if len(parts) == 1 and len(parent.twins) < _MOST_LEVELS:
            parent.twins.append(parts[0].text)
        found += parts
    return spoken_order(found, lambda one: one.span_s[0])


def _parts(tier: str, chain: list[Element], bounds_s: _Span, span_s: _Span, by_id: _ById) -> list[_Annotation]:
    step_s = (span_s[1] - span_s[0]) / len(chain)
    edges_s = [span_s[0], *(span_s[0] + step * step_s for step in range(1, len(chain))), span_s[1]]
    parts = []
    for element, own_s in zip(chain, pairwise(edges_s), strict=True):
        parts.append(_Annotation(tier, element.findtext("ANNOTATION_VALUE") or "", bounds_s, own_s))
        by_id[element.attrib["ANNOTATION_ID"]] = parts[-1]
    return parts


def _adopt(children: list[_Annotation], parents: list[_Annotation]) -> None:
    """An annotation with time slots belongs to the parent that holds its middle."""
    parents = [parent for parent in parents if not isnan(parent.span_s[0])]
    if not parents:
        return
    starts_s = [parent.span_s[0] for parent in parents]
    for child in children:
        middle_s = sum(child.span_s) / 2
        parent = parents[bisect_right(starts_s, middle_s) - 1]
        child.parent = parent if parent.span_s[0] <= middle_s <= parent.span_s[1] else None


def _tier(lineage: list[Element], annotations: list[_Annotation]) -> Tier:
    """`lineage` is the tier, then those that it depends on."""
    times_s = np.array([one.span_s for one in annotations], dtype=np.float64).reshape(-1, 2)
    phrases = [_phrase(one) for one in annotations]
    parents = {
        one: Parent(f"#{number}", (one.text, *one.twins)) for number, one in enumerate(dict.fromkeys(phrases)) if one
    }
    shared = [one.span_s != one.bounds_s for one in annotations]
    # A tier that people aligned word by word keeps its times, though they left a few out.
    if lineage[0].find("ANNOTATION/ALIGNABLE_ANNOTATION") is not None and 2 * sum(shared) < len(shared):
        times_s[np.array(shared)], shared = nan, []
    return Tier(
        lineage[0].attrib["TIER_ID"],
        times_s[:, 0],
        times_s[:, 1],
        [one.text for one in annotations],
        participant=next(filter(None, (one.get("PARTICIPANT", "").strip() for one in lineage)), None),
        root=lineage[-1].attrib["TIER_ID"],
        parents=[parents[one] if one else None for one in phrases] if parents else None,
        bounds_s=[one.bounds_s for one in annotations] if any(shared) else None,
    )


def _phrase(annotation: _Annotation) -> _Annotation | None:
    """The nearest annotation above it that is not a word."""
    above = annotation.parent
    while above and word_tier_owner(above.tier) is not None:
        above = above.parent
    return above
