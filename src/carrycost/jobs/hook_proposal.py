"""Propose [hook] settings from a profile: replace the largest sources first."""

import glob
import json
from collections.abc import Sequence
from decimal import Decimal

from msgspec import Struct

from carrycost.analysis.ranking import Source
from carrycost.content.signature import mcp_server
from carrycost.integrations.replacing.choice import Call, is_left_alone, is_precise

_SHELLS = ("Bash", "PowerShell", "run_shell_command")
_MOST_SOURCES = 3
_ENOUGH = Decimal("0.8")  # of what a hook could reach; the rest is not worth a first trial


class HookProposal(Struct, frozen=True):
    """`settings` is the text for carrycost.toml. `cost` is what carrying those sources cost."""

    sources: list[str]
    cost: Decimal | None
    settings: str


def propose_hook(sources: Sequence[Source]) -> HookProposal | None:
    """Return settings for the largest bulk sources that the hook or proxy would replace, if any."""
    named: dict[str, list[Source]] = {}
    for source in sources:
        if source.kind == "tool_result" and source.bulk and (name := _name(source)):
            named.setdefault(name, []).append(source)
    if not named:
        return None
    is_priced = all(one.cost is not None for group in named.values() for one in group)
    sizes = {
        name: sum(Decimal((one.cost or 0) if is_priced else one.amplified_tokens) for one in group)
        for name, group in named.items()
    }
    chosen: list[str] = []
    for name in sorted(sizes, key=lambda name: (-sizes[name], name))[:_MOST_SOURCES]:
        chosen.append(name)
        if (covered := Decimal(sum(sizes[one] for one in chosen))) >= _ENOUGH * sum(sizes.values()):
            break
    patterns = json.dumps([glob.escape(name) for name in chosen], ensure_ascii=False)
    return HookProposal(chosen, covered if is_priced else None, f"[hook]\nsources = {patterns}\n")


def _name(source: Source) -> str | None:
    tool, signature = source.tool or "", source.signature or ""
    if server := mcp_server(tool):
        call = Call(tool.removeprefix(f"mcp__{server}__"), server, {})
        return None if is_left_alone(call) else call.source
    is_own = signature.startswith("carrycost") or signature.endswith("<id>.txt")
    return None if tool not in _SHELLS or is_own or is_precise(signature) else signature
