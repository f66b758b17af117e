"""The folder of a model that `estimate` fitted: JSON, NumPy arrays and safetensors, with nothing pickled."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from prosodykit import __version__
from prosodykit.encoders.devices import best_device
from prosodykit.errors import ProsodyError
from prosodykit.estimation.evidence.channels import Channels
from prosodykit.hub import weights_digest
from prosodykit.model_folders import model_folder, opened_manifest, write_manifest
from prosodykit.reading import format_1
from prosodykit.reading.learned import Learned

DESCRIPTION_FILE, _ARRAYS, _SPACE = "estimate.json", "learned.npz", "prosody-space"
_REMEDY = "Give a folder that `prosodykit estimate --save-model` wrote."


class ModelNotSavedError(ProsodyError):
    """The estimate is done, and is in `result`, but its model could not be written."""

    result: Any = None


@dataclass(frozen=True)
class SavedModel:
    """One arm's model, from the first fold. `kind` is its target's, and `recipe` as in `EstimateOptions`.
    A loaded one knows its `folder`."""

    target: str
    kind: str
    recipe: str | None
    arm: str
    classes: list[str]
    channels: Channels
    learned: Learned
    folder: Path = Path()

    def check_frozen(self) -> None:
        """Other weights under the same name would give plausible, wrong predictions."""
        remedy = "Put back the checkpoint that the model was fitted on, or fit it again."
        for key, name in self.channels.frozen.items():
            if weights_digest(name, remedy) != str(self.learned[f"digests/{key}"]):
                raise ProsodyError(f"The weights of '{name}' have changed since the model was saved. {remedy}")

    def network(self, kind: Any, subfolder: str = "") -> Any:
        """One of the library models that belong to it."""
        network = kind.load_whole(self.folder / subfolder, "The folder is incomplete. Save the model again.")
        return network.to(best_device())

    def save(self, folder: Path, networks: Mapping[str, Callable[[], Any]]) -> None:
        """`networks` builds the library models that belong to it, by their subfolders."""
        channels = self.channels
        # A checkpoint in a folder must be found from wherever the model is applied.
        placed: Any = {key: str(Path(name).resolve()) for key, name in channels.frozen.items() if Path(name).is_dir()}
        for key, name in channels.frozen.items():
            self.learned[f"digests/{key}"] = weights_digest(name, "")
        with model_folder(folder, DESCRIPTION_FILE) as draft:
            if channels.prosody_model:
                from prosodykit.encoders.space import ProsodySpace

                # Its folder may also hold the user's files, or this very model.
                ProsodySpace.load(channels.prosody_model).save(draft / _SPACE)
                placed["prosody_model"] = _SPACE
            described = vars(self) | {"channels": asdict(replace(channels, **placed)), "version": __version__}
            del described["learned"], described["folder"]
            write_manifest(draft / DESCRIPTION_FILE, described)
            self.learned.save(draft / _ARRAYS)
            for name, build in networks.items():
                build().save_whole(draft / name)

    @classmethod
    def load(cls, folder: Path) -> "SavedModel":
        with opened_manifest(folder / DESCRIPTION_FILE, _REMEDY) as (described, version):
            del described["version"]
            learned = Learned.load(folder / _ARRAYS)
            if version == 1:
                described, learned = format_1.estimate(described, learned), format_1.store(learned)
            channels = Channels(**described.pop("channels"))
            channels = replace(channels, prosody_model=channels.prosody_model and str(folder / _SPACE))
            return cls(**described, channels=channels, learned=learned, folder=folder)
