"""The calls into transformers. Only safetensors weights load, and no code from a model runs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.errors import needs_extra, reading
from scsl_cli.datasets.encoders.words import absolute_ranks

Network = Callable[[Sequence[Any]], Matrix]

DETECTION_CONFIDENCE = 0.7


def image_network(name: str) -> Network:
    processor = _load("AutoImageProcessor", name)
    model, has_pooler = _load_model("AutoModel", name)

    def encode(paths: Sequence[Path]) -> Matrix:
        with reading(name, "an image model"):
            inputs = processor([open_image(path) for path in paths], return_tensors="pt")
            output = getattr(model, "get_image_features", model)(**inputs)
            pooled = output.get("pooler_output") if has_pooler else None
            return (output.last_hidden_state[:, 0] if pooled is None else pooled).flatten(1).numpy()

    return encode


def sentence_network(name: str) -> Network:
    tokenizer = _load("AutoTokenizer", name)
    model, _ = _load_model("AutoModel", name)

    def encode(texts: Sequence[str]) -> Matrix:
        with reading(name, "a sentence model"):
            tokens = tokenizer(list(texts), padding=True, truncation=True, return_tensors="pt")
            mask = tokens["attention_mask"].unsqueeze(-1)
            return ((model(**tokens).last_hidden_state * mask).sum(1) / mask.sum(1)).numpy()

    return encode


def detector_network(name: str) -> Network:
    model, _ = _load_model("AutoModelForObjectDetection", name)
    processor = _load("AutoImageProcessor", name)

    def ranks(path: Path) -> Matrix:  # one at a time: padding to a batch would change the boxes
        output = model(**processor([open_image(path)], return_tensors="pt"))
        (found,) = processor.post_process_object_detection(output, threshold=DETECTION_CONFIDENCE)
        areas = (found["boxes"][:, 2:] - found["boxes"][:, :2]).prod(dim=1)
        classes = found["labels"][areas.argsort(descending=True)].tolist()
        return absolute_ranks(classes, model.config.num_labels).astype(np.float32)

    return lambda paths: np.array([ranks(path) for path in paths])


def detector_classes(name: str) -> list[str]:
    names = _load("AutoConfig", name).id2label
    return [names[index] for index in range(len(names))]


def open_image(path: Path) -> Any:
    from PIL import Image, ImageOps

    with reading(path, "an image"), Image.open(path) as image:
        return (ImageOps.exif_transpose(image) or image).convert("RGB")


def _load_model(kind: str, name: str) -> tuple[Any, bool]:
    """Also says whether the checkpoint has the pooler; otherwise that layer is random."""
    model, report = _load(kind, name, use_safetensors=True, output_loading_info=True)
    has_pooler = not any("pooler" in key for key in report["missing_keys"])
    return model.float().eval().requires_grad_(False), has_pooler


def _load(kind: str, name: str, **options: Any) -> Any:
    with needs_extra("extract", "encoding raw images or sentences"):
        import torch  # noqa: F401 - transformers imports without it, and fails later
        import transformers
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with reading(name, "a Hugging Face model or folder"), needs_extra("detect", name):
        return getattr(transformers, kind).from_pretrained(name, trust_remote_code=False, **options)
