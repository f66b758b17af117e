"""Pretrained models that the user names: loading one, and telling its cached results from another's."""

from functools import cache
from pathlib import Path
from typing import Any

from prosodykit.errors import ProsodyError

SAMPLE_RATE = 16_000


def model_key(model: str) -> str:
    """A published model's name, or for a folder what changes when it is retrained."""
    folder = Path(model).expanduser().resolve()
    if not folder.is_dir():
        return model
    files = ((path, path.stat()) for path in sorted(folder.rglob("*")) if path.is_file())
    return "\n".join(f"{path} {status.st_size} {status.st_mtime_ns}" for path, status in files)


@cache
def load_speech_model(model: str, auto_class: str, example: str) -> tuple[Any, Any]:
    """The processor and network of a Hugging Face model, by name or folder."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source = str(Path(model).expanduser()) if model.startswith("~") else model
    try:
        network = getattr(transformers, auto_class).from_pretrained(source, dtype="float32")
        return transformers.AutoProcessor.from_pretrained(source), network.eval()
    except (OSError, ValueError, TypeError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ProsodyError(
            f"The model '{model}' did not load ({cause}). Name a Hugging Face model like {example}, or a folder "
            "that holds one. The first use of a name needs the network."
        ) from error
