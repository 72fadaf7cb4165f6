"""Results that can be worked out again, and the stamps that say when they are stale.

Any fault here is only a cache miss. The status line uses this, so it imports next to nothing.
"""

import os
from functools import cache
from zlib import crc32

import carrycost
from carrycost.settings.home import home, private_folder

_FOLDER = "cache"
_KEPT = 100  # files of one kind; the least recently written go
_KEPT_BYTES = 2**27  # of one kind, unless the newest file alone is larger

_PACKAGE = os.path.dirname(carrycost.__file__)


def recall(kind: str, key: str) -> bytes | None:
    """Return what was last remembered under exactly this key."""
    try:
        with open(os.path.join(home(), _FOLDER, kind, _name(key)), "rb") as file:
            seal, data = file.readline(), file.read()
    except OSError:
        return None
    return data if seal == _seal(key, data) else None


def remember(kind: str, key: str, data: bytes) -> None:
    """Readers check the seal, so a write that is killed, short or mixed with another is safe."""
    try:
        folder = private_folder(_FOLDER, kind)
        with open(os.path.join(folder, _name(key)), "wb") as file:
            file.write(_seal(key, data) + data)
        _prune(folder)
    except OSError:
        pass


def _prune(folder: str) -> None:
    room = _KEPT_BYTES
    newest_first = sorted(os.scandir(folder), key=lambda file: -file.stat().st_mtime_ns)
    for number, file in enumerate(newest_first):
        room -= file.stat().st_size
        if number >= _KEPT or (number and room < 0):
            os.unlink(file)


def clear() -> str:
    """Delete the cache. Return its folder if some of it is still there."""
    import shutil

    shutil.rmtree(folder := os.path.join(home(), _FOLDER), ignore_errors=True)
    return folder if any(files for _, _, files in os.walk(folder)) else ""


def _name(key: str) -> str:
    return f"{crc32(ascii(key).encode()):08x}"


def _seal(key: str, data: bytes) -> bytes:
    return f"{key!a} {len(data)} {crc32(data)}\n".encode()


@cache
def code_stamp() -> str:
    """Follow the text of all the source, so that the same code has one stamp on every machine."""
    if known := recall("code", _source_stamp(_PACKAGE)):
        return known.decode()
    running = 0
    for path in _source_files(_PACKAGE):
        with open(path, "rb", buffering=0) as file:
            running = crc32(file.read(), running)
    return f"{carrycost.__version__}-{running:08x}"


def remember_code_stamp() -> None:
    """Spare the next run from reading the source, unless a file's stamp changes."""
    if not recall("code", key := _source_stamp(_PACKAGE)):
        remember("code", key, code_stamp().encode())


def catalog_stamp() -> str:
    """Change with the published prices and with our own code, without opening a file.

    The status line has no time to import genai-prices or its metadata, or for `code_stamp`.
    """
    from importlib.machinery import PathFinder

    package = PathFinder.find_spec("genai_prices")
    folders = (package and package.submodule_search_locations) or []
    paths = sorted(entry.path for at in folders for entry in os.scandir(at) if entry.is_file())
    return f"{_stamp_of(paths)}{_source_stamp(_PACKAGE)}"


@cache
def _source_stamp(folder: str) -> str:
    return _stamp_of(_source_files(folder))


def _stamp_of(paths: list[str]) -> str:
    return f"{crc32(' '.join(file_stamp(os.stat(path)) for path in paths).encode()):08x}"


def _source_files(folder: str) -> list[str]:
    paths = []
    for entry in os.scandir(folder):
        if entry.name.endswith((".py", ".toml")):
            paths.append(entry.path)
        elif entry.name != "__pycache__" and entry.is_dir():
            paths += _source_files(entry.path)
    return sorted(paths)


def file_stamp(status: os.stat_result) -> str:
    """Return the size, then what else changes with the content. A copy can keep the mtime."""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"
