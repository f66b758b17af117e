"""An estimate as text for a terminal."""

from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Table

from prosodykit.estimation import Part, Quantity, Result

_MEANINGS = {
    "Y;N": "length alone",
    "Y;P": "prosody, with its length",
    "Y;P|N": "prosody beyond length",
    "Y;T": "text",
    "Y;P|T": "prosody beyond text",
    "Y;A-Y;T": "  as audio approximates it",
    "Y;T|P": "text beyond prosody",
    "Y;P;T": "shared (+) or synergy (-)",
    "Y;A": "audio",
    "Y;A|T": "audio beyond text",
    "Y;A|P,T": "audio beyond both",
}
_HEADLINES = ("Y;P|N", "Y;P|T")


def print_estimate(result: Result) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    # A narrow terminal may wrap a row, but must never cut a number short.
    console.width = max(console.width, 110)
    letter = "S" if result.is_tree else "Y"
    heading = f"{letter} = {result.target}" + (f", P = {', '.join(result.features)}" if result.features else "")
    shape = "the utterance's length" + " and the word's position" * (result.item == "word")
    console.print(f"{heading}, T = the words, N = {shape}; {result.unit} per {result.item}", soft_wrap=True)
    table = _table("", "", result.unit, "95% interval", f"of H({letter})", "p", "Wilcoxon p", left=2)
    if total := result.entropy_intervals.get("Y"):
        table.add_row(f"H({letter})", "all there is to know", *_cells(total)[:3])
    for key, meaning in _MEANINGS.items():
        if key in result.information:
            table.add_row(_name(key, letter), meaning, *_cells(result.information[key]))
    console.print(table)
    arms = _table("Held out", *(f"H({arm.replace('Y', letter)})" for arm in result.entropy))
    arms.add_row(result.unit, *(f"{value:.3f}" for value in result.entropy.values()))
    if result.accuracy:
        cells = (f"{result.accuracy[arm]:.1%}" if arm in result.accuracy else "" for arm in result.entropy)
        arms.add_row("steps right" if result.is_tree else "accuracy", *cells)
    console.print(arms)
    for title, parts in ((result.settings.get("by"), result.by), ("Feature alone", result.each_feature)):
        if parts:
            console.print(_parts_table(str(title), parts, letter))
    for line in _remarks(result, letter):
        console.print(line, soft_wrap=True)
    console.print(f"\n{result.summary}", soft_wrap=True)


def _name(key: str, letter: str) -> str:
    return "-".join(f"I({part.replace('Y', letter)})" for part in key.split("-"))


def _table(*headers: str, left: int = 1) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        table.add_column(header, justify="left" if index < left else "right", overflow="fold")
    return table


def _cells(found: Quantity) -> list[str]:
    share = "" if found.share is None else f"{found.share:.1%}"
    tests = ["" if p is None else "<0.0001" if p < 1e-4 else f"{p:.4f}" for p in (found.p, found.wilcoxon_p)]
    return [f"{found.value:.3f}", f"{found.low:.3f} to {found.high:.3f}", share, *tests]


def _parts_table(title: str, parts: dict[str, Part], letter: str) -> Table:
    keys = [key for key in _HEADLINES if key in next(iter(parts.values())).information]
    headers = (header for key in keys for header in (_name(key, letter), "95% interval", f"of H({letter})"))
    table = _table(title, "items", f"H({letter})", *headers)
    for name, part in parts.items():
        cells = (cell for key in keys for cell in _cells(part.information[key])[:3])
        table.add_row(name, f"{part.items:,}", f"{part.entropy['Y']:.3f}", *cells)
    return table


def _remarks(result: Result, letter: str) -> Iterator[str]:
    if result.overlap:
        value, interval = _cells(result.overlap)[:2]
        yield f"Overlap (each feature's own I({letter};P|N), summed, less the joint one): {value} ({interval})."
    if result.plug_in_entropy is not None:
        yield f"Plug-in H(Y): {result.plug_in_entropy:.3f} {result.unit}, over {len(result.classes)} classes."
    yield from filter(None, (result.folds, result.normalisation))
    yield from (f"Left out: {count:,} {what}." for what, count in result.left_out.items())
    yield from result.notes
