"""A diff for a person to review: one hunk per tool, and each line names its parameter."""

from collections.abc import Iterator

from carrycost.budget.toolset.schema import Place, children, nodes
from carrycost.budget.toolset.size import compact, tool_tokens
from carrycost.content.printable import one_line, printable
from carrycost.wire.tools import Tool


def tool_diff(old: Tool, new: Tool | None) -> str:
    if new is old:
        return ""
    title = f"@@ {one_line(old.name)}: {tool_tokens(old):,}"
    if new is None:
        return f"{title} tokens, dropped @@\n-{one_line(old.description, 200)}\n"
    lines = [f"{title} -> {tool_tokens(new):,} tokens @@"]
    after = dict(_facts(new))
    for key, value in _facts(old):
        if after.get(key) != value:
            label = ".".join(str(part) for part in key if part != "properties")
            lines.append(f"-{label}: {value}")
            if key in after:
                lines.append(f"+{label}: {after[key]}")
    return "".join(printable(line).replace("\n", " ") + "\n" for line in lines)


def _facts(tool: Tool) -> Iterator[tuple[Place, str]]:
    yield ("description",), compact(tool.description)
    for place, node in nodes(tool.schema or {}):
        nested = {keys[0] for keys, _ in children(node)} | {"properties"}
        for keyword, value in node.items():
            if keyword not in nested:
                yield (*(place or ("schema",)), keyword), compact(value)
