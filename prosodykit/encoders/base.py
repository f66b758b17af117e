"""What the library's models share: a format version, and a processor that is saved and loaded with them."""

import shutil
from pathlib import Path
from typing import Any, Self

from safetensors import SafetensorError
from torch import nn
from transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel
from transformers.utils import cached_file

from prosodykit.encoders.processor import PROCESSOR_FILE, ProsodyProcessor
from prosodykit.errors import ProsodyError
from prosodykit.hub import fetching, quietly
from prosodykit.model_folders import MODEL_FORMAT_VERSION, check_model_version

_HUB_OPTIONS = ("cache_dir", "local_files_only", "revision", "subfolder", "token")


class ProsodyConfig(PreTrainedConfig):
    format_version: int = MODEL_FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        check_model_version(self.format_version)
        for name, part in vars(self).items():
            if isinstance(part, PreTrainedConfig):
                setattr(self, name, part.to_dict())
        super().__post_init__(**kwargs)


class ProsodyModel(PreTrainedModel):
    main_input_name = "bins"
    processor: ProsodyProcessor | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # A user's subclass must not take its parent's place.
        if ProsodyModel in cls.__bases__:
            config: Any = cls.config_class
            AutoConfig.register(config.model_type, config, exist_ok=True)
            AutoModel.register(config, cls, exist_ok=True)

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear | nn.LayerNorm):
            module.reset_parameters()

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> None:
        super().save_pretrained(save_directory, *args, **kwargs)
        if self.processor is not None:
            self.processor.save_pretrained(save_directory)

    def save_whole(self, folder: Path) -> None:
        """Quietly, with the usual permissions, and with an OSError for a full disk."""
        try:
            with quietly():
                self.save_pretrained(folder)
        except SafetensorError as error:
            raise OSError(str(error)) from error
        # safetensors writes files that only their owner can read.
        for weights in folder.glob("*.safetensors"):
            shutil.copymode(folder / "config.json", weights)

    @classmethod
    def load_whole(cls, folder: Path, remedy: str) -> Self:
        """transformers fills absent weights with random ones, which would give plausible outputs. Here that fails."""
        with fetching(str(folder), remedy):
            loaded: Any = cls.from_pretrained(folder, output_loading_info=True)
        model, report = loaded
        if odd := [*report["missing_keys"], *report["unexpected_keys"]]:
            raise ProsodyError(f"{folder} lacks, or has no use for, the weight '{min(odd)}'. {remedy}")
        return model

    @classmethod
    def from_pretrained(cls, name: Any, *args: Any, **kwargs: Any) -> Self:  # type: ignore[override]
        """As in transformers, but only safetensors are read, and the model gets its `processor` if it has one."""
        hub = {option: kwargs[option] for option in _HUB_OPTIONS if option in kwargs}
        saved = cls.config_class.get_config_dict(name, **hub)[0].get("model_type")  # type: ignore[union-attr]
        if saved != cls.config_class.model_type:  # type: ignore[union-attr]
            raise ProsodyError(
                f"'{name}' holds {f'a {saved} model' if saved else 'no model'}, not a {cls.__name__}. "
                f"To start from another's checkpoint, use {cls.__name__}.from_processor."
            )
        kwargs["use_safetensors"] = True
        loaded: Any = super().from_pretrained(name, *args, **kwargs)
        if cached_file(name, PROCESSOR_FILE, _raise_exceptions_for_missing_entries=False, **hub):
            model = loaded[0] if isinstance(loaded, tuple) else loaded
            model.processor = ProsodyProcessor.from_pretrained(name, **hub)
        return loaded
