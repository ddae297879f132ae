"""Tagging from each kind of archive, against the unpacked folder.

python -m benchmarks.archives ORIGINALS --work DIR
"""

import argparse
import statistics
import tarfile
import zipfile
from pathlib import Path

from benchmarks.cluster_photos import local_rate
from benchmarks.photos import distinct_photos

TARGETS = {"zip": 0.9, "tar": 0.9, "tar.gz": None}


def pack(folder: Path, archive: Path) -> Path:
    if archive.exists():
        return archive
    unfinished = archive.with_suffix(".part")
    if archive.suffix == ".zip":
        with zipfile.ZipFile(unfinished, "w", zipfile.ZIP_DEFLATED) as packer:
            for photo in sorted(folder.iterdir()):
                packer.write(photo, photo.name)
    else:
        with tarfile.open(unfinished, "w:gz" if archive.suffix == ".gz" else "w") as tar:
            tar.add(folder, "photos")
    return unfinished.rename(archive)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("originals", type=Path, help="a folder of JPEG files to make the photos from")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--photos", type=int, default=1200)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    count = options.photos
    folder = distinct_photos(options.originals, options.work / f"photos-{count}", count)
    sources = [folder, *(pack(folder, options.work / f"photos-{count}.{kind}") for kind in TARGETS)]
    rounds = [[local_rate(source, count) for source in sources] for _ in range(options.rounds)]
    unpacked, *rates = map(statistics.median, zip(*rounds, strict=True))
    print(f"folder: {unpacked:.1f} photos a second")
    for (kind, target), rate in zip(TARGETS.items(), rates, strict=True):
        wanted = f" (target {target:.0%})" if target else ""
        print(f"{kind}: {rate:.1f} photos a second, {rate / unpacked:.0%} of the folder's{wanted}")


if __name__ == "__main__":
    main()
