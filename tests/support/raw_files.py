"""A small camera RAW file."""

import struct

import numpy as np
from PIL import Image
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from tests.support.pictures import encoded

COLOUR_FILTER_ARRAY = 32803


def directory(tags, offset):
    made = ImageFileDirectory_v2(prefix=b"II")
    for tag, value in tags.items():
        made[tag] = value
    return made.tobytes(offset)


def raw_file(preview_size, *, make="Maker", model="One", dng=True, orientation=1):
    """A sensor of 960 x 640 that saw red, behind a preview that is blue."""
    sensor = np.full((640, 960), 200, "<u2")
    sensor[::2, ::2] = 3000
    preview = encoded(Image.new("RGB", preview_size, "blue"))
    sensor_tags = {
        Base.NewSubfileType: 0,
        Base.ImageWidth: 960,
        Base.ImageLength: 640,
        Base.BitsPerSample: 16,
        Base.Compression: 1,
        Base.PhotometricInterpretation: COLOUR_FILTER_ARRAY,
        Base.StripOffsets: 0,  # Pillow counts this from the end of the directory
        Base.SamplesPerPixel: 1,
        Base.StripByteCounts: sensor.nbytes,
        Base.CFARepeatPatternDim: (2, 2),
        Base.CFAPattern: bytes([0, 1, 1, 2]),
    }
    rest = directory(sensor_tags, 8) + sensor.tobytes()
    main_tags = {
        Base.NewSubfileType: 1,
        Base.ImageWidth: preview_size[0],
        Base.ImageLength: preview_size[1],
        Base.BitsPerSample: (8, 8, 8),
        Base.Compression: 7,
        Base.PhotometricInterpretation: 6,
        Base.Make: make,
        Base.Model: model,
        Base.StripOffsets: 0,
        Base.Orientation: orientation,
        Base.SamplesPerPixel: 3,
        Base.StripByteCounts: len(preview),
        Base.SubIFDs: 8,
        Base.DateTimeOriginal: "2020:01:02 03:04:05",
    } | ({Base.DNGVersion: bytes([1, 4, 0, 0])} if dng else {})
    start = 8 + len(rest)
    return b"II*\0" + struct.pack("<I", start) + rest + directory(main_tags, start) + preview
