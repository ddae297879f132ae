import struct

import numpy as np
import pytest
from PIL import Image, ImageCms
from PIL.PngImagePlugin import PngInfo

from scenetag.photos.decode import decode
from tests.support.pictures import display_p3, encoded, picture

WHITE = (255, 255, 255)


def colour_of(data):
    return pytest.approx(decode(data).rgb.mean(axis=(0, 1)).tolist(), abs=3)


def flat(mode, colour):
    return Image.new(mode, (64, 64), colour)


@pytest.mark.parametrize(
    ("mode", "colour", "format_name", "shown"),
    [
        ("L", 90, "JPEG", (90, 90, 90)),
        ("1", 1, "TIFF", WHITE),
        ("LA", (0, 128), "PNG", (127, 127, 127)),
        ("RGBA", (255, 0, 0, 0), "PNG", WHITE),
        ("RGBA", (255, 0, 0, 128), "WEBP", (255, 127, 127)),
        ("RGBA", (0, 0, 0, 0), "HEIF", WHITE),
        ("RGBA", (0, 0, 0, 0), "AVIF", WHITE),
        ("RGBA", (0, 0, 0, 0), "JXL", WHITE),
        ("CMYK", (0, 255, 255, 0), "JPEG", (255, 0, 0)),
        ("CMYK", (255, 0, 0, 0), "TIFF", (0, 255, 255)),
        ("LAB", (137, 128, 128), "TIFF", (128, 128, 128)),
        ("I;16", 16448, "PNG", (64, 64, 64)),
        ("I;16B", 16448, "TIFF", (64, 64, 64)),
        ("I;16", 16448, "JXL", (64, 64, 64)),
        ("I", 16448, "TIFF", (64, 64, 64)),
        ("F", 0.25, "TIFF", (64, 64, 64)),
    ],
)
def test_each_kind_of_pixel_has_the_colour_that_a_viewer_shows(mode, colour, format_name, shown):
    assert list(shown) == colour_of(encoded(flat(mode, colour), format_name))


@pytest.mark.parametrize("format_name", ["PNG", "GIF"])
def test_a_palette_is_looked_up_and_its_transparent_entry_is_white(format_name):
    image = flat("P", 1)
    image.putpalette([0, 0, 0, 10, 200, 30])
    assert colour_of(encoded(image, format_name)) == [10, 200, 30]
    assert list(WHITE) == colour_of(encoded(image, format_name, transparency=1))


@pytest.mark.parametrize("format_name", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "JXL"])
def test_a_wide_gamut_profile_is_applied(format_name):
    assert colour_of(encoded(flat("RGB", (200, 80, 60)), format_name, icc_profile=display_p3())) == [
        216,
        69,
        50,
    ]


@pytest.mark.parametrize(
    "profile",
    [b"not a profile", ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()],
    ids=["broken", "sRGB"],
)
def test_a_broken_or_srgb_profile_changes_nothing(profile):
    assert np.array_equal(decode(encoded(picture(), "PNG", icc_profile=profile)).rgb, picture())


@pytest.mark.parametrize(
    ("primaries", "transfer", "stored", "shown"),
    [
        (12, 13, (200, 80, 60), (216, 69, 50)),
        (9, 16, (97,) * 3, (100,) * 3),  # PQ: the grey card, at 26 candelas per square metre
        (9, 18, (97,) * 3, (101,) * 3),  # HLG: the same
        (9, 16, WHITE, WHITE),
        (1, 8, (55,) * 3, (128,) * 3),
    ],
)
def test_a_colour_space_named_by_number_is_converted_and_hdr_is_tone_mapped(
    primaries, transfer, stored, shown
):
    chunks = PngInfo()
    chunks.add(b"cICP", bytes([primaries, transfer, 0, 1]))
    assert list(shown) == colour_of(encoded(flat("RGB", stored), "PNG", pnginfo=chunks))
    named = {"color_primaries": primaries, "transfer_characteristics": transfer, "matrix_coefficients": 6}
    assert list(shown) == colour_of(encoded(flat("RGB", stored), "HEIF", full_range_flag=1, **named))
    avif = bytearray(encoded(flat("RGB", stored), "AVIF"))
    struct.pack_into(">HH", avif, avif.index(b"colrnclx") + 8, primaries, transfer)
    assert list(shown) == colour_of(bytes(avif))
