"""Pretrained networks as functions from a batch of images or texts to rows of features."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from scsl_cli.common.arrays import Matrix
from scsl_cli.common.errors import reading
from scsl_cli.datasets.encoders.loading import (
    configuration,
    is_joint,
    load,
    load_network,
    load_sentence_transformer,
)
from scsl_cli.datasets.encoders.pictures import open_image
from scsl_cli.datasets.encoders.words import absolute_ranks

Network = Callable[[Sequence[Any]], Matrix]

DETECTION_CONFIDENCE = 0.7
CLASS_TOKENS = ("cls_token", "class_embedding")


def image_network(name: str) -> Network:
    """Return an image encoder.

    It gives a joint model's projection; else the pooled output, the class token or the mean patch.
    """
    processor = load("AutoImageProcessor", name)
    model, has_pooler = load_network("AutoModel", name)
    has_class_token = any(key.endswith(CLASS_TOKENS) for key, _ in model.named_parameters())

    def encode(paths: Sequence[Path]) -> Matrix:
        with reading(name, "an image model"):
            inputs = processor([open_image(path) for path in paths], return_tensors="pt")
            output = _image_output(model, inputs)
            if has_pooler and output.get("pooler_output") is not None:
                return output.pooler_output.flatten(1).numpy()
            states = output.last_hidden_state
            if states.ndim == 4:  # images × channels × height × width
                return states.mean(dim=(2, 3)).numpy()
            return (states[:, 0] if has_class_token else states.mean(dim=1)).numpy()

    return encode


def _image_output(model: Any, inputs: Any) -> Any:
    if model.config.model_type == "vit_mae":
        import torch

        # Left alone, it drops three quarters of the patches and shuffles the rest, at random.
        model.config.mask_ratio = 0.0
        in_order = torch.arange(model.embeddings.patch_embeddings.num_patches)
        return model(**inputs, noise=in_order.expand(len(inputs["pixel_values"]), -1))
    return getattr(model, "get_image_features", model)(**inputs)


def sentence_network(name: str) -> Network:
    """Return a text encoder: a joint model's projection, or what sentence-transformers gives."""
    if is_joint(configuration(name)):
        return _joint_text_network(name)
    model = load_sentence_transformer(name)

    def encode(texts: Sequence[str]) -> Matrix:
        with reading(name, "a sentence model"):
            return model.encode(list(texts), show_progress_bar=False)

    return encode


def _joint_text_network(name: str) -> Network:
    tokenizer = load("AutoTokenizer", name)
    model, _ = load_network("AutoModel", name)
    # SigLIP 2 was trained on lower case. Its tokenizer's settings say so, but Gemma's ignores them.
    is_siglip = model.config.model_type.startswith("siglip")
    is_uncased = tokenizer.init_kwargs.get("do_lower_case", is_siglip)

    def encode(texts: Sequence[str]) -> Matrix:
        with reading(name, "a model of images and text"):
            # SigLIP reads its last position, so it needs the full length that it was trained on.
            positions = model.config.text_config.max_position_embeddings
            tokens = tokenizer(
                [text.lower() if is_uncased else text for text in texts],
                padding="max_length",
                max_length=min(positions, tokenizer.model_max_length),
                truncation=True,
                return_tensors="pt",
            )
            return model.get_text_features(**tokens).pooler_output.numpy()

    return encode


def detector_network(name: str) -> Network:
    """Return an encoder that gives the absolute rank of each detected class, largest box first."""
    model, _ = load_network("AutoModelForObjectDetection", name)
    processor = load("AutoImageProcessor", name)

    def ranks(path: Path) -> Matrix:  # one at a time: padding to a batch would change the boxes
        output = model(**processor([open_image(path)], return_tensors="pt"))
        (found,) = processor.post_process_object_detection(output, threshold=DETECTION_CONFIDENCE)
        areas = (found["boxes"][:, 2:] - found["boxes"][:, :2]).prod(dim=1)
        classes = found["labels"][areas.argsort(descending=True)].tolist()
        return absolute_ranks(classes, model.config.num_labels).astype(np.float32)

    return lambda paths: np.array([ranks(path) for path in paths])


def detector_classes(name: str) -> list[str]:
    names = load("AutoConfig", name).id2label
    return [names[index] for index in range(len(names))]
