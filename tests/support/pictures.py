"""Pictures and picture files, made from a seed."""

import io
import struct

import cv2
import numpy as np
from PIL import Image, ImageCms, ImageDraw, ImageFont
from PIL.ExifTags import GPS, IFD, Base

PARIS = {
    GPS.GPSLatitudeRef: "N",
    GPS.GPSLatitude: (48, 51, 36),
    GPS.GPSLongitudeRef: "E",
    GPS.GPSLongitude: (2, 17, 24),
}


def picture(seed=0, size=(320, 240)):
    """Detail at every scale and less of it at the finer ones, as in a photo."""
    generator = np.random.default_rng(seed)
    layers = (
        cv2.resize(
            generator.normal(0, 50 / side**0.5, (side, side, 3)).astype("f4"),
            size,
            interpolation=cv2.INTER_CUBIC,
        )
        for side in (3, 8, 20, 50)
    )
    return Image.fromarray((128 + sum(layers)).clip(0, 255).astype(np.uint8))


def encoded(image, format_name="JPEG", **options):
    if format_name == "HEIF":
        import pillow_heif

        pillow_heif.register_heif_opener()
        options = {"quality": 70, "enc_params": {"preset": "ultrafast"}} | options
    elif format_name == "JXL":
        metadata = {name: options.get(name) for name in ("exif", "xmp", "icc_profile")}
        return encode_jxl(np.asarray(image), **metadata)
    elif format_name == "AVIF":
        options = {"speed": 10, "max_threads": 1} | options
    image.save(output := io.BytesIO(), format_name, **options)
    return output.getvalue()


def encode_jxl(samples, exif=None, xmp=None, icc_profile=None, **options):
    """A bare codestream, or a container if there is metadata. `options` go to `jpegxl_encode`."""
    from imagecodecs import jpegxl_encode

    options = {"effort": 1, "lossless": False, "usecontainer": bool(exif or xmp)} | options
    data = jpegxl_encode(samples, iccprofile=icc_profile, **options)
    if exif:
        data += pack_box(b"Exif", bytes(4) + exif.removeprefix(b"Exif\0\0"))
    return data + pack_box(b"xml ", xmp) if xmp else data


def pack_box(kind, content):
    return struct.pack(">I4s", 8 + len(content), kind) + content


def exif(taken=None, gps=None, offset=None, **main_tags):
    """An EXIF block. Main tags go by name, such as Orientation=6."""
    block = Image.Exif()
    block.update({Base[name]: value for name, value in main_tags.items()})
    details = {Base.DateTimeOriginal: taken, Base.OffsetTimeOriginal: offset}
    if details := {tag: value for tag, value in details.items() if value}:
        block[IFD.Exif] = details
    if gps:
        block[IFD.GPSInfo] = gps
    return block.tobytes()


def display_p3():
    """sRGB's profile with the wider primaries put in."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    primaries = {
        b"rXYZ": (0.5151, 0.2412, -0.0011),
        b"gXYZ": (0.292, 0.6922, 0.0419),
        b"bXYZ": (0.1571, 0.0666, 0.7841),
    }
    for tag, xyz in primaries.items():
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(value * 65536) for value in xyz))
    return bytes(profile)


def repost(image):
    """Halved and recompressed, as a social network might."""
    return encoded(image.resize((image.width // 2, image.height // 2)), quality=60)


def meme(template, text, letter_share=0.06):
    image = template.copy()
    font = ImageFont.load_default(round(image.height * letter_share))
    ImageDraw.Draw(image).text(
        (image.width / 2, image.height * 0.9), text, "white", font, "mm", stroke_width=1, stroke_fill="black"
    )
    return image


def jpeg(seed, size=(320, 240), mark=b""):
    """`mark` follows the picture, so it changes the bytes and not the pixels."""
    return encoded(picture(seed, size)) + mark


def fill(folder, count, first=0):
    """Put different photos, from 0000.jpg on, in a folder, and return it."""
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(first, first + count):
        (folder / f"{seed:04}.jpg").write_bytes(jpeg(seed))
    return folder
