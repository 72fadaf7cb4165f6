"""Run one function over batches of work, in this process or on every core."""

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
Progress = Callable[[int, int], None]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def can_fork() -> bool:
    """A spawned worker imports the caller's script again, so a library may only fork unasked."""
    return sys.platform == "linux" and threading.active_count() == 1


@contextmanager
def processes(workers: int) -> Iterator[Executor | None]:
    """Yield a process pool, or None where one process is to do the work."""
    if workers < 2:
        yield None
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    context = get_context("fork" if can_fork() else "spawn")
    pool = ProcessPoolExecutor(workers, context, initializer=_start_worker)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    import signal

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent alone answers Ctrl-C
    gc.freeze()
    gc.set_threshold(100_000)  # the work makes millions of objects and almost no cycles


def batches(work: Sequence[T], size: Callable[[T], int], batch_size: int) -> list[list[T]]:
    """Group work into batches of about `batch_size`, largest first so that workers end together."""
    groups: list[list[T]] = []
    filled = batch_size
    for piece in sorted(work, key=size, reverse=True):
        if filled >= batch_size:
            groups.append([])
            filled = 0
        groups[-1].append(piece)
        filled += size(piece)
    return groups


def run(
    pool: Executor | None,
    function: Callable[[T], R],
    work: Sequence[T],
    progress: Progress | None = None,
    meanwhile: Callable[[], object] | None = None,
) -> Iterator[R]:
    """Yield each batch's result as it ends. `meanwhile` runs here while the pool is busy."""
    if pool is None:
        results: Iterator[R] = map(function, work)
    else:
        ending = as_completed([pool.submit(function, batch) for batch in work])
        results = (future.result() for future in ending)
        if meanwhile:
            meanwhile()
    for done, result in enumerate(results, 1):
        if progress:
            progress(done, len(work))
        yield result
