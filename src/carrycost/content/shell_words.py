"""Split a shell script into the commands whose output could reach the agent. Nothing is run."""

import re

MAX_SCRIPT_CHARS = 4000  # of what is left after heredocs; a longer script is judged by its start

_HEREDOC = re.compile(r"<<-?[ \t]*['\"\\]?(\w++)['\"]?+([^\n]*+)\n")
_TOKEN = re.compile(
    r"""
      [a-zA-Z_./-][^\s;&|()<>'"`$\\]*+(?![^\s;&|()])   # a plain word, first for speed
    | \d?(?:&?>>?&?|<+)[ \t]*+[^\s;&|()]*+             # a redirection with its target
    | &&|\|\||[;&|\n()]
    | \#[^\n]*+
    | (?: [^\s;&|()<>'"`$\\]++ | '[^']*+' | "(?:[^"\\]++|\\.)*+" | `[^`]*+`
        | \$\((?:[^()]++|\([^()]*+\))*+\) | \$ | \\. )++
    """,
    re.VERBOSE | re.DOTALL,
)
_is_one_plain_command = re.compile(r"[\w ./:=@*,+~-]*+").fullmatch
_ENDS = frozenset(("&&", "||", ";", "&", "\n", "(", ")"))

Words = list[str]


def pipelines(script: str) -> list[list[Words]]:
    """Return each pipeline's commands, less redirections; one that ends in a file gets `>`."""
    if _is_one_plain_command(script):
        return [[words]] if (words := script[:MAX_SCRIPT_CHARS].split()) else []
    if "<<" in script:
        script = _without_heredocs(script)
    words = []
    pipeline = [words]
    found = [pipeline]
    for token in _TOKEN.findall(script[:MAX_SCRIPT_CHARS].replace("\\\n", " ")):
        if token in _ENDS:
            words = []
            pipeline = [words]
            found.append(pipeline)
        elif token == "|":
            words = []
            pipeline.append(words)
        elif token[0] not in "#<>&12" or (token[0] in "12" and token[1:2] != ">"):
            words.append(token)
        elif token[0] in ">&1" and "&" not in token[1:]:
            pipeline.append([">"])
    return [pipeline for pipeline in found if pipeline[0]]


def _without_heredocs(script: str) -> str:
    kept, at, size = [], 0, 0
    while size < MAX_SCRIPT_CHARS and (start := _HEREDOC.search(script, at, at + MAX_SCRIPT_CHARS)):
        kept.append(f"{script[at : start.start()]}{start[2]}\n")
        size += len(kept[-1])
        end = re.compile(rf"^[ \t]*{start[1]}\b", re.MULTILINE).search(script, start.end())
        at = end.end() if end else len(script)
    return "".join(kept) + script[at : at + MAX_SCRIPT_CHARS]
