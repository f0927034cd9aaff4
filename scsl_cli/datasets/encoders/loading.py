"""Loading pretrained models. Weights must be complete, and no code from a model runs."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from scsl_cli.common.errors import InputError, needs_extra, reading

PURPOSE = "encoding raw images or sentences"
UNUSED_WEIGHTS = ("mask_token", "num_batches_tracked")  # read in training only


def load(kind: str, name: str, **options: Any) -> Any:
    """Load a pretrained part with the class of transformers named `kind`, such as AutoTokenizer."""
    loader = getattr(_transformers(), kind)
    with _loading(name):
        return loader.from_pretrained(name, trust_remote_code=False, **options)


def load_network(kind: str, name: str, **options: Any) -> tuple[Any, bool]:
    """Return a model ready to encode, and whether its checkpoint has the weights of the pooler."""
    model, report = load(kind, name, weights_only=True, output_loading_info=True, **options)
    missing = [key for key in report["missing_keys"] if not key.endswith(UNUSED_WEIGHTS)]
    # Classifiers and masked models are saved without the pooler. A joint model projects its output.
    needed = [key for key in missing if is_joint(model.config.to_dict()) or "pooler" not in key]
    if needed:
        raise InputError(
            f"{name} lacks {len(needed):,} of the weights of a {type(model).__name__}, such as "
            f"{min(needed)}, so its features would be random. Give a complete checkpoint."
        )
    return model.float().eval().requires_grad_(False), not missing


def load_sentence_transformer(name: str) -> Any:
    """Load a model through sentence-transformers, and refuse one that lacks weights."""
    transformers = _transformers()
    with needs_extra("extract", PURPOSE):
        from sentence_transformers import SentenceTransformer
    with _loading(name):
        model = SentenceTransformer(
            name, device="cpu", trust_remote_code=False, model_kwargs={"weights_only": True}
        )
    networks = (part for part in model.modules() if isinstance(part, transformers.PreTrainedModel))
    network = next(networks, None)
    if network is not None and configuration(name):
        load_network(type(network).__name__, name)  # the library does not report missing weights
    return model.float()


def configuration(name: str) -> dict[str, Any]:
    """Return what a model's config.json holds; nothing if it has none."""
    reader = _transformers().PreTrainedConfig
    with _loading(name):
        return reader.get_config_dict(name)[0]


def is_joint(settings: dict[str, Any]) -> bool:
    """Return whether a configuration is that of one model for images and text, as CLIP's is."""
    return "text_config" in settings and "vision_config" in settings


def _transformers() -> Any:
    # It would otherwise ask a web service to convert a checkpoint that has no safetensors.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    with needs_extra("extract", PURPOSE):
        import torch  # noqa: F401 - transformers imports without it, and fails later
        import transformers
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


@contextmanager
def _loading(name: str) -> Iterator[None]:
    if (name.startswith((".", "~")) or Path(name).is_absolute()) and not Path(name).is_dir():
        raise InputError(
            f"there is no folder {name}. Give the folder that holds the model's config.json. "
            "If that has moved since the dataset was built, run scsl prepare --force."
        )
    with reading(name, "a Hugging Face model or folder"):
        try:
            yield
        except ImportError as error:
            raise InputError(_missing_package(name, error)) from error
        except UnpicklingError as error:  # PyTorch's own advice is to run the file
            raise InputError(
                f"the checkpoint of {name} is damaged, or holds more than weights, and scsl runs "
                "no code from a model. Save it with save_pretrained, and give that folder."
            ) from error


def _missing_package(name: str, error: ImportError) -> str:
    # transformers names the package in its message alone.
    named = re.search(r"requires the (\S+) library", str(error))
    package = named[1] if named else error.name
    if package is None:
        return f"{name} needs a package that is not installed: {' '.join(str(error).split())}"
    if package.lower() in ("timm", "torchvision"):
        return (
            f"{name} needs the [detect] extra ({package} is missing). "
            'In the project\'s folder, run: pip install ".[detect]"'
        )
    return f"{name} needs {package}, which is not installed. Run: pip install {package.lower()}"
