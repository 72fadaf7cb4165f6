"""Name a shell command by what it prints, without running it.

A command's outline is the programs that print, each with what seems to be its subject: a
subcommand, a file's base name, a host or a table. What seems a subcommand may be a password, so an
outline is only matched against settings. What is stored is the signature: the outline without the
words that are not known to be names.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from carrycost.content import known_words as known
from carrycost.content.file_names import has_known_type, may_be_path
from carrycost.content.known_words import words as _names
from carrycost.content.mask import base_name, host, mask
from carrycost.content.patterns import pattern

MAX_SCRIPT_CHARS = 4000  # of what is left after heredocs; a longer script is judged by its start

# Compiled when first used: the hook starts often, and most commands are plain.
_HEREDOC = (
    r"""(?<!<)<<-?[ \t]*(?:'([^'\n]++)'|"([^"\n]++)"|\\?([A-Za-z_][^\s;&|()<>'"]*+))([^\n]*+)\n"""
)
_TOKEN = r"""(?xs)
      [a-zA-Z_./-][^\s;&|()<>'"`$\\]*+(?![^\s;&|)])    # a plain word, first for speed
    | \d?(?:&?>>?[&|]?|<+&?)                           # a redirection; its target comes next
    | &&|\|\||;;|[;&|\n)]
    | (?<=[^\s;&|(<>])\(.*                             # a substitution too deep to follow
    | \#[^\n]*+
    | \[\[\s.*?(?:\s\]\]|\Z) | \(\(.*?(?:\)\)|\Z)      # a condition, arithmetic
    | \(
    | (?: @'\r?\n.*?\n'@ | @"\r?\n.*?\n"@              # PowerShell's here-strings
        | \$'(?:[^'\\]++|\\.)*+' | [$@]\{[^}]*+\} | '[^']*+' | `[^`]*+`
        | "(?:[^"\\$]++|\\.|\$\((?:[^()]++|\([^()]*+\))*+\)|\$)*+"
        | \((?:[^()]++|\([^()]*+\))*+\)                # a substitution, an array, a call
        | [^\s;&|()<>'"`$\\@]++ | [$@] | \\. )++
    | ['"`].*                                          # a quote that never closes
"""
_is_one_plain_command = re.compile(r"[\w ./:=@*,+~-]*+").fullmatch
_ENDS = frozenset(("&&", "||", ";", "&", "\n", "(", ")", ";;"))

Words = list[str]

SEPARATOR, MORE, INLINE = "; ", "…", "<inline>"

_MAX_PROGRAMS = 2
_MAX_NESTING = 3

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
# Flags that take no value. After any other, the next word may be its value.
_LAUNCHER_SWITCHES = _names(
    "- -- -0 -E -H -i -l -q -r -t -v -y --active --all-extras --bun --dev --foreground --frozen "
    "--isolated --locked --no --no-dev --no-install --no-project --no-sync --offline --quiet "
    "--script --silent --yes"
)
_LONG_SWITCHES = known.FORMAT_FLAGS | _names(
    "-- --compact-output --exit-status --follow --join-output --no-warnings --null-input --number "
    "--plain --quiet --raw-input --raw-output --regexp-extended --slurp --sort-keys --tab --test "
    "--watch --allow-all --allow-env --allow-net --allow-read --allow-write -file -path -raw "
    "-literalpath -noprofile"
)
_SHORT_SWITCHES = {
    **dict.fromkeys(("cat", "zcat"), "AbeEfnstTuv"),
    **dict.fromkeys(("head", "tail"), "fFqrvz0123456789"),
    **dict.fromkeys(known.SHELLS, "eilnuvx"),
    **dict.fromkeys(("less", "more", "bat"), "ANRSnp"),
    **dict.fromkeys(("jq", "yq"), "CMPRSacejnrs"),
    "sed": "Enrsuz",
    "python": "BEIOPSbisquv",
    "xxd": "abipru",
    "php": "fl",
    **dict.fromkeys(("ruby", "perl"), "Tlnw"),
}
_TAKE_TWO = _names("--arg --argjson --slurpfile --rawfile")  # jq's name and value
_SCRIPT_TYPES = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".pl", ".php", ".ps1")
_RUN_INLINE = _names("-c -e -p --eval -")
_GIVE_PROGRAM = _names("-e -f --expression --file --from-file")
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

_is_assignment = re.compile(r"\w+\+?=").match
_is_subcommand = re.compile(r"[a-z][a-z:._-]{0,22}[a-z]$|[a-z:-]*e2e$|s3$|ec2$").match
_is_file = re.compile(
    r"[\w./\\~$:{}*@ -]*[\w*]\.[A-Za-z]\w{0,7}$|.*[/\\][\w.-]{2,}$|[A-Z]\w*file$"
).match
_VERSION_SUFFIX = pattern(r"(?:(?<=python)|(?<=pip))[\d.]+(?:\.exe)?$|\.exe$")
_SQL_TABLE = r"(?i)\bselect\b[^;]{0,1000}?\bfrom\s+\\?\"?([a-z_][\w.]*)"
# Strings and comments. In MySQL double quotes make a string too, unless they name the table.
_SQL_TEXT = (
    r"""(?is)(from\s+"[^"]*")|"[^"]*(?:"|$)|'[^']*(?:'|$)"""
    r"|\$\$.*?(?:\$\$|$)|/\*.*?(?:\*/|$)|--[^\n]*"
)


