"""Opening a picture file as 8-bit RGB."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scsl_cli.common.errors import InputError, reading

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

# Pillow's modes whose type does not say which value is white.
DEEP_MODES = {"I": "signed or 32-bit integers", "F": "floating-point numbers"}


def open_image(path: Path) -> "Picture":
    """Return a picture upright, with 16-bit greys scaled, and with white behind it."""
    from PIL import Image, ImageOps

    with reading(path, "an image"), Image.open(path) as stored:
        picture = ImageOps.exif_transpose(stored)
        # Pillow opens a 16-bit PGM in mode I. Its own conversion would clip either at 255.
        if picture.mode.startswith("I;16") or (picture.mode, stored.format) == ("I", "PPM"):
            picture = Image.fromarray(np.rint(np.asarray(picture) / 257).astype(np.uint8))
        elif picture.mode in DEEP_MODES:
            raise InputError(
                f"{path} holds {DEEP_MODES[picture.mode]} (mode {picture.mode}), which do not say "
                "what is white. Save it with 8 or 16 unsigned bits."
            )
        if picture.has_transparency_data:
            white = Image.new("RGBA", picture.size, "white")
            picture = Image.alpha_composite(white, picture.convert("RGBA"))
        return picture.convert("RGB")


def is_deep_or_profiled(path: Path) -> bool:
    """Return whether a picture is grey in over 8 bits, or CMYK with a colour profile."""
    from PIL import Image

    with reading(path, "an image"), Image.open(path) as stored:
        has_profile = stored.mode == "CMYK" and bool(stored.info.get("icc_profile"))
        return has_profile or stored.mode.startswith(tuple(DEEP_MODES))
