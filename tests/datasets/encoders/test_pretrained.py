"""Tiny untrained models, against direct calls to their libraries."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from scsl_cli.datasets.encoders import networks
from scsl_cli.datasets.encoders.pretrained import ImageModel, SentenceModel
from tests.support.samples import cosines

torch = pytest.importorskip("torch", reason="needs the [extract] extra")
transformers = pytest.importorskip("transformers", reason="needs the [extract] extra")

LAYERS = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 16,
}
VISION = LAYERS | {"image_size": 16, "patch_size": 4}
TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "dog", "cat", "runs"]
TEXT = LAYERS | {"vocab_size": len(TOKENS), "max_position_embeddings": 16}
TEXTS = ["dog", "cat runs", "dog runs cat cat runs dog dog runs"]


@pytest.fixture
def paths(tmp_path):
    random = np.random.default_rng(0)
    found = [tmp_path / f"{number}.png" for number in range(3)]
    for path in found:
        Image.fromarray(random.integers(0, 255, (16, 16, 3), np.uint8)).save(path)
    return found


@pytest.fixture
def save(tmp_path):
    """Saves a model with a processor and a tokenizer, and gives its folder."""
    transformers.set_seed(0)

    def saved(model):
        for part in (model.eval(), processor(), tokenizer()):
            part.save_pretrained(tmp_path / "model")
        return str(tmp_path / "model")

    with torch.no_grad():
        yield saved


def processor():
    return transformers.ViTImageProcessorPil(size={"height": 16, "width": 16})


def tokenizer():
    return transformers.BertTokenizer(
        {token: number for number, token in enumerate(TOKENS)},
        model_max_length=16,
        model_input_names=["input_ids", "attention_mask"],
    )


def pixels(paths):
    pictures = []
    for path in paths:
        with Image.open(path) as picture:
            pictures.append(picture.convert("RGB"))
    return processor()(pictures, return_tensors="pt")


def near(tensor):
    return pytest.approx(np.asarray(tensor), abs=1e-5)


def test_a_classifier_without_a_pooler_gives_its_class_token(save, paths):
    model = transformers.ViTForImageClassification(transformers.ViTConfig(**VISION))
    found = ImageModel(model=save(model)).encode(paths)
    assert found == near(model.vit(**pixels(paths)).last_hidden_state[:, 0])


def test_without_a_class_token_the_patches_are_averaged(save, paths):
    model = transformers.IJepaModel(transformers.IJepaConfig(**VISION))
    folder = save(model)
    states = model(**pixels(paths)).last_hidden_state
    assert ImageModel(model=folder).encode(paths) == near(states.mean(dim=1))


def test_a_feature_map_is_averaged_over_its_places(save, paths):
    one_stage = {"num_encoder_blocks": 1, "depths": [1], "sr_ratios": [1], "hidden_sizes": [8]}
    model = transformers.SegformerModel(transformers.SegformerConfig(**one_stage))
    found = ImageModel(model=save(model)).encode(paths)
    assert found == near(model(**pixels(paths)).last_hidden_state.mean(dim=(2, 3)))


def test_a_masked_autoencoder_sees_every_patch(save, paths):
    model = transformers.ViTMAEModel(transformers.ViTMAEConfig(**VISION))
    encoder = ImageModel(model=save(model))
    model.config.mask_ratio = 0.0
    assert encoder.encode(paths) == near(model(**pixels(paths)).last_hidden_state[:, 0])
    assert np.array_equal(encoder.encode(paths), encoder.encode(paths))


@pytest.mark.parametrize("encoder", [ImageModel, SentenceModel])
def test_a_query_on_the_features_of_version_1_asks_for_a_rebuild(encoder, paths):
    with pytest.raises(ValueError, match="prepare --force"):
        encoder.from_record({"model": "any", "version": 1}).encode(paths)


@pytest.mark.parametrize("view", ["image", "text"])
def test_a_checkpoint_with_missing_weights_is_refused(view, save, paths):
    if view == "image":
        model, encoder, inputs = transformers.ViTModel, ImageModel, paths
    else:
        model, encoder, inputs = transformers.BertModel, SentenceModel, TEXTS
    config = model.config_class(**VISION | TEXT)
    folder = save(model(config))
    config.num_hidden_layers = 2
    config.save_pretrained(folder)
    with pytest.raises(ValueError, match="lacks 16 of the weights"):
        encoder(model=folder).encode(inputs)


def test_a_sentence_model_keeps_its_pooling_length_and_normalising(save, tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules

    model = transformers.BertModel(transformers.BertConfig(**TEXT, initializer_range=0.5))
    network = modules.Transformer(save(model), max_seq_length=5)
    parts = [network, modules.Pooling(16, "cls"), modules.Normalize()]
    folder = str(tmp_path / "sentences")
    SentenceTransformer(modules=parts).save(folder, create_model_card=False)
    tokens = tokenizer()(TEXTS, padding=True, truncation=True, max_length=5, return_tensors="pt")
    first = model(**tokens).last_hidden_state[:, 0]
    assert SentenceModel(model=folder).encode(TEXTS) == near(first / first.norm(dim=1)[:, None])


@pytest.mark.parametrize("family", ["CLIP", "Siglip"])
def test_a_joint_model_gives_the_cosines_behind_its_logits(family, save, paths):
    text = TEXT | {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    config = getattr(transformers, f"{family}Config")(text_config=text, vision_config=VISION)
    model = getattr(transformers, f"{family}Model")(config)
    folder = save(model)
    tokens = tokenizer()(TEXTS, padding="max_length", return_tensors="pt")
    logits = model(**tokens, **pixels(paths)).logits_per_image
    expected = (logits - getattr(model, "logit_bias", 0)) / model.logit_scale.exp()
    images, sentences = ImageModel(model=folder).encode(paths), SentenceModel(model=folder)
    assert cosines([images, sentences.encode(TEXTS)]) == near(expected)
    assert cosines([images, sentences.encode(TEXTS[:1])]) == near(expected[:, :1])


@pytest.mark.parametrize(
    ("package", "remedy"),
    [("SentencePiece", "pip install sentencepiece"), ("timm", r'pip install "\.\[detect\]"')],
)
def test_a_missing_package_is_named(package, remedy, monkeypatch):
    def refuse(*_, **__):
        raise ImportError(f"\nTheModel requires the {package} library but it was not found.")

    monkeypatch.setattr(transformers.AutoImageProcessor, "from_pretrained", refuse)
    with pytest.raises(ValueError, match=remedy):
        networks.image_network("model")


def test_the_cache_serves_only_sound_rows_of_the_same_version(mean_colours, paths, tmp_path):
    def encoded_again(**fields):
        mean_colours.clear()
        rows = ImageModel(model="model", **fields).encode(paths, tmp_path / "cache")
        assert np.array_equal(rows, expected)
        return bool(mean_colours)

    expected = ImageModel(model="model").encode(paths, tmp_path / "cache")
    assert not encoded_again()
    (file,) = (tmp_path / "cache").iterdir()
    file.write_bytes(file.read_bytes().replace(expected.tobytes(), bytes(expected.nbytes)))
    assert encoded_again()
    assert encoded_again(version=4)


@pytest.mark.parametrize(
    ("family", "settings", "is_uncased"),
    [("Siglip", {}, True), ("CLIP", {"do_lower_case": True}, True), ("CLIP", {}, False)],
)
def test_a_model_trained_on_lower_case_gets_no_capitals(family, settings, is_uncased, tmp_path):
    letters = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", "▁", *"dogD"]
    cased = transformers.GemmaTokenizer({w: n for n, w in enumerate(letters)}, [], **settings)
    text = TEXT | {"vocab_size": len(letters)}
    config = getattr(transformers, f"{family}Config")(text_config=text, vision_config=VISION)
    model = getattr(transformers, f"{family}Model")(config).eval()
    for part in (model, cased):
        part.save_pretrained(tmp_path)
    tokens = cased(["dog" if is_uncased else "Dog"], padding="max_length", max_length=16)
    expected = model.get_text_features(**tokens.convert_to_tensors("pt")).pooler_output.detach()
    assert SentenceModel(model=str(tmp_path)).encode(["Dog"]) == near(expected)
    assert SentenceModel(model=str(tmp_path), version=2).kept_capitals == (family == "Siglip")


def test_a_checkpoint_without_safetensors_loads_but_its_code_never_runs(save, paths, tmp_path):
    class Code:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    model = transformers.ViTModel(transformers.ViTConfig(**VISION))
    folder = Path(save(model))
    (folder / "model.safetensors").unlink()
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    assert ImageModel(model=str(folder)).encode(paths) == near(model(**pixels(paths)).pooler_output)
    torch.save({"weights": Code()}, folder / "pytorch_model.bin")
    with pytest.raises(ValueError, match="holds more than weights"):
        ImageModel(model=str(folder)).encode(paths)
    assert not (tmp_path / "ran").exists()


def test_a_folder_that_is_gone_is_not_taken_for_a_name(paths):
    with pytest.raises(ValueError, match=r"there is no folder \./gone"):
        ImageModel(model="./gone").encode(paths)