def pipelines(script: str) -> list[list[Words]]:
    """Return each pipeline's commands, less redirections; one that ends in a file gets `>`."""
    if _is_one_plain_command(script):
        return [[words]] if (words := script[:MAX_SCRIPT_CHARS].split()) else []
    if "<<" in script:
        script = _without_heredocs(script)
    words = []
    pipeline = [words]
    found = [pipeline]
    is_target = is_pattern = False
    for token in re.findall(_TOKEN, script[:MAX_SCRIPT_CHARS].replace("\\\n", " ")):
        if is_pattern:  # of a case, up to its bracket
            is_pattern = token not in (")", "esac")
        elif token in _ENDS or (token == "in" and words[:1] == ["case"]):
            is_target, is_pattern = False, token in ("in", ";;")
            words = []
            pipeline = [words]
            found.append(pipeline)
        elif token == "|":
            words = []
            pipeline.append(words)
        elif token[-1] in "<>&|" and token.lstrip("0123456789&")[:1] in ("<", ">"):
            is_target = True
            if token in (">", ">>", ">|", "1>", "1>>", "&>", "&>>"):
                pipeline.append([">"])
        elif is_target:
            is_target = False
        elif not token.startswith(("#", "[[", "(")):
            words.append(token)
    return [pipeline for pipeline in found if pipeline[0]]


def unquoted(word: str) -> str:
    """Return a word as the program gets it, or nothing if its quotes do not close."""
    if word[0] in "'\"" and word.count(word[0]) == 2 and word[-1] == word[0] and "\\" not in word:
        return word[1:-1]
    import shlex

    try:
        return " ".join(shlex.split(word))
    except ValueError:
        return ""


def _without_heredocs(script: str) -> str:
    kept, at, size = [], 0, 0
    search = re.compile(_HEREDOC).search
    while size < MAX_SCRIPT_CHARS and (start := search(script, at, at + MAX_SCRIPT_CHARS)):
        kept.append(f"{script[at : start.start()]}{start[4]}\n")
        size += len(kept[-1])
        mark = re.escape(start[1] or start[2] or start[3])
        last_line = re.compile(rf"^[ \t]*{mark}(?=[)'\"]|[ \t\r]*$)", re.MULTILINE)
        end = last_line.search(script, start.end())
        at = end.end() if end else len(script)
    return "".join(kept) + script[at : at + MAX_SCRIPT_CHARS]


@lru_cache(maxsize=4096)
def outline(script: str) -> str:
    """Return `npm test` for `cd x && FOO=1 npm test -- a.ts 2>&1 | tail`."""
    loud, quiet = _programs(script, _MAX_NESTING)
    names = list(dict.fromkeys(loud or quiet[-1:]))
    return SEPARATOR.join(names[:_MAX_PROGRAMS] + [MORE] * (len(names) > _MAX_PROGRAMS))


def _programs(script: str, depth: int) -> tuple[list[str], list[str]]:
    loud: list[str] = []
    quiet: list[str] = []
    for pipeline in pipelines(script):
        # Later commands only filter what the first one prints, unless that one merely feeds them.
        for words in pipeline:
            words = _unwrapped(words)
            if not words or words[0] == ">":
                break
            if words[0] in known.SHELLS and depth and len(words) > 2 and words[1] in ("-c", "-lc"):
                inner = _programs(unquoted(words[2]), depth - 1)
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
    at, launcher, is_sure = 0, "", True
    while at < len(words):
        word = words[at]
        if word in _STRUCTURE:
            break
        if launcher and (word[0] == "-" or word[0].isdigit()):
            at += word in _FLAGS_WITH_VALUE
            is_sure = is_sure and not _may_take_value(word)
        elif word not in _KEYWORDS and not ("=" in word and _is_assignment(word)):
            program, rest = _program(word), words[at + 1 :]
            if rest and ((program, rest[0]) in _RUNNERS or (program, rest[0]) == ("python", "-m")):
                at += 1
            elif program not in _WRAPPERS or not rest:
                if is_sure or program in known.PROGRAMS:
                    return [program, *rest]
                program = launcher
            launcher = program
        at += 1
    return [] if is_sure else [launcher]


def _may_take_value(flag: str) -> bool:
    is_whole = flag[0] != "-" or "=" in flag or (flag[1:2] != "-" and not flag[1:].isalpha())
    return not (is_whole or flag in _LAUNCHER_SWITCHES or flag in _FLAGS_WITH_VALUE)


