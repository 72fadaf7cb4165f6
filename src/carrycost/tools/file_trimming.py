"""Trim a file of tool definitions, on the evidence of logs."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Unpack

from msgspec import structs

from carrycost.agents.signature import mcp_server
from carrycost.errors import InputError
from carrycost.history.history import LogOptions, PathName, Paths, open_history, path_names
from carrycost.tools.auditing.mcp_config import server_table
from carrycost.tools.auditing.run import wants_usual_logs
from carrycost.tools.evidence import add_logged_calls, tool_tally
from carrycost.tools.files import document_text, read_calls, read_document, write_text
from carrycost.tools.trimming.steps import MIN_CALLS, Step, ToolCall, Trimmed, trim_by
from carrycost.tools.trimming.use import Use, tool_uses
from carrycost.tools.use import ToolTally, as_logged, own_name
from carrycost.wire.tools import Tool, read_tools


class TrimmedFile(Trimmed, frozen=True, kw_only=True):
    """A trimmed set, with the files written and the logs behind its evidence."""

    output: str
    diff_file: str
    sessions: int | None  # in the logs that were read; None if none were
    requests: int | None
    logged_as: list[str]  # the logged servers whose calls were taken for this set's


def trim_file(
    file: PathName,
    output: PathName,
    *,
    logs: Paths = None,
    usual_logs: bool = False,
    logged_as: str | None = None,
    calls_file: PathName | None = None,
    diff_file: PathName | None = None,
    budget: int | None = None,
    steps: Sequence[Step] | None = None,
    keep: Sequence[str] = (),
    min_calls: int = MIN_CALLS,
    **options: Unpack[LogOptions],
) -> TrimmedFile:
    """Write the trimmed set to `output` in the form of `file`, and a diff to OUTPUT.diff.

    The evidence is the calls in `logs` (or in every agent's usual logs, with `usual_logs` or a
    filter) and in `calls_file`. `logged_as` is the set's name in the logs, where the names of its
    tools do not settle it. The other options are those of `trim`.
    """
    output = Path(output)
    diff_file = Path(diff_file or output.with_name(output.name + ".diff"))
    _refuse_overwriting([file, *path_names(logs), *path_names(calls_file)], [output, diff_file])
    document = read_document(file)
    if server_table(document) is not None and "tools" not in document:
        raise InputError(
            f"{file} is a config of servers, not their tools; save those with: "
            f"carrycost tools audit {file} --start --save-to FOLDER"
        )
    names = [tool.name for tool in read_tools(document, str(file))]
    calls: Iterable[ToolCall] = _own(read_calls(calls_file), names) if calls_file else ()
    history, tally, servers, logged, warnings = None, None, set(), {}, []

    def evidence(tools: list[Tool]) -> list[Use]:
        uses = tool_uses(tools, calls)
        if history and logged:
            add_logged_calls(history, logged, tools, uses)
        return uses

    with ExitStack() as stack:
        if logs or wants_usual_logs(usual_logs, options):
            history = stack.enter_context(open_history(logs, **options))
            tally = tool_tally(history)
            named = {as_logged(logged_as)} if logged_as else None
            servers = named or tally.servers_of(Path(file).stem, names)
            logged = {found: name for name in names for found in tally.logged_names(name, servers)}
            warnings = [*history.warnings(), *_passed_over(tally, names, servers)]
        trimmed = trim_by(evidence, document, budget, steps, keep, min_calls)
    write_text(output, document_text(trimmed.definitions))
    write_text(diff_file, f"--- {file}\n+++ {output}\n{trimmed.diff}")
    return TrimmedFile(
        **{**structs.asdict(trimmed), "warnings": [*warnings, *trimmed.warnings]},
        output=str(output),
        diff_file=str(diff_file),
        sessions=len(tally.sessions) if tally else None,
        requests=tally.meter.requests if tally else None,
        logged_as=sorted(filter(None, servers)),
    )


def _own(calls: Iterable[ToolCall], names: list[str]) -> Iterator[ToolCall]:
    """Take the server's prefix off calls, unless the set's own names have it."""
    spelled = {as_logged(name): name for name in names} | {name: name for name in names}
    for call in calls:
        yield call._replace(tool=spelled.get(call.tool) or spelled.get(own_name(call.tool), ""))


def _passed_over(tally: ToolTally, names: list[str], servers: set[str]) -> list[str]:
    """Name the servers whose calls look like this set's, but were not taken as evidence."""
    spelled = set(map(as_logged, names))
    alike = {
        mcp_server(n) for n, use in tally.tools.items() if use.calls and own_name(n) in spelled
    }
    return [
        f"calls to {name} share names with this set but were left out; "
        f"if it is the same server, pass --logged-as {name}"
        for name in sorted(alike - servers - {""})
    ]


def _refuse_overwriting(inputs: list[PathName], outputs: list[Path]) -> None:
    taken = {Path(path).resolve() for path in inputs}
    for path in outputs:
        if path.resolve() in taken:
            raise InputError(f"{path} would be written over; give the output a name of its own")
        taken.add(path.resolve())
