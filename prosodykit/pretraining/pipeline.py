"""From a word table's audio to a prosody space on disk."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from prosodykit import __version__
from prosodykit.encoders.space import SPACE_FILE, ProsodySpace
from prosodykit.errors import UsageError, unknown_choice
from prosodykit.model_folders import check_model_folder, model_folder
from prosodykit.options import takes
from prosodykit.pretraining.objective import Objective
from prosodykit.pretraining.options import PretrainOptions
from prosodykit.pretraining.sizes import SIZES, Size
from prosodykit.pretraining.speech import LEAST_S, choose_stretches, hold_out, read_speech
from prosodykit.pretraining.training import MaskedLoss, masked_loss, train
from prosodykit.reading.words import TableSource


@dataclass(frozen=True)
class Pretrained:
    """A finished run. `held_out_by` is speaker, recording or stretch. `is_sample` says that the table has more audio
    than was read. `unheard_words` have no audio or no times. `problems` has a message for each unreadable file."""

    folder: Path
    size: Size
    seed: int
    parameters: int
    training_s: float
    held_out_s: float
    held_out_by: str
    speakers: int
    is_sample: bool
    loss: MaskedLoss
    unheard_words: int
    problems: tuple[str, ...]

    def record(self) -> dict[str, Any]:
        """What is saved with the model. It names no path or speaker, since models get shared."""
        saved = {name: value for name, value in asdict(self).items() if name not in ("folder", "problems")}
        return {"prosodykit": __version__, **saved, "unreadable_files": len(self.problems)}


@takes(PretrainOptions)
def pretrain(options: PretrainOptions) -> Pretrained:
    """Learn a prosody encoder from the audio of a word table. Its words and labels are never read.

    `size` may also be a `Size` of your own. An interrupted run resumes if it is repeated.
    """
    size, steps, seed, progress = options.size, options.steps, options.seed, options.progress
    if isinstance(size, str):
        if size not in SIZES:
            raise unknown_choice("size", size, SIZES)
        size = SIZES[size]
    size = size if steps is None else replace(size, steps=steps)
    if size.steps < 1 or not 0 <= seed < 2**63:
        raise UsageError(f"--steps must be 1 or more and --seed from 0 to 2^63 - 1, not {size.steps} and {seed}.")
    if size.summary_weight and not size.smoothing_s:
        raise UsageError("A size with a summary_weight needs a smoothing_s above 0.")
    source, folder = TableSource.open(options.table), Path(options.folder)
    check_model_folder(folder, SPACE_FILE)

    progress.start("Reading the table")
    seen_s = size.steps * size.batch * size.window * size.step_s
    stretches, unheard, is_sample = choose_stretches(source, max(min(seen_s, size.hours * 3600), 5 * LEAST_S), seed)
    speech, stretches, problems = read_speech(stretches, size, progress)
    if problems:
        progress.say(f"Files that cannot be read: {len(problems):,}. Training goes on, and they are listed at the end.")
    is_held_out, held_out_by = hold_out(speech, stretches, seed)
    training, held_out = speech.only(~is_held_out), speech.only(is_held_out)

    objective = Objective.fit(training, size, seed)
    encoder, saved_state = train(training, objective, seed, progress)
    progress.start("Scoring held-out speech")
    result = Pretrained(
        folder=folder,
        size=size,
        seed=seed,
        parameters=encoder.num_parameters(),
        training_s=training.duration_s,
        held_out_s=held_out.duration_s,
        held_out_by=held_out_by,
        speakers=stretches.filter(~is_held_out)["speaker"].n_unique(),
        is_sample=is_sample,
        loss=masked_loss(encoder, objective, training, held_out, seed),
        unheard_words=unheard,
        problems=tuple(problems.values()),
    )
    with model_folder(folder, SPACE_FILE) as draft:
        ProsodySpace(encoder, objective.bins, size.step_s, size.smoothing_s).save(draft)
        (draft / "pretraining.json").write_text(json.dumps(result.record(), indent=2) + "\n", encoding="utf-8")
    saved_state.forget()
    return result
