"""Ask a repository what became of a branch. It is only read, and never asked to fetch."""

import os
import re
from functools import cached_property
from pathlib import Path, PureWindowsPath

from carrycost.content.patterns import pattern
from carrycost.errors import InputError

_TIMEOUT_SECONDS = 120
_MAX_PATHS = 100  # more would not fit a command line on Windows
_MAX_FOLDER_CHARS = 4096  # no system opens a longer path, and a log may state any
_USUAL_BASES = ("origin/HEAD", "origin/main", "main", "origin/master", "master")
_SWITCH = pattern(r"checkout: moving from \S+ to (\S+)")
_REBASED = pattern(r"\(finish\): returning to refs/heads/(\S+)$")
_COMMITS = ("commit", "cherry-pick", "revert", "am")
_MERGE_OF_BRANCH = pattern(
    r"Merge pull request #\d+ from [^/\s]+/(\S+)"  # GitHub
    r"|Merge (?:remote-tracking branch '[^/']+/|branch ')([^']+)'"  # git and GitLab
    r"|Merged in (\S+)"  # Bitbucket
)
_PULL_REQUEST = pattern(r"^Merge pull request (#\d+) |\((?:pull request )?(#\d+)\)$")
_DIFF = ("diff-tree", "-p", "-U0", "--no-renames", "--no-ext-diff", "--no-textconv")
_LOCAL_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def repository_root(folder: str) -> Path | None:
    """Return the working tree that holds a folder, which may itself be gone."""
    if not os.path.isabs(folder) or len(folder) > _MAX_FOLDER_CHARS:
        return None
    path = str(Path(folder))
    while not os.path.exists(os.path.join(path, ".git")):
        if path == (path := os.path.dirname(path)):
            return None
    return Path(path)


def repository_name(folder: str) -> str:
    """Return one name for a repository's folders and worktrees, without running git."""
    if root := repository_root(folder):
        folder = str(root)
        if os.path.isfile(link := root / ".git"):
            target = link.read_text("utf-8", "replace").removeprefix("gitdir:").strip()
            folder = target if "/worktrees/" in target else folder
    return PureWindowsPath(re.split(r"[/\\]?\.(?:\w+[/\\])?worktrees[/\\]", folder)[0]).name


