"""Input past a stated limit is turned away in less memory than it would fill."""

import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest

from tests.support.oversized import CASES

PAGE = (Path(__file__).parents[1] / "docs" / "limits.md").read_text("utf-8")
UNITS = {10: "KiB", 20: "MiB", 30: "GiB"}
STATED = {
    "A line of a log": "agents.lines:MAX_LINE_BYTES",
    "Values in a line": "agents.value_limit:MAX_VALUES",
    "A log that is one JSON document": "agents.lines:MAX_DOCUMENT_BYTES",
    "A token count in a log": "agents.values:MAX_COUNT",
    "Items that one session": "attribution.sizing:MAX_LAID_AGAIN",
    "A file that `doctor`": "diagnosis.survey:MAX_RECORDS",
    "An exported file": "history.exports.schema:MAX_ROWS",
    "A ledger that is one JSON document": "tasks.ledger_files.as_json:MAX_DOCUMENT_BYTES",
    "A line of a JSON Lines ledger": "agents.lines:MAX_LINE_BYTES",
    "A line of a CSV ledger": "files.sheet:_MAX_LINE_CHARS",
    "A file of a Harbor": "tasks.ledger_files.trajectory:MAX_FILE_BYTES",
    "A count in a ledger": "model.task:MAX_COUNT",
    "An amount in a ledger": "model.task:MAX_DOLLARS",
    "A saved API reply": "wire.bill_file:MAX_REPLY_BYTES",
    "Kinds of rows in a bill": "bills.lines:MAX_LINES",
    "A line for `digest`": "digest.input_text:MAX_WHOLE_BYTES",
    "A hook's payload": "cli.hook_run:_MAX_BYTES",
    "A prompt's payload": "cli.alert_run:_MAX_BYTES",
    "A result in the hook": "replace.digests:MAX_CHARS",
    "A message through the proxy": "replace.proxy.relay:MAX_LINE_BYTES",
    "An event of a stream": "wire.stream:MAX_EVENT_BYTES",
    "A request for": "budget.check_file:MAX_BYTES",
    "A file of tool definitions": "tools.files:MAX_BYTES",
    "Nesting in tool definitions": "wire.tools:MAX_DEPTH",
    "An MCP server's list": "tools.auditing.mcp_listing:MAX_TOOLS",
    "A rule file": "files.change:MAX_BYTES",
    "A settings file": "settings.small_files:MAX_BYTES",
    "A number in the settings": "settings.layers:MAX_NUMBER",
    "A price file": "pricing.price_file:MAX_BYTES",
    "A policy file": "budget.policy_file:MAX_BYTES",
    "A trial's plan": "settings.small_files:MAX_BYTES",
    "The runs of a trial": "trials.plan:MAX_RUNS",
    "A dotted key": "settings.small_files:MAX_KEY_PARTS",
    "A shell command": "content.shell:MAX_SCRIPT_CHARS",
}

capped = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")


@capped
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_input_past_a_limit_is_named_under_a_memory_cap(case, home):
    case.write(home)
    done = case.run(home)
    said = " ".join((done.stdout + done.stderr).split())
    assert "Traceback" not in said
    assert done.returncode == case.status
    assert case.message in said


@pytest.mark.parametrize(("row", "constant"), STATED.items())
def test_the_page_states_the_limit_that_the_code_has(row, constant):
    limit = resolve_name(f"carrycost.{constant}")
    spellings = {f"{limit:,}", *(f"{limit / 2**n:g} {unit}" for n, unit in UNITS.items())}
    (line,) = [line for line in PAGE.splitlines() if line.startswith(f"| {row}")]
    assert any(f" {spelling} " in line.split("|")[2] for spelling in spellings)
