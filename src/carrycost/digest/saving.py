"""Keep the full data, byte for byte, where only the user can read it."""

import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256

from carrycost.settings.digest import digest_settings
from carrycost.settings.home import home, private_folder

FOLDER = "saved"

_NAME_CHARS = 16
_OURS = re.compile(rf"[0-9a-f]{{{_NAME_CHARS}}}\.(?:txt|part)")
_NEEDS_NO_QUOTES = re.compile(r"[\w@%+=:,./-]+")
_FLAGS = (
    "[--where F=V] [--grep RE] [--since T] [--until T] [--rows A:B] [--fields F,G] "
    "[--group-by F --sum G] [--highest F] [--record N]"
)


def save(data: bytes | Iterable[bytes]) -> str:
    """Write the data under the carrycost home, named by its content, and return the path.

    Older files go when they pass the [digest] settings keep_days and keep_mb. Raises OSError.
    """
    settings, folder = digest_settings(), private_folder(FOLDER)
    partial = os.path.join(folder, f"{os.urandom(_NAME_CHARS // 2).hex()}.part")
    content = sha256()
    try:
        with open(partial, "xb", opener=open_private) as file:
            for chunk in [data] if isinstance(data, bytes) else data:
                content.update(chunk)
                file.write(chunk)
        path = _path(content.hexdigest())
        os.replace(partial, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(partial)
    _prune(folder, path, settings.keep_days, settings.keep_mb)
    return path


def saved_path(data: bytes) -> str:
    """Return the path that `save` gives this data, without saving it."""
    return _path(sha256(data).hexdigest())


def is_saved(path: str) -> bool:
    return os.path.dirname(os.path.abspath(path)) == os.path.join(home(), FOLDER)


def _path(content_hash: str) -> str:
    return os.path.join(home(), FOLDER, f"{content_hash[:_NAME_CHARS]}.txt")


def open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _prune(folder: str, newest: str, keep_days: int, keep_mb: int) -> None:
    """Remove the oldest files first, but never the one just saved or one still being written."""
    files = []
    for entry in os.scandir(folder):
        with suppress(OSError):  # another process prunes too
            if _OURS.fullmatch(entry.name):
                files.append((entry.stat().st_mtime, entry.stat().st_size, entry.path))
    total, now = sum(size for _, size, _ in files), time.time()
    for changed, size, path in sorted(files):
        is_in_use = path == newest or (path.endswith(".part") and now - changed < 86400)
        if not is_in_use and (now - changed > keep_days * 86400 or total > keep_mb * 10**6):
            with suppress(OSError):
                os.remove(path)
            total -= size


def command_footer(path: str, flags: Iterable[str] = ()) -> str:
    """Return a digest's last line: the command that reads a part of the file at `path`.

    `flags` are those that the file needs to be read the same way again, such as its encoding.
    """
    return f"Full data: carrycost digest {' '.join(map(_quoted, [path, *flags]))} {_FLAGS}"


def _quoted(word: str) -> str:
    if _NEEDS_NO_QUOTES.fullmatch(word):
        return word
    return f'"{word}"' if os.name == "nt" else "'" + word.replace("'", "'\\''") + "'"
