"""Spreading work over the cores, with a progress bar."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import joblib
from rich.console import Console
from rich.progress import track


@dataclass(frozen=True)
class Runner:
    workers: int | None = None  # processes; by default one for each core
    progress: bool = True  # on standard error
    on_skip: Callable[[str], None] = warnings.warn  # told of each photo that cannot be used

    def map[Result](
        self, function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]], title: str
    ) -> Iterator[Result]:
        """Results in the tasks' order.

        joblib's processes never run the caller's script again, so it needs no `__main__` guard.
        """
        workers = max(1, min(self.workers or joblib.cpu_count(), len(tasks)))
        pool = joblib.Parallel(workers, return_as="generator", max_nbytes=None, initializer=_use_one_thread)
        results = pool(joblib.delayed(function)(*task) for task in tasks)
        if not self.progress:
            return results
        return iter(track(results, title, total=len(tasks), console=Console(stderr=True)))


def _use_one_thread() -> None:
    cv2.setNumThreads(1)
