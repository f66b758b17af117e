"""The folder of a model that `estimate` fitted: JSON, NumPy arrays and safetensors, with nothing pickled."""

import json
import shutil
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from safetensors import SafetensorError

from prosodykit import __version__
from prosodykit.errors import ProsodyError
from prosodykit.estimation.evidence.channels import Channels
from prosodykit.hub import quietly, weights_digest
from prosodykit.model_folders import MODEL_FORMAT_VERSION, check_model_version, model_folder
from prosodykit.reading import format_1
from prosodykit.reading.learned import Learned

DESCRIPTION_FILE, _ARRAYS, _SPACE = "estimate.json", "learned.npz", "prosody-space"
_REMEDY = "Give a folder that `prosodykit estimate --save-model` wrote."


class ModelNotSavedError(ProsodyError):
    """The estimate is done, and is in `result`, but its model could not be written."""

    result: Any = None


@dataclass(frozen=True)
class SavedModel:
    """One arm's model, from the first fold. `classes` is empty for a tree, and `is_t5` says which decoder it has."""

    target: str
    arm: str
    classes: list[str]
    is_t5: bool
    channels: Channels
    learned: Learned

    @property
    def _frozen(self) -> dict[str, str]:
        """The checkpoints that the folder names and does not hold."""
        named = {"text_model": self.channels.text_model, "audio_model": self.channels.audio_model}
        return {key: name for key, name in named.items() if name and name != "scratch"}

    def check_frozen(self) -> None:
        """Other weights under the same name would give plausible, wrong predictions."""
        remedy = "Put back the checkpoint that the model was fitted on, or fit it again."
        for key, name in self._frozen.items():
            if weights_digest(name, remedy) != str(self.learned[f"digests/{key}"]):
                raise ProsodyError(f"The weights of '{name}' have changed since the model was saved. {remedy}")

    def save(self, folder: Path, networks: Mapping[str, Callable[[], Any]]) -> None:
        """`networks` builds the library models that belong to it, by their subfolders."""
        channels = self.channels
        # A checkpoint in a folder must be found from wherever the model is applied.
        placed: Any = {key: str(Path(name).resolve()) for key, name in self._frozen.items() if Path(name).is_dir()}
        for key, name in self._frozen.items():
            self.learned[f"digests/{key}"] = weights_digest(name, "")
        with model_folder(folder, DESCRIPTION_FILE) as draft, quietly():
            if channels.prosody_model:
                from prosodykit.encoders.space import ProsodySpace

                # Its folder may also hold the user's files, or this very model.
                ProsodySpace.load(channels.prosody_model).save(draft / _SPACE)
                placed["prosody_model"] = _SPACE
            described = vars(self) | {"channels": asdict(replace(channels, **placed))}
            del described["learned"]
            described |= {"format_version": MODEL_FORMAT_VERSION, "version": __version__}
            (draft / DESCRIPTION_FILE).write_text(json.dumps(described, indent=2, ensure_ascii=False), "utf-8")
            self.learned.save(draft / _ARRAYS)
            for name, build in networks.items():
                try:
                    build().save_pretrained(draft / name)
                except SafetensorError as error:
                    raise OSError(str(error)) from error
            # safetensors writes files that only their owner can read.
            for weights in draft.rglob("*.safetensors"):
                shutil.copymode(draft / DESCRIPTION_FILE, weights)

    @classmethod
    def load(cls, folder: Path) -> "SavedModel":
        try:
            described = json.loads((folder / DESCRIPTION_FILE).read_bytes())
            check_model_version(version := described.pop("format_version"))
            del described["version"]
            stored, learned = described.pop("channels"), Learned.load(folder / _ARRAYS)
            if version == 1:
                stored |= {"features": format_1.columns(stored["features"]), **format_1.depths(stored["per_word"])}
                learned = format_1.store(learned)
            channels = Channels(**stored)
            channels = replace(channels, prosody_model=channels.prosody_model and str(folder / _SPACE))
            return cls(**described, channels=channels, learned=learned)
        except ProsodyError:
            raise
        except (OSError, ValueError, KeyError, TypeError, AttributeError, EOFError, BadZipFile) as error:
            raise ProsodyError(f"{folder} does not load as a model: {error}. {_REMEDY}") from error
