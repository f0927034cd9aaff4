"""Every way of storing a picture gives the picture."""

import struct

import numpy as np
import pytest
from PIL import Image, ImageCms

from scsl_cli.datasets.encoders.pictures import open_image
from scsl_cli.datasets.encoders.pretrained import ImageModel

GREY = np.linspace(0, 255, 48).round().astype(np.uint8).reshape(6, 8)
COLOUR = np.stack([GREY, GREY[::-1], GREY[:, ::-1]], axis=2)


def shown(picture, path, **options):
    picture.save(path, **options)
    return np.asarray(open_image(path)).astype(int)


@pytest.mark.parametrize(
    ("values", "suffix"),
    [
        (GREY, "png"),
        (GREY.astype("<u2") * 257, "png"),
        (GREY.astype("<u2") * 257, "pgm"),
        ((GREY.astype("u2") * 257).astype(">u2"), "tif"),
    ],
)
def test_deep_greys_equal_the_picture_in_eight_bits(values, suffix, tmp_path):
    assert (shown(Image.fromarray(values), tmp_path / f"a.{suffix}") == GREY[..., None]).all()


def test_a_dim_picture_stays_dim(tmp_path):
    for dim in (GREY // 4, GREY // 255):
        picture = Image.fromarray(dim.astype("u2") * 255)
        assert (shown(picture, tmp_path / "a.png") == dim[..., None]).all()


@pytest.mark.parametrize(("dtype", "mode"), [("i4", "I"), ("f4", "F")])
def test_a_type_that_does_not_say_what_is_white_is_refused(dtype, mode, tmp_path):
    with pytest.raises(ValueError, match=rf"a\.tif holds .* \(mode {mode}\)"):
        shown(Image.fromarray(GREY.astype(dtype)), tmp_path / "a.tif")


def test_a_query_of_version_2_is_encoded_as_its_items_were_or_refused(mean_colours, tmp_path):
    Image.fromarray(COLOUR).save(tmp_path / "plain.png")
    Image.fromarray(GREY.astype("u2")).save(tmp_path / "deep.png")
    Image.new("CMYK", (2, 2)).save(tmp_path / "inks.tif", icc_profile=b"a profile")
    earlier = ImageModel.from_record({"model": "any", "version": 2})
    assert earlier.encode([tmp_path / "plain.png"])[0] == pytest.approx(COLOUR.mean(axis=(0, 1)))
    for name in ("deep.png", "inks.tif"):
        assert len(ImageModel(model="any").encode([tmp_path / name])) == 1
        with pytest.raises(ValueError, match="prepare --force"):
            earlier.encode([tmp_path / name])


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_a_drawing_in_the_alpha_channel_is_shown_on_white(mode, tmp_path):
    ink = Image.new(mode, (8, 6), "black")
    ink.putalpha(Image.fromarray(GREY))
    assert (shown(ink, tmp_path / "a.png") == 255 - GREY[..., None]).all()


@pytest.mark.parametrize("suffix", ["png", "gif"])
def test_a_transparent_palette_entry_is_white(suffix, tmp_path):
    picture = Image.fromarray((GREY > 127).astype(np.uint8))
    picture.putpalette([0, 0, 0, 200, 0, 0])
    expected = np.where(GREY[..., None] > 127, [200, 0, 0], 255)
    assert (shown(picture, tmp_path / f"a.{suffix}", transparency=0) == expected).all()


@pytest.mark.parametrize("profile", [None, b"damaged"])
def test_cmyk_gives_its_colours(profile, tmp_path):
    inks = Image.fromarray(COLOUR).convert("CMYK")
    assert (shown(inks, tmp_path / "a.tif", icc_profile=profile) == COLOUR).all()


def test_lab_gives_its_colours(tmp_path):
    spaces = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    lab = ImageCms.profileToProfile(Image.fromarray(COLOUR), *spaces, outputMode="LAB")
    assert np.abs(shown(lab, tmp_path / "a.tif") - COLOUR).mean() < 3


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_a_photo_taken_sideways_is_upright(suffix, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    sideways = Image.fromarray(np.rot90(COLOUR))
    assert (shown(sideways, tmp_path / f"a.{suffix}", exif=exif) == COLOUR).all()


def exif_of(*tags):
    entries = b"".join(struct.pack("<HHI4s", *tag) for tag in tags)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4)


SIDEWAYS = (0x0112, 3, 1, b"\6")


@pytest.mark.parametrize("suffix", ["png", "webp"])
@pytest.mark.parametrize(
    ("exif", "turns"),
    [
        (exif_of(SIDEWAYS, (282, 2, 3, b"72")), 1),  # a resolution that is text
        (exif_of(SIDEWAYS, (315, 2, 99, b"\xff")), 1),  # an author's name past the end
        (b"Exif\0\0no tags at all", 0),
    ],
)
def test_other_tags_may_be_odd_or_broken(exif, turns, suffix, tmp_path):
    stored = Image.fromarray(np.rot90(COLOUR, turns))
    assert (shown(stored, tmp_path / f"a.{suffix}", exif=exif, lossless=True) == COLOUR).all()
