"""A progress bar for long work, on stderr."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_QUIET_SECONDS = 0.3  # work that ends sooner shows nothing


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """Yield a callback for (done, total); None where nobody is watching."""
    if not sys.stderr.isatty():
        yield None
        return
    due = time.monotonic() + _QUIET_SECONDS
    show = None
    with ExitStack() as stack:

        def advance(done: int, total: int) -> None:
            nonlocal due, show
            if time.monotonic() >= due:
                show = show or stack.enter_context(_bar(label))
                show(done, total)
                due = time.monotonic() + 0.1

        yield advance


@contextmanager
def _bar(label: str) -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console  # slow to import, so only once the work is long
    from rich.progress import Progress

    # No refresh thread: worker processes may be forked while the bar is up.
    with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task(label)
        yield lambda done, total: bar.update(task, completed=done, total=total, refresh=True)
