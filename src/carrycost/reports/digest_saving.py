"""What a digest would have saved, and the command for it."""

from carrycost.analysis.digest_command import HIDDEN
from carrycost.analysis.digest_saving import DigestSaving
from carrycost.analysis.ranking import Source
from carrycost.reports.figures import counted, money
from carrycost.reports.terminal import Terminal


def change(before: int, after: int) -> str:
    return f"{before:,} -> {after:,} tokens" + (f" ({after / before - 1:+.1%})" if before else "")


def coverage(saving: DigestSaving) -> str:
    results = counted(saving.results, "result")
    if saving.measured == saving.results:
        return f"on its {results}"
    if saving.measured:
        return f"on {saving.measured:,} of its {results} and estimated for the rest"
    return f"on none of its {results}: each digest is taken at the limit"


def print_saving(out: Terminal, saving: DigestSaving, source: Source, subject: str) -> None:
    saved = f"{money(saving.cost_saved)} of {money(saving.cost_before)}: "
    out.say(
        f"{subject} would have saved {saved if saving.cost_saved is not None else ''}"
        f"{change(saving.tokens_before, saving.tokens_after)}, "
        f"measured {coverage(saving)}, before any drill-down."
    )
    out.verbatim(f"  {saving.command or _general_command(source)}", "bold")
    if HIDDEN in (saving.command or ""):
        out.say(f"{HIDDEN} could be a secret; `explain {source.id}` has it all.", "dim", indent=2)


def _general_command(source: Source) -> str:
    if source.kind != "tool_result":
        return "carrycost digest FILE    # save the paste to a file first"
    if (source.tool or "").startswith("mcp__"):
        return "carrycost proxy -- SERVER COMMAND    # or: carrycost hook install"
    return "carrycost digest -- COMMAND"
