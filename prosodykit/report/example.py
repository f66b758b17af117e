"""What `prosodykit example` prints."""

from prosodykit.example import Example


def describe_example(example: Example) -> str:
    """What was written, and the true information to hold an estimate against."""
    truth = example.truth
    rows = [
        ("H(S)", truth["entropy"]["S"], "the tree, without its words"),
        ("I(S;N)", truth["information"]["S;N"], "from the number of words"),
        ("I(S;T)", truth["information"]["S;T"], "from the words"),
        *(("I(S;P|N)", values["S;P|N"], f"--feature {name}") for name, values in truth["features"].items()),
        ("I(S;P|T)", truth["features"]["pause"]["S;P|T"], "--feature pause"),
    ]
    return "\n".join(
        [
            f"Wrote a synthetic corpus to {example.folder}: {example.utterances:,} utterances, "
            f"{example.words:,} words, {example.voices} voices, {example.duration_s / 60:.0f} minutes.",
            "",
            "The generator's true values for --target syntax, in bits (also in truth.json):",
            *(f"  {quantity:<9} {bits:5.2f}  {note}" for quantity, bits, note in rows),
        ]
    )
