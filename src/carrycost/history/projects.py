"""One name for a repository, wherever and however often it is checked out."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from carrycost.content.patterns import pattern
from carrycost.files.git import repository_root

if TYPE_CHECKING:
    from carrycost.history.outline import Outline
    from carrycost.model.session import Session

# shop/.worktrees/x, shop/.claude/worktrees/x, shop-worktrees/x and shop.git/worktrees/x
_WORKTREE = pattern(r"(?:/\.(?:\w+/)?|\.git/|[-.])worktrees/")
# ~/.claude-worktrees/shop/x
_SHARED_WORKTREES = pattern(r"/\.\w+-worktrees/([^/]+)")
_ORIGIN = pattern(r'^\[remote "origin"\][^\[]*?^\s*url\s*=\s*"?([^"\n]+)', re.MULTILINE)


def project_name(folder: str, repository: str = "") -> str:
    """Return a session's project: its repository if that is known, else what its path shows."""
    path = folder.replace("\\", "/")
    if repository or "/" not in path:  # an app's label, a hash or a pseudonym
        return repository or folder
    shared = _SHARED_WORKTREES.search(path)
    return _last_name(shared[1] if shared else _WORKTREE.split(path)[0]) or folder


def project_of(session: "Session | Outline") -> str:
    return project_name(session.project, session.repository)


def find_repository(folder: str, logged_remote: str) -> str:
    """Name the repository by its origin, on this disk or in the log, or else by its root folder.

    The name leaves out the host and the owner, so that a fork or a mirror is the same project.
    """
    root = None if folder.startswith(("\\\\", "//")) else repository_root(folder)  # no network
    if root is None or str(root) == os.path.expanduser("~"):  # it holds only the user's dotfiles
        return _last_name(logged_remote)
    git, origin = root / ".git", None
    with suppress(OSError, ValueError):
        if git.is_file():
            git = root / _read(git).removeprefix("gitdir:").strip()
        if (git / "commondir").is_file():
            git = Path(os.path.normpath(git / _read(git / "commondir").strip()))
            root = git.parent if git.name.startswith(".") else git
        origin = _ORIGIN.search(_read(git / "config"))
    return _last_name(origin[1] if origin else logged_remote or str(root))


def _last_name(address: str) -> str:
    """A remote's address may hold a password before its path, or a token after it."""
    path = address.strip().partition("?")[0].rstrip("/\\").removesuffix(".git").rstrip("/\\")
    return re.split(r"[/\\:@]", path)[-1].lower()


def _read(path: Path) -> str:
    return path.read_text("utf-8", "replace")
