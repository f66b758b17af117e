"""An estimate's names for its quantities, its tables, and the figures that no table holds."""

from prosodykit.report.layout import Grid, cells
from prosodykit.results.estimate import THE_WORDS, Part, Result

MEANINGS = {
    "Y;N": "length alone",
    "Y;P": "prosody, with its length",
    "Y;P|N": "prosody beyond length",
    "Y;T": "text",
    "Y;P|T": "prosody beyond the text model",
    "Y;A-Y;T": "  as audio approximates it",
    "Y;T|P": "text beyond prosody",
    "Y;P;T": "shared (+) or synergy (-)",
    "Y;A": "audio",
    "Y;A|T": "audio beyond the text model",
    "Y;A|P,T": "audio beyond both",
}


def information_name(result: Result, key: str) -> str:
    """I(S;P|T) for Y;P|T, where the target's letter is S."""
    return "-".join(f"I({part})" for part in key.replace("Y", result.letter).split("-"))


def entropy_name(result: Result, arm: str = "Y") -> str:
    return f"H({arm.replace('Y', result.letter)})"


def headlines(part: Part) -> list[str]:
    """The keys that answer what prosody tells, alone and beyond the text."""
    alone = "Y;P|N" if "Y;P|N" in part.information else "Y;P"
    return [key for key in (alone, "Y;P|T") if key in part.information]


def legend(result: Result) -> str:
    """What the letters stand for, and the unit."""
    arms = "".join(result.entropy)
    letters = {
        "P": ", ".join(result.features) or "prosody",
        "T": result.beyond,
        "A": "the audio",
        "N": "the utterance's length and the word's position" if result.item == "word" else "the utterance's length",
    }
    known = "".join(f", {letter} = {meaning}" for letter, meaning in letters.items() if letter in arms)
    given = f", given {', '.join(result.given)}" if result.given else ""
    return f"{result.letter} = {result.target}{known}; {result.unit} per {result.item}{given}"


def quantities_grid(result: Result) -> Grid:
    total = entropy_name(result)
    rows = [[total, "all there is to know", *cells(result.entropy_intervals["Y"])[:3]]] if "Y" in result.entropy else []
    for key, meaning in MEANINGS.items():
        if found := result.information.get(key):
            # The legend says which text model is meant.
            said = meaning.replace("the text model", THE_WORDS) if result.beyond == THE_WORDS else meaning
            rows.append([information_name(result, key), said, *cells(found)])
    headers = ["", "", result.unit, "95% interval", f"of {total}", "p"]
    # It takes items to be independent, so it can contradict p. Only a paper's recipe shows it unasked.
    if result.settings.get("wilcoxon") or result.fits:
        headers.append("Wilcoxon p")
    return Grid(headers, [row[: len(headers)] for row in rows], left=2)


def arms_grid(result: Result) -> Grid:
    rows = [[result.unit, *(f"{value:.3f}" for value in result.entropy.values())]]
    if result.accuracy:
        shares = (f"{result.accuracy[arm]:.1%}" if arm in result.accuracy else "" for arm in result.entropy)
        rows.append([result.accuracy_name, *shares])
    return Grid(["Held out", *(entropy_name(result, arm) for arm in result.entropy)], rows)


def parts_grid(result: Result, title: str, parts: dict[str, Part]) -> Grid:
    keys, total = headlines(next(iter(parts.values()))), entropy_name(result)
    headers = (header for key in keys for header in (information_name(result, key), "95% interval", f"of {total}"))
    rows = [
        [name, f"{part.items:,}", f"{part.entropy['Y']:.3f}"]
        + [cell for key in keys for cell in cells(part.information[key])[:3]]
        for name, part in parts.items()
    ]
    return Grid([title, "items", total, *headers], rows)


def recipe_grids(result: Result) -> list[Grid]:
    """The frozen models beside the fine-tuned ones, and each large model's settings."""
    grids = []
    if parts := result.each_model:
        keys = [key for key in MEANINGS if all(key in part.information for part in parts.values())]
        rows = [
            [information_name(result, key), *(c for part in parts.values() for c in cells(part.information[key])[:2])]
            for key in keys
        ]
        grids.append(Grid(["Models alone", *(head for name in parts for head in (name, "95% interval"))], rows))
    if result.fits:
        shown = ("fit", "learning_rate", "batch_size", "weight_decay", "lora_rank", "best_step", "dev_loss_nats")
        keys = [key for key in shown if any(key in fit for fit in result.fits)]
        rows = [
            [f"{v:.3g}" if isinstance(v := fit.get(key, ""), float) else str(v) for key in keys] for fit in result.fits
        ]
        grids.append(Grid([key.replace("_", " ") for key in keys], rows))
    return grids


def overlap(result: Result) -> list[str]:
    if not result.overlap:
        return []
    value, interval = cells(result.overlap)[:2]
    own = information_name(result, "Y;P|N")
    return [f"Overlap (each feature's own {own}, summed, less the joint one): {value} ({interval})."]


def findings(result: Result) -> list[str]:
    lines = []
    if result.half_training:
        value, interval = cells(result.half_training)[:2]
        lines.append(
            f"With half the training items, I(Y;P|T) is {value} ({interval}). If that is well above the figure with "
            "all, the text model is still learning, and more data would lower it further."
        )
    if result.plug_in_entropy is not None:
        lines.append(f"Plug-in H(Y): {result.plug_in_entropy:.3f} {result.unit}, over {len(result.classes)} classes.")
    return lines
