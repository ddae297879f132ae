"""Starting to decompress in the middle of a gzip or deflate stream.

Inflating can begin at any block, given the 32 KiB of output before it (the window). Photos are
compressed already and refer to little of it, so with the unused bytes blanked a seek point is small
enough to be stored with each location. No index has to be shared between machines.
"""

import io
import itertools
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

WINDOW = 32768
GZIP = 16 + zlib.MAX_WBITS
GZIP_MAGIC = b"\x1f\x8b"
FEED = 4096  # packed bytes inflated at a time; they give 4 MiB at most

_GZIP_TRAILER = 8
_INDEX_HEADER = struct.Struct("<5sBBQQIII")  # indexed_gzip's exported index, as its zran.h describes it
_INDEX_POINT = struct.Struct("<QQBB")

# Deflate blocks that give no output, as (value, width in bits) fields. See RFC 1951, 3.2.6 and 3.2.7.
_EMPTY_FIXED_BLOCK = [(0b010, 3), (0, 7)]
_EMPTY_DYNAMIC_BLOCK = [
    *[(0b100, 3), (0, 5), (0, 5), (15, 4)],  # 257 literal codes, 1 distance code, 19 length codes
    *[(int(index in (2, 17)), 3) for index in range(19)],  # only "repeat zero" and "1" are used
    *[(1, 1), (127, 7), (1, 1), (107, 7), (0, 1), (0, 1)],  # 256 unused literals, then two one-bit codes
    (0, 1),  # end of block
]


class SeekPoint(NamedTuple):
    offset: int  # of the packed byte in which a block begins
    skipped_bits: int  # of that byte, which belong to the block before
    position: int  # in the unpacked stream
    window: bytes | None  # None where a gzip header begins


def inflate(packed: Iterable[bytes], point: SeekPoint) -> Iterator[bytes]:
    """The output from `point` on, across the joints of concatenated gzip files."""
    pieces = (piece for chunk in packed for piece in sliced(chunk))
    if point.window is None:
        inflater = zlib.decompressobj(GZIP)
    else:
        inflater = zlib.decompressobj(-zlib.MAX_WBITS, point.window)
        pieces = itertools.chain([_aligned(next(pieces, b""), point.skipped_bits)], pieces)  # type: ignore[assignment]
    trailer = 0 if point.window is None else _GZIP_TRAILER  # zlib takes it only after reading the header
    for piece in pieces:
        while piece:
            if inflater.eof:
                piece, trailer = piece[trailer:], max(0, trailer - len(piece))
                if not piece:
                    break
                inflater = zlib.decompressobj(GZIP)
            yield inflater.decompress(piece)
            piece = inflater.unused_data


def sliced(data: bytes, size: int = FEED) -> Iterator[bytes]:
    return (data[start : start + size] for start in range(0, len(data), size))


def later_points(point: SeekPoint, packed: bytes) -> Iterator[SeekPoint]:
    """The blocks, about 32 KiB apart, in packed bytes that begin at `point` and stay in one gzip file."""
    import indexed_gzip

    stream, lead = packed, 0
    if point.window is not None:  # make a gzip file of it, which begins with the window
        packer = zlib.compressobj(0, wbits=GZIP)
        stream = packer.compress(point.window) + packer.flush(zlib.Z_SYNC_FLUSH)
        stream, lead = stream + _aligned(packed, point.skipped_bits), len(point.window)
    index = io.BytesIO()
    with indexed_gzip.IndexedGzipFile(io.BytesIO(stream), spacing=WINDOW + 1, skip_crc_check=True) as file:
        file.build_full_index()
        file.export_index(fileobj=index)
    index.seek(0)
    count = _INDEX_HEADER.unpack(index.read(_INDEX_HEADER.size))[-1]
    base = point.offset + len(packed) - len(stream)
    for offset, position, bits, has_window in _INDEX_POINT.iter_unpack(index.read(count * _INDEX_POINT.size)):
        window = index.read(WINDOW) if has_window else None
        if window and position > lead and offset < len(stream):
            yield SeekPoint(base + offset - (bits > 0), -bits % 8, point.position + position - lead, window)


def thinned(point: SeekPoint, packed: bytes) -> SeekPoint:
    """The point with the bytes of its window blanked that `packed`, which follows it, never copies."""
    if not point.window:
        return point
    import numpy as np

    # Two windows that differ everywhere, and together spell each index: copied bytes give themselves away.
    index = np.arange(WINDOW)
    outputs = []
    for marks in (index % 256, index + index // 256 + 1):
        inflater = zlib.decompressobj(-zlib.MAX_WBITS, marks.astype(np.uint8).tobytes())
        outputs.append(np.frombuffer(inflater.decompress(_aligned(packed, point.skipped_bits), WINDOW), "u1"))
        if len(outputs[-1]) < WINDOW and not inflater.eof:
            return point
    low, high = (output[outputs[0] != outputs[1]] for output in outputs)
    used = (high - low - 1).astype(int) * 256 + low
    window = np.zeros(WINDOW, np.uint8)
    window[used] = np.frombuffer(point.window, np.uint8)[used]
    return point._replace(window=window[used.min(initial=WINDOW) :].tobytes())


def _aligned(packed: bytes, skipped_bits: int) -> bytes:
    """Puts empty blocks in place of the skipped bits, as Python's zlib can only start on a whole byte."""
    if not skipped_bits or not packed:
        return packed
    fields = list(_EMPTY_DYNAMIC_BLOCK) if skipped_bits % 2 else []
    while sum(width for _, width in fields) % 8 != skipped_bits:
        fields += _EMPTY_FIXED_BLOCK
    lead = length = 0
    for value, width in [*fields, (packed[0] >> skipped_bits, 8 - skipped_bits)]:
        lead |= value << length
        length += width
    return lead.to_bytes(length // 8, "little") + packed[1:]
