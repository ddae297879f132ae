"""The whole `scenetag tag` command beside rclip's indexer, in turns, and one photo from a cold start.

    python -m benchmarks.throughput DATA --work DIR [--size social|camera]

Both use every core and their default settings, and both pay for their own start.
"""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.photos import distinct_photos
from benchmarks.rclip_indexer import Rclip
from tests.support.commands import run

TARGETS = {"social": "at least 2.5, aim 3", "camera": "at least 3, aim 4"}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of reference photos")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--size", choices=TARGETS, action="append", help="default: both")
    parser.add_argument("--photos", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    run("download")
    rclip = Rclip(arguments.work.resolve())
    for size in arguments.size or TARGETS:
        photos = distinct_photos(arguments.data / "timing" / size, arguments.work / size, arguments.photos)
        rounds = [
            (tag(photos, arguments.photos), index(rclip, photos, arguments.photos))
            for _ in range(arguments.rounds)
        ]
        report(size, arguments.photos, rounds)
        alone = median(tag(min(photos.iterdir()), 1).seconds for _ in range(3))
        print(f"{size}: one photo from a cold start in {alone:.2f} s (target: under 2)")


def tag(source: Path, count: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        catalog = Path(folder, "catalog.db")
        cost, _ = measured(lambda: run("tag", source, "--db", catalog))
        assert json.loads(run("status", "--format", "json", "--db", catalog).stdout)["done"] == count
    return cost


def index(rclip: Rclip, photos: Path, count: int) -> Cost:
    cost, stored = measured(lambda: rclip.index(photos))
    assert stored == count
    return cost


def measured(action: Callable[[], object]) -> tuple[Cost, object]:
    before, start = os.times(), time.perf_counter()
    result = action()
    seconds, after = time.perf_counter() - start, os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(seconds, cpu), result


def report(size: str, count: int, rounds: list[tuple[Cost, Cost]]) -> None:
    for name, costs in zip(("scenetag", "rclip with random weights"), zip(*rounds, strict=True), strict=True):
        rates = ", ".join(f"{count / cost.seconds:.1f}" for cost in costs)
        cpu_ms = 1000 * median(cost.cpu_seconds for cost in costs) / count
        print(f"{size}, {count:,} files, {name}: {rates} photos a second; {cpu_ms:.1f} CPU ms a photo")
    ratio = median(theirs.seconds / ours.seconds for ours, theirs in rounds)
    print(f"{size}: {ratio:.2f} times as fast as rclip (target: {TARGETS[size]})", flush=True)


if __name__ == "__main__":
    main()
