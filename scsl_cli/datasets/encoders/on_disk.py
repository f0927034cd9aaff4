"""What a pretrained model's files say, without loading it or asking the network."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from scsl_cli.datasets.file_hashes import hash_of_files

# Weights, settings and vocabularies. A trainer's logs and optimiser state change no features.
SUFFIXES = (".safetensors", ".bin", ".json", ".txt", ".model", ".spm", ".codes")


def model_stamp(name: str, memo: Path | None = None) -> str | None:
    """Return text that changes whenever the model does; None if it is not on this machine.

    It is a hash of a local folder's files, which `memo` remembers, or else the commit that
    Hugging Face's cache holds.
    """
    folder = Path(name).expanduser()
    if not folder.is_dir():
        snapshot = _snapshot(name)
        return snapshot.name if snapshot else None
    # sentence-transformers keeps its pooling and dense layers in numbered folders.
    found = sorted([*folder.glob("*"), *folder.glob("[0-9]*_*/*")])
    return hash_of_files([f for f in found if f.suffix in SUFFIXES and f.is_file()], memo)


def is_siglip2(name: str) -> bool:
    """Return whether a model is SigLIP with Gemma's tokenizer. If it is absent, its name tells."""
    tokenizer = _settings(name, "tokenizer_config.json")
    if not tokenizer:
        return "siglip2" in name.lower()
    is_siglip = str(_settings(name, "config.json").get("model_type")).startswith("siglip")
    return is_siglip and str(tokenizer.get("tokenizer_class")).startswith("Gemma")


def _settings(name: str, file: str) -> dict[str, Any]:
    folder = _snapshot(name) or Path(name).expanduser()
    with suppress(OSError, ValueError):
        return json.loads((folder / file).read_bytes())
    return {}


def _snapshot(name: str) -> Path | None:
    """Return the folder of Hugging Face's cache that holds a model's main branch, if any."""
    with suppress(ImportError, ValueError):  # without the [extract] extra; not a repository's name
        from huggingface_hub import try_to_load_from_cache

        for file in ("config.json", "modules.json"):
            if isinstance(found := try_to_load_from_cache(name, file), str):
                return Path(found).parent
    return None
