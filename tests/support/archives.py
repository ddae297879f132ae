"""Makers of archives and unpacked exports, from a mapping of paths to bytes, text or JSON values."""

import gzip
import io
import json
import struct
import tarfile
import zipfile
import zlib

KINDS = ("zip", "tar", "tar.gz")


def as_bytes(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content)).encode()


def zip_bytes(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(output := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return output.getvalue()


def tar_bytes(files, mtime=0):
    with tarfile.open(fileobj=(output := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            header, data = tarfile.TarInfo(name), as_bytes(content)
            header.size, header.mtime = len(data), mtime
            archive.addfile(header, io.BytesIO(data))
    return output.getvalue()


def packed(files, kind):
    if kind == "zip":
        return zip_bytes(files)
    return tar_bytes(files) if kind == "tar" else gzip.compress(tar_bytes(files), 6)


def write(path, files):
    """An archive of the kind that the name says, or else a folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind := next((kind for kind in (*KINDS, "tgz") if path.name.endswith(f".{kind}")), None):
        path.write_bytes(packed(files, kind))
        return path
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(as_bytes(content))
    return path


def one_member_zip(name, data, stored, *, method, flags=0, size=None):
    """A zip that `zipfile` cannot write: `stored` is taken to be `data`, packed by `method`."""
    common = struct.pack(
        "<HHHIIIIHH", 21, flags, method, 0, zlib.crc32(data), len(stored), size or len(data), len(name), 0
    )
    member = b"PK\3\4" + common + name + stored
    directory = b"PK\1\2\x15\0" + common + bytes(14) + name
    return member + directory + b"PK\5\6" + struct.pack("<4xHHIIH", 1, 1, len(directory), len(member), 0)


def deflate64_zip(name, data):
    import inflate64

    packer = inflate64.Deflater()
    return one_member_zip(name.encode(), data, packer.deflate(data) + packer.flush(), method=9)
