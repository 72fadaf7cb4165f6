"""Short texts that change when a file, or a part of carrycost itself, does.

The status line uses this, so it imports next to nothing.
"""

import os
from zlib import crc32

from carrycost import __version__

READING_ROOMS = ("readers", "content", "wire", "model")
RECKONING_ROOMS = ("jobs", "analysis", "store", "budget", "digest", "content", "model")
_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_rooms: dict[str, int] = {}


def code_stamp(*rooms: str) -> str:
    """Follow the source itself: an install from git changes without a new version number."""
    for room in rooms:
        if room not in _rooms:
            _rooms[room] = _checksum(os.path.join(_PACKAGE, room), 0)
    return __version__ + "".join(f"-{_rooms[room]:08x}" for room in rooms)


def _checksum(folder: str, running: int) -> int:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.endswith((".py", ".toml")):
            with open(entry.path, "rb", buffering=0) as file:
                running = crc32(file.read(), running)
        elif entry.name != "__pycache__" and entry.is_dir():
            running = _checksum(entry.path, running)
    return running


def catalog_stamp() -> str:
    """Change with the published prices. Importing genai-prices or its metadata takes too long."""
    from importlib.machinery import PathFinder

    package = PathFinder.find_spec("genai_prices")
    folders = (package and package.submodule_search_locations) or []
    files = [entry for folder in folders for entry in os.scandir(folder) if entry.is_file()]
    facts = sorted((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files)
    return f"{code_stamp('pricing')}-{crc32(repr(facts).encode()):08x}"
