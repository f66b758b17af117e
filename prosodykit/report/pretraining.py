"""What `prosodykit pretrain` prints."""

from prosodykit.corpus.problems import counted
from prosodykit.pretraining import Pretrained
from prosodykit.report.terminal import printable, time_taken

_UNITS = {"speaker": "other speakers", "recording": "other recordings", "stretch": "other parts of the same recordings"}


def describe_pretraining(result: Pretrained) -> str:
    """What was trained on, and the held-out loss beside its baselines."""
    size, loss = result.size, result.loss
    lines = [
        f"Wrote a prosody space to {result.folder}: {size.width} wide, {result.parameters:,} parameters.",
        f"Trained for {counted(size.steps, 'step')} on {time_taken(result.training_s)} from "
        f"{counted(result.speakers, 'speaker')}{', a random sample of the table' if result.is_sample else ''}.",
    ]
    if result.unheard_words:
        lines.append(f"Left out, with no audio or no times: {counted(result.unheard_words, 'word')}.")
    lines += [
        "",
        f"Bits for a masked frame's token, on {time_taken(result.held_out_s)} from {_UNITS[result.held_out_by]}:",
        f"  {loss.frequency_bits:5.2f}  from the frequencies of the {size.clusters} tokens",
        f"  {loss.neighbour_bits:5.2f}  from the nearest frame that is shown",
        f"  {loss.encoder_bits:5.2f}  from the encoder",
    ]
    if not loss.encoder_bits < loss.neighbour_bits:
        lines += ["", "The encoder does no better than the nearest frame. Train for more --steps, or on more speech."]
    return "\n".join(map(printable, lines))


def describe_unread(result: Pretrained) -> str:
    """Every file that was skipped, wholly or in part."""
    heading = f"{counted(len(result.problems), 'audio file')} could not be read in full:"
    return "\n".join([heading, *(f"  {printable(problem)}" for problem in result.problems)])
