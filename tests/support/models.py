"""The pretrained models that tests load."""

import pytest

SMALL_IMAGE_MODEL = "microsoft/resnet-18"


def require_extract():
    pytest.importorskip("torch", reason="needs the [extract] extra")
    return pytest.importorskip("transformers", reason="needs the [extract] extra")


def save_tiny_detector(folder):
    """Untrained but confident. A real detector would need the [detect] extra's gigabytes."""
    transformers = require_extract()
    transformers.set_seed(0)
    config = transformers.YolosConfig(
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=16,
        image_size=[32, 32],
        num_detection_tokens=6,
        initializer_range=1.0,
        id2label=dict(enumerate(["N/A", "cat", "traffic light", "dog"])),
    )
    model = transformers.YolosForObjectDetection(config)
    model.class_labels_classifier.layers[-1].bias.data[[0, -1]] = -1e4
    model.save_pretrained(folder)
    transformers.YolosImageProcessorPil(size={"height": 32, "width": 32}).save_pretrained(folder)
