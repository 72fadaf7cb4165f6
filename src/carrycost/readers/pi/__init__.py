"""pi: a header, then one entry per line in `sessions/<folder>/<time>_<id>.jsonl`.

Entries form a tree by `parentId`: every branch was billed, and a request's context is its
ancestors. The first version has no ids. A `compaction` names the first entry that it keeps. A
fork is a new file that copies entries with their usage. An answer that broke off has zero usage
and is not sent again. Input leaves the cache out, except where the total shows that it does not.
"""

import re
from pathlib import Path

from carrycost.model.session import Log
from carrycost.readers.places import folder
from carrycost.readers.reader import ReadOptions

NAME = "pi"
VERSION = 1
PATTERNS = ("*.jsonl",)

_HEADER = re.compile(rb'"type"\s*:\s*"session"')


def usual_places() -> list[Path]:
    default = Path.home() / ".pi" / "agent"
    homes = dict.fromkeys((folder("PI_CODING_AGENT_DIR", default), default))
    return [home / "sessions" for home in homes]


def recognises(path: Path, head: bytes) -> bool:
    first = head.lstrip().partition(b"\n")[0]
    return bool(_HEADER.search(first)) and b'"cwd"' in first


def side_files(path: Path) -> list[Path]:
    return []


def read(path: Path, options: ReadOptions) -> Log:
    from carrycost.readers.pi.tree import read_tree

    return read_tree(path, options)