@lru_cache(maxsize=1024)
def _program(word: str) -> str:
    name = base_name(word.strip("'\"").removesuffix("()"))
    plain = re.fullmatch(r"[\w.+:<>-]+", name)
    return _VERSION_SUFFIX.sub("", name.lower()) if plain else "<program>"


def _describe(program: str, arguments: Words) -> str:
    if program == "sed" and any(word.startswith("-i") for word in arguments):
        return "sed -i"
    subject = _SUBJECTS.get(program, _subcommands)(program, arguments)
    flags = sorted(known.FORMAT_FLAGS.intersection(arguments))
    parts = [*flags, *subject] if program in known.SQL_CLIENTS else [*subject, *flags]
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
    operands = list(_operands(program, arguments))
    flags = _GIVE_PROGRAM - {"-e"} if program == "jq" else _GIVE_PROGRAM
    gives_program = any(word.partition("=")[0] in flags for word in arguments)
    if program in known.FILTERS and not gives_program:
        operands = operands[1:]
    return [base_name(word) for word in operands if _is_path(word)][:1]


def _script(program: str, arguments: Words) -> Words:
    inline = next((at for at, word in enumerate(arguments) if word in _RUN_INLINE), None)
    for word in _operands(program, arguments[:inline]):
        return [base_name(word)] if _is_path(word) else _subcommands(program, arguments)
    return [] if known.FORMAT_FLAGS.intersection(arguments) else [INLINE]


def _operands(program: str, arguments: Words) -> Iterator[str]:
    """Yield the words that are surely no flag and no flag's value."""
    switches, values = _SHORT_SWITCHES.get(program, ""), 0
    for word in arguments:
        if values and not (program in known.INTERPRETERS and word.endswith(_SCRIPT_TYPES)):
            values -= 1
        elif word in ("--args", "--jsonargs"):  # all that follows is values
            return
        elif word[0] != "-":
            yield word.strip("'\"")
        elif word in _TAKE_TWO:
            values = 2
        elif word.lower() not in _LONG_SWITCHES and "=" not in word:
            # Of -ne the last letter takes the next word; of -n5 or -ba, the value is attached.
            rest = word[1:].lstrip(switches)
            is_long = word[1:2] == "-" or (len(rest) > 2 and rest.isalpha())
            values = int(is_long or len(rest) == 1 or (rest[-1:] in ("e", "E", "c")))


def _is_path(word: str) -> bool:
    return len(word) < 300 and bool(_is_file(word)) and may_be_path(word)


def _host(program: str, arguments: Words) -> Words:
    return [name for word in arguments if (name := host(word.strip("'\"")))][:1]


def _table(program: str, arguments: Words) -> Words:
    found = re.search(_SQL_TABLE, " ".join(_sql(word) for word in arguments))
    return [mask(found[1].lower())] if found else []


def _sql(word: str) -> str:
    text = unquoted(word)
    return re.sub(_SQL_TEXT, r" \1", text.partition("=")[2] if text.startswith("--") else text)


_SUBJECTS: dict[str, Callable[[str, Words], Words]] = {
    **dict.fromkeys(known.FILE_READERS, _file),
    **dict.fromkeys(known.INTERPRETERS, _script),
    **dict.fromkeys(known.FETCHERS, _host),
    **dict.fromkeys(known.SQL_CLIENTS, _table),
}


@lru_cache(maxsize=4096)
def shell_signature(script: str, by_shell: bool = True) -> str:
    """Return `npm test` for `cd x && FOO=1 npm test -- a.ts 2>&1 | tail`.

    Unless a shell ran it, the script may be any text, so only well-known programs are named.
    """
    return known_part(outline(script), by_shell)


@lru_cache(maxsize=1024)
def known_part(outlined: str, by_shell: bool = True) -> str:
    """Return the signature for an outline: `kubectl get` for `kubectl hunter get`."""
    commands = [command.split(" ") for command in outlined.split(SEPARATOR)]
    kept = [
        _known_words(program, rest)
        for program, *rest in commands
        if by_shell or program in known.PROGRAMS or program == MORE
    ]
    return "" if kept == [MORE] else SEPARATOR.join(dict.fromkeys(kept))


def _known_words(program: str, rest: list[str]) -> str:
    subject = " ".join(word for word in rest if word not in known.FORMAT_FLAGS)
    if program in known.FETCHERS or program in known.SQL_CLIENTS or subject in (INLINE, "-i"):
        is_name = True
    elif program in known.FILTERS or program in known.INTERPRETERS:  # these also take code
        is_name = has_known_type(subject)
    else:
        is_name = program in known.FILE_READERS and (" " not in subject or has_known_type(subject))
    if not is_name:
        rest = [w if w in known.FORMAT_FLAGS else known.known_word(w, program) for w in rest]
    return " ".join(filter(None, [program, *rest]))
