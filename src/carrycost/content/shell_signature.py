"""A shell command's signature: the programs that print, with their subcommands.

A signature is built from an allow-list of places (a program's name, a subcommand, a format
flag, a file's base name, a host), so the value of an argument or a variable never gets in.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from carrycost.content.mask import base_name, host, mask
from carrycost.content.shell_words import Words, pipelines

_MAX_PROGRAMS = 2
_MAX_NESTING = 3


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_KEYWORDS = _names("{ ! if then else elif do while until")
_STRUCTURE = _names("} fi done for case esac function [ [[ test")
# Named only when nothing else in the script is: they print little or nothing.
_QUIET = _names(
    "cd pushd popd echo printf export unset set source . true false : sleep wait exit return "
    "break continue read local trap mkdir rmdir rm cp mv ln touch chmod chown kill pkill pwd "
    "which date gofmt goimports"
) | {
    "git add",
    "git mv",
    "git rm",
    "go build",
    "go vet",
    "cargo fmt",
    "ruff format",
    "git fetch",
    "git checkout",
    "git switch",
    "git stash",
    "sed -i",
}
_WRAPPERS = _names("sudo time timeout gtimeout env nohup nice exec command xargs npx bunx uvx")
_RUNNERS = {
    *((tool, "run") for tool in ("uv", "poetry", "pipenv", "pdm", "hatch", "pipx")),
    *((tool, "exec") for tool in ("bundle", "pnpm", "npm", "yarn", "mise", "direnv")),
    ("pnpm", "dlx"),
}
_FLAGS_WITH_VALUE = _names(
    "-C -c -R -f -n -u -I -p --repo --git-dir --work-tree --namespace --context --profile --region "
    "--with --python --project --directory --filter --prefix --cwd --group --extra"
)
_SHELLS = _names("sh bash zsh dash")
_INTERPRETERS = _SHELLS | _names("python node deno ruby perl php elixir tsx ts-node pwsh")
_FILE_READERS = _names("cat head tail sed awk less more bat nl jq yq xxd zcat type get-content")
_FETCHERS = _names("curl wget http xh")
_SQL_CLIENTS = _names("psql mysql mariadb sqlite3 duckdb clickhouse-client")
# The first argument of these is data. Of any other program, a plain word there is a subcommand.
_NO_SUBCOMMAND = _QUIET | _names(
    "grep egrep rg ag find fd ls tree wc du df diff stat file sort uniq cut tr tee ssh scp rsync "
    "ping dig man open pytest mypy pyright jest tsc eslint prettier sshpass htpasswd base64 lsof"
)
_TWO_LEVELS = _names("gh glab aws az gcloud kubectl") | {
    *(f"{tool} run" for tool in ("npm", "pnpm", "yarn", "bun", "mise")),
    *(f"git {group}" for group in ("stash", "worktree", "remote", "submodule")),
    *("docker compose", "go mod", "go tool", "uv pip", "uv tool"),
}
_FORMAT_FLAGS = _names("--csv --json --stat --oneline --name-only --name-status --help --version")

_is_assignment = re.compile(r"\w+\+?=").match
_is_subcommand = re.compile(r"[a-z][a-z:._-]{0,22}[a-z]$|[a-z:-]*e2e$|s3$|ec2$").match
_is_file = re.compile(
    r"[\w./\\~$:{}*@ -]*[\w*]\.[A-Za-z]\w{0,7}$|.*[/\\][\w.-]{2,}$|[A-Z]\w*file$"
).match
_VERSION_SUFFIX = re.compile(r"(?:(?<=python)|(?<=pip))[\d.]+(?:\.exe)?$|\.exe$")
_SQL_TABLE = re.compile(r"\bselect\b[^;]{0,1000}?\bfrom\s+\\?\"?([a-z_][\w.]*)", re.IGNORECASE)


@lru_cache(maxsize=4096)
def shell_signature(script: str) -> str:
    """Return `npm test` for `cd x && FOO=1 npm test -- a.ts 2>&1 | tail`."""
    loud, quiet = _programs(script, _MAX_NESTING)
    names = list(dict.fromkeys(loud or quiet[-1:]))
    return "; ".join(names[:_MAX_PROGRAMS]) + ("; …" if names[_MAX_PROGRAMS:] else "")


def _programs(script: str, depth: int) -> tuple[list[str], list[str]]:
    loud: list[str] = []
    quiet: list[str] = []
    for pipeline in pipelines(script):
        # Later commands only filter what the first one prints, unless that one merely feeds them.
        for words in pipeline:
            words = _unwrapped(words)
            if not words or words[0] == ">":
                break
            if words[0] in _SHELLS and depth and len(words) > 2 and words[1] in ("-c", "-lc"):
                inner = _programs(words[2][1:-1] if words[2][0] in "'\"" else words[2], depth - 1)
                loud += inner[0]
                quiet += inner[1]
                break
            name = words[0] if words[0] in _QUIET else _describe(words[0], words[1:])
            if name in _QUIET or name == "cat" or pipeline[-1] == [">"]:
                quiet.append(name)
            else:
                loud.append(name)
                break
    return loud, quiet


def _unwrapped(words: Words) -> Words:
    """Drop keywords, variables and launchers, and spell the program by its plain name."""
    at, launched = 0, False
    while at < len(words):
        word = words[at]
        if word in _STRUCTURE:
            break
        if launched and (word[0] == "-" or word[0].isdigit()):
            at += word in _FLAGS_WITH_VALUE
        elif word not in _KEYWORDS and not ("=" in word and _is_assignment(word)):
            program, rest = _program(word), words[at + 1 :]
            if rest and ((program, rest[0]) in _RUNNERS or (program, rest[0]) == ("python", "-m")):
                at += 1
            elif program not in _WRAPPERS or not rest:
                return [program, *rest]
            launched = True
        at += 1
    return []


@lru_cache(maxsize=1024)
def _program(word: str) -> str:
    name = base_name(word.strip("'\""))
    plain = re.fullmatch(r"[\w.+:<>-]+", name)
    return _VERSION_SUFFIX.sub("", name.lower()) if plain else "<program>"


def _describe(program: str, arguments: Words) -> str:
    if program == "sed" and any(word.startswith("-i") for word in arguments):
        return "sed -i"
    subject = _SUBJECTS.get(program, _subcommands)(program, arguments)
    flags = sorted(_FORMAT_FLAGS.intersection(arguments))
    parts = [*flags, *subject] if program in _SQL_CLIENTS else [*subject, *flags]
    return " ".join(filter(None, [program, *parts]))


def _subcommands(program: str, arguments: Words) -> Words:
    if program in _NO_SUBCOMMAND:
        return []
    at = 0
    if (
        program in ("git", "docker", "make", "npm", "pnpm", "yarn", "cargo")
        or program in _TWO_LEVELS
    ):
        while at < len(arguments) and arguments[at][0] == "-":
            at += 2 if arguments[at] in _FLAGS_WITH_VALUE else 1
    first, second = [*arguments[at : at + 2], "", ""][:2]
    if not _is_subcommand(first):
        return []
    if first == "api":
        return [first, _endpoint(arguments[at + 1 :])]
    if (first, second) == ("run", "test") and program != "mise":
        return [second]
    two_levels = program in _TWO_LEVELS or f"{program} {first}" in _TWO_LEVELS
    return [first, second] if two_levels and _is_subcommand(second) else [first]


def _endpoint(arguments: Words) -> str:
    """Name a REST path by its last collection: `repos/a/b/pulls/7/comments` is `comments`."""
    for word in arguments:
        path = word.strip("'\"").partition("?")[0]
        if path == "graphql":
            return path
        if "/" in path and "=" not in path and " " not in path:
            parts = path.strip("/").split("/")
            parts = parts[3:6] or ["repos"] if parts[0] == "repos" else parts[:1]
            named = [part for part in parts[::2] if _is_subcommand(part)]
            return "contents" if "contents" in named else "".join(named[-1:])
    return ""


def _file(program: str, arguments: Words) -> Words:
    operands = [word.strip("'\"") for word in arguments if word[0] != "-"]
    if program in ("sed", "awk", "jq", "yq"):  # the first operand is a program
        operands = operands[1:]
    return [base_name(word) for word in operands if len(word) < 300 and _is_file(word)][:1]


def _script(program: str, arguments: Words) -> Words:
    for word in arguments:
        if word in ("-c", "-e", "-p", "--eval", "-"):
            break
        if word[0] != "-":
            return _file(program, [word]) or _subcommands(program, arguments)
    return [] if _FORMAT_FLAGS.intersection(arguments) else ["<inline>"]


def _host(program: str, arguments: Words) -> Words:
    return [name for word in arguments if (name := host(word.strip("'\"")))][:1]


def _table(program: str, arguments: Words) -> Words:
    found = _SQL_TABLE.search(" ".join(arguments))
    return [mask(found[1].lower())] if found else []


_SUBJECTS: dict[str, Callable[[str, Words], Words]] = {
    **dict.fromkeys(_FILE_READERS, _file),
    **dict.fromkeys(_INTERPRETERS, _script),
    **dict.fromkeys(_FETCHERS, _host),
    **dict.fromkeys(_SQL_CLIENTS, _table),
}
