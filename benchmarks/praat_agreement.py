"""How far the word table's F0, energy and formants lie from Praat's, on any corpus.

    python -m benchmarks.praat_agreement CORPUS

Praat runs at its default settings, and is asked for each word what a Praat script would ask.
"""

import itertools
from collections import defaultdict
from pathlib import Path

import click
import numpy as np
import parselmouth
from parselmouth.praat import call

import prosodykit
from prosodykit.corpus.audio import read_audio
from prosodykit.features import analyse


def differences(path: str, channel: int | None, words: list[dict]) -> dict[str, np.ndarray]:
    """Absolute differences, NaN where either side has no value."""
    samples, rate = read_audio(path, channel=channel)
    sound, frames = parselmouth.Sound(samples.astype(np.float64), rate), analyse([samples], rate)
    pitch, intensity, formants = sound.to_pitch(), sound.to_intensity(), sound.to_formant_burg()

    def ours(column: str) -> np.ndarray:
        return np.array([word[column] for word in words], float)

    def praats(analysis: parselmouth.Data, unit: str) -> np.ndarray:
        return np.array([call(analysis, "Get mean", word["start_s"], word["end_s"], unit) for word in words])

    found = {
        "f0_mean_hz, cents": 1200 * np.log2(ours("f0_mean_hz") / praats(pitch, "Hertz")),
        "energy_mean_db, dB": ours("energy_mean_db") - praats(intensity, "energy"),
    }
    voiced = np.isfinite(frames.f0_hz)
    times_s = frames.times_s[voiced]
    for number, track in ((1, frames.f1_hz), (2, frames.f2_hz)):
        theirs = np.array([formants.get_value_at_time(number, time_s) for time_s in times_s])
        inside = [theirs[(times_s >= word["start_s"]) & (times_s < word["end_s"]) & (theirs > 0)] for word in words]
        medians = np.array([np.median(values) if len(values) else np.nan for values in inside])
        found[f"f{number}_hz, %"] = 100 * (ours(f"f{number}_hz") / medians - 1)
        found[f"F{number} of voiced frames, %"] = 100 * (track[voiced] / theirs - 1)
    return {name: np.abs(values) for name, values in found.items()}


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
@click.option("--recordings", type=int, help="Compare only the first so many.")
def main(corpus: Path, recordings: int | None) -> None:
    rows = [row for row in prosodykit.extract(corpus).to_pylist() if row["audio_path"] and row["duration_s"]]
    groups = itertools.groupby(rows, lambda row: (row["audio_path"], row["channel"]))
    collected = defaultdict(list)
    for (path, channel), words in itertools.islice(groups, recordings):
        for name, values in differences(path, channel, list(words)).items():
            collected[name].extend(values[np.isfinite(values)])
    click.echo(f"{'Absolute difference from Praat':32}  median  90th percentile     count")
    for name, values in collected.items():
        click.echo(f"  {name:30}{np.median(values):8.2f}{np.percentile(values, 90):17.2f}{len(values):10,}")


if __name__ == "__main__":
    main()
