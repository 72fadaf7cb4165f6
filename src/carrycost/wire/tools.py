"""Tool definitions in each provider's form, read into one shape and written back as they came.

A definition is Anthropic's (`input_schema`), OpenAI's (`parameters`, flat or under `function`),
MCP's (`inputSchema`) or Gemini's. Definitions may stand alone, in a list, in an OpenAI namespace
or a Gemini group, in a request body, or in a `tools/list` result with or without its envelope.
"""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct

from carrycost.content.nesting import is_deeper_than
from carrycost.errors import InputError

Json = dict[str, Any]

MAX_DEPTH = 100  # real definitions nest about 12 deep

_SCHEMA_KEYS = (
    "input_schema",
    "inputSchema",
    "parameters",
    "parametersJsonSchema",
    "parameters_json_schema",
)
_GROUP_KEYS = ("tools", "functions", "functionDeclarations", "function_declarations")
_WRAPPED = ("function", "custom")  # Chat Completions puts the definition under its type's name
_GEMINI_BUILT_INS = frozenset(
    ("googlesearch", "googlesearchretrieval", "googlemaps", "codeexecution", "urlcontext",
     "filesearch", "computeruse", "retrieval")
)  # fmt: skip
_FORMS = (
    'expected a list of tools, or an object with "tools"; each tool has a "name" and '
    '"input_schema" (Anthropic), "parameters" (OpenAI) or "inputSchema" (MCP)'
)


class Tool(Struct, frozen=True):
    """One definition. `written` is all of it, as its form has it; nothing here is ever mutated."""

    name: str
    description: str
    schema: Json | None
    written: Json
    built_in: bool = False  # the provider supplies the text, so there is nothing to count or cut

    @property
    def on_demand(self) -> bool:
        """Whether it stays out of the prompt until the model searches for it."""
        return self.written.get("defer_loading") is True

    @property
    def marked_destructive(self) -> bool:
        annotations = self.written.get("annotations")
        return isinstance(annotations, dict) and annotations.get("destructiveHint") is True

    def sent(self) -> Json:
        """Return what reaches the model. MCP's icons, annotations and output schema do not."""
        sent: Json = {"name": self.name}
        if self.description:
            sent["description"] = self.description
        if self.schema is not None:
            sent["input_schema"] = self.schema
        if grammar := _body(self.written).get("format"):
            sent["format"] = grammar
        return sent

    def edited(self, description: str, schema: Json | None) -> "Tool":
        """Return this tool with other text and schema, and every other field in its place."""
        old = _body(self.written)
        body = dict(old)
        if description != self.description:
            body["description"] = description
        if schema is not None:
            body[_schema_key(old)] = schema
        written = body if old is self.written else {**self.written, self.written["type"]: body}
        return Tool(self.name, description, schema, written)


def read_tools(document: object, source: str = "the tool set") -> list[Tool]:
    """Return the document's definitions in order, or raise InputError with every fault."""
    if is_deeper_than(document, MAX_DEPTH):
        raise InputError(f"{source}: nested more than {MAX_DEPTH} deep, or contains itself")
    tools: list[Tool] = []
    faults: list[str] = []

    def read(entry: object) -> object:
        if isinstance(tool := _tool(entry), Tool):
            tools.append(tool)
        else:
            faults.append(f"{source}, tool {len(tools) + len(faults) + 1}: {tool}")
        return entry

    _rebuilt(document, read)
    if faults and not tools and all(fault.endswith(_FORMS) for fault in faults):
        raise InputError(f"{source}: these are not tool definitions; {_FORMS}")
    if faults:
        raise InputError(*faults[:10], *[f"and {len(faults) - 10:,} more"] * (len(faults) > 10))
    return tools


def with_tools(document: object, tools: Iterable[Tool | None]) -> Any:
    """Return the document with each definition replaced by its counterpart; None removes it."""
    counterparts = iter(tools)
    rebuilt = _rebuilt(document, lambda _: tool.written if (tool := next(counterparts)) else None)
    return [] if rebuilt is None else rebuilt


def _rebuilt(node: object, replace: Callable[[object], object], inner: bool = False) -> Any:
    if isinstance(node, list | tuple) and not inner:
        entries = [_rebuilt(entry, replace, True) for entry in node]
        return [entry for entry in entries if entry is not None]
    if isinstance(node, dict) and not _schema_key(node):
        if not inner and isinstance(node.get("result"), dict):
            return {**node, "result": _rebuilt(node["result"], replace)}
        for key in _GROUP_KEYS:
            if isinstance(node.get(key), list | tuple):
                kept = _rebuilt(node[key], replace)
                # Providers refuse a namespace or group with nothing in it.
                return None if inner and node[key] and not kept else {**node, key: kept}
    return replace(node)


def _tool(entry: object) -> Tool | str:
    """Return the tool, or what is wrong with the entry."""
    if not isinstance(entry, dict):
        return _FORMS
    body = _body(entry)
    name, kind, key = body.get("name"), entry.get("type"), _schema_key(body)
    if not key and (built_in := _built_in_name(entry)):
        return Tool(built_in, "", None, entry, built_in=True)
    if not key and kind not in _WRAPPED and not body.keys() <= {"name", "description", "strict"}:
        return _FORMS
    if not isinstance(name, str) or not name:
        return 'it has no "name"' if key else _FORMS
    description, schema = body.get("description"), body.get(key)
    if not isinstance(description, str | None):
        return f'the "description" of {name} must be text'
    if not isinstance(schema, dict | None):
        return f'the "{key}" of {name} must be a JSON Schema object'
    return Tool(name, description or "", schema, entry)


def _built_in_name(entry: Json) -> str:
    kind = entry.get("type")
    if isinstance(kind, str) and kind not in _WRAPPED:
        # Anthropic dates its own tools; OpenAI's have no name. Other typed JSON is not a tool.
        is_dated = kind.rpartition("_")[2].isdigit()
        is_nameless = not entry.keys() & {"name", "properties", "message", "content", "id", "text"}
        return str(entry.get("name") or kind) if is_dated or is_nameless else ""
    return next(
        (key for key in entry if str(key).replace("_", "").lower() in _GEMINI_BUILT_INS), ""
    )


def _body(entry: Json) -> Json:
    kind = entry.get("type")
    inner = entry.get(kind) if kind in _WRAPPED else None
    return inner if isinstance(inner, dict) else entry


def _schema_key(body: Json) -> str:
    return next((key for key in _SCHEMA_KEYS if key in body), "")