def environment_for_git(*, reading: bool = True) -> dict[str, str]:
    """Inside a git hook, GIT_DIR and its kin would point every command at the hook's repository."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(_LOCAL_VARIABLES)}
    return inherited | ({"GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"} if reading else {})


class Repository:
    def __init__(self, folder: str | Path, base: str | None = None) -> None:
        self._folder = os.fspath(folder)
        self._known_tips: dict[str, list[str]] = {}
        if not self._git("rev-parse", "--git-dir"):
            raise InputError(f"{folder}: git cannot open a repository here")
        names = [base, f"origin/{base}"] if base else _USUAL_BASES
        self._bases = list(dict.fromkeys(filter(None, map(self._commit, names))))
        if not self._bases:
            wanted = f"no branch {base}" if base else "neither main nor master"
            raise InputError(f"{folder}: it has {wanted}; name the branch merged into with --base")

    def verdict(self, branch: str, since: int) -> bool | None:
        """Return True if merged after `since` (Unix s), False if deleted unmerged, else None."""
        if self._was_merged(branch, since):
            return True
        if not (tips := self._tips(branch)):
            return None
        if branch in self._last_commits and any(
            self._was_merged(other, since) for other in self._stacked_on(tips[0])
        ):
            return True
        return None if self._git("for-each-ref", "--count=1", "--contains", tips[0]) else False

    def mentions(self, reference: str, since: int) -> bool:
        """Say whether a commit on the base is that of a pull request (#12) or names a ticket."""
        if reference.startswith("#"):
            return reference in self._merges
        named = re.compile(rf"(?<![^\W_]){re.escape(reference)}(?![^\W_])", re.IGNORECASE)
        return any(time >= since and named.search(subject) for time, subject in self._subjects)

    def _was_merged(self, branch: str, since: int) -> bool:
        return any(time >= since for time in self._merges.get(branch, ())) or any(
            self._took_in(base, tip, since, branch in self._last_commits)
            for tip in self._tips(branch)
            for base in self._bases
        )

    def _tips(self, branch: str) -> list[str]:
        """Return where a branch is, here and at the origin, or where it was when it was deleted."""
        if branch not in self._known_tips:
            refs = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
            tips = set(map(self._commit, refs)) - {""}
            if not tips and (last := self._last_commits.get(branch)):
                tips = {self._commit(last)} - {""}
            self._known_tips[branch] = sorted(tips)
        return self._known_tips[branch]

    def _stacked_on(self, tip: str) -> list[str]:
        """Return the branches built on an unmerged one. A squash of any takes its work along."""
        if any(self._git("merge-base", base, tip).strip() == tip for base in self._bases):
            return []
        lasts = "\n".join([*self._last_commits.values(), f"^{tip}"])
        walk = ("rev-list", "--ancestry-path", "--ignore-missing", "--stdin")
        above = set(self._git(*walk, given=lasts).split())
        return [name for name, last in self._last_commits.items() if last in above]

    def _took_in(self, base: str, tip: str, since: int, has_commits: bool) -> bool:
        fork = self._git("merge-base", base, tip).strip()
        if fork == tip:  # which also holds for a new branch with no commit of its own
            is_recent = int(self._git("rev-list", "-1", "--timestamp", tip).split()[0]) >= since
            return is_recent and (has_commits or tip not in self._mainline)
        if not fork:
            return False
        changed = self._git("diff-tree", "-r", "--name-only", "--no-renames", "-z", fork, tip)
        if not (paths := changed.split("\0")[:-1]):
            return False
        touching = paths if len(paths) <= _MAX_PATHS else []
        commits = self._git("rev-list", "--no-merges", f"{fork}..{base}", "--", *touching)
        landed = self._patches("--stdin", commits=commits)
        if self._patches(fork, tip) & landed:
            return True  # squashed
        own = self._patches("--stdin", commits=self._git("rev-list", f"{fork}..{tip}"))
        return bool(own) and own <= landed  # rebased

    def _patches(self, *what: str, commits: str = "") -> set[str]:
        """Without context lines, a patch keeps its id when its neighbours have changed."""
        diff = self._git(*_DIFF, *what, given=commits)
        return {
            line.split()[0] for line in self._git("patch-id", "--stable", given=diff).splitlines()
        }

    @cached_property
    def _mainline(self) -> frozenset[str]:
        return frozenset(self._git("rev-list", "--first-parent", *self._bases).split())

    @cached_property
    def _subjects(self) -> list[tuple[int, str]]:
        lines = self._git("rev-list", "--format=>%ct %s", *self._bases).split("\n")
        pairs = (line[1:].partition(" ") for line in lines if line.startswith(">"))
        return [(int(time), text) for time, _, text in pairs if not text.startswith("Revert ")]

    @cached_property
    def _merges(self) -> dict[str, list[int]]:
        """When each branch and each pull request was merged, by the commits' subjects."""
        merges: dict[str, list[int]] = {}
        for time, subject in self._subjects:
            for found in (_MERGE_OF_BRANCH.match(subject), _PULL_REQUEST.search(subject)):
                # Pulling a branch into itself leaves such a subject too.
                if found and not subject.endswith(f" into {found[found.lastindex or 0]}"):
                    merges.setdefault(found[found.lastindex or 0], []).append(time)
        return merges

    @cached_property
    def _last_commits(self) -> dict[str, str]:
        """The last commit made on each branch. HEAD's log outlives a branch that is deleted."""
        walk = ("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs")
        commits: dict[str, str] = {}
        branch = ""
        for line in reversed(self._git(*walk, "HEAD", "--").split("\n")):
            commit, _, action = line.partition(" ")
            if switch := _SWITCH.match(action):
                branch = switch[1]
            elif rebased := _REBASED.search(action):
                if (branch := rebased[1]) in commits:
                    commits[branch] = commit
            elif action.startswith(_COMMITS):
                commits[branch] = commit
        for line in self._git(*walk[:-1], "--format=%H %gD %gs", "--branches").split("\n"):
            if found := re.match(r"(\w+) (?:refs/heads/)?(\S+)@\{\d+\} commit", line):
                commits.setdefault(found[2], found[1])  # made in another worktree
        return commits

    def _commit(self, name: str) -> str:
        if "\0" in name:
            return ""
        verify = ("rev-parse", "--quiet", "--verify", "--end-of-options")
        return self._git(*verify, f"{name}^{{commit}}").strip()

    def _git(self, *words: str, given: str = "") -> str:
        """Return a command's output, or "" if it failed: to git, failing is a way to say no."""
        import subprocess  # not for the status line, which only looks for a repository's root

        try:
            done = subprocess.run(
                ["git", "-C", self._folder, "-c", "core.fsmonitor=", "--literal-pathspecs", *words],
                input=given.encode("utf-8", "surrogateescape"),
                capture_output=True,
                env=environment_for_git(),
                timeout=_TIMEOUT_SECONDS,
                check=False,
            )
        except FileNotFoundError:
            raise InputError("verdicts from git need the git program; install it") from None
        except subprocess.TimeoutExpired:
            raise InputError(
                f"{self._folder}: git {words[0]} took over {_TIMEOUT_SECONDS} s"
            ) from None
        return "" if done.returncode else done.stdout.decode("utf-8", "surrogateescape")
