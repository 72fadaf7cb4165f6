"""The list of tools as the client sees it."""

from collections.abc import Callable
from typing import Any

from carrycost.integrations.proxy.drill import DEFINITION
from carrycost.integrations.replacing.choice import DRILL_TOOL
from carrycost.store.hook_records import write_fault

Entry = dict[str, Any]
Trim = Callable[[list[Entry]], list[Entry]]

_SCALARS = ("string", "number", "integer", "boolean", "null")


class ToolList:
    """With `trim`, each page is served as it first was, since a change would break the cache."""

    def __init__(self, trim: Trim | None, adds_drill: bool) -> None:
        self._trim, self.adds_drill = trim, adds_drill
        self._pages: dict[str, Entry] = {}
        self._promised: set[str] = set()  # tools whose output schema the client holds

    @property
    def is_frozen(self) -> bool:
        return bool(self._pages)

    def may_drop_structured(self, tool: str) -> bool:
        return tool not in self._promised

    def page(self, result: Entry, cursor: object, replaces: Callable[[str], bool]) -> Entry | None:
        if not (self._trim or self.adds_drill):
            return None
        if frozen := self._pages.get(str(cursor)):
            return frozen
        tools = result["tools"]
        try:
            tools = self._trim(tools) if self._trim else tools
        except Exception as error:  # the client still needs the tool that digests point to
            write_fault("proxy", error)
        if any(tool["name"] == DRILL_TOOL for tool in tools):
            self.adds_drill = False  # the server is such a proxy itself
        served = [self._served(tool, replaces(tool["name"])) for tool in tools]
        if self.adds_drill and not result.get("nextCursor"):
            served.append(DEFINITION)
        page = {**result, "tools": served}
        if self._trim:
            self._pages[str(cursor)] = page
        return page

    def _served(self, tool: Entry, is_replaced: bool) -> Entry:
        """A client refuses a result that does not fit the schema, and a digest is no list."""
        schema = tool.get("outputSchema")
        if schema is not None and is_replaced and not _is_flat(schema):
            tool = {key: value for key, value in tool.items() if key != "outputSchema"}
        elif schema is not None:
            self._promised.add(tool["name"])
            return tool
        self._promised.discard(tool["name"])
        return tool


def _is_flat(schema: object) -> bool:
    """Say whether the schema describes only single values and objects of them, so no list."""
    if not isinstance(schema, dict):
        return False
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return all(map(_is_flat, options))
    if "properties" in schema and not schema.get("additionalProperties"):
        return all(map(_is_flat, schema["properties"].values()))
    kinds = schema.get("type")
    return all(kind in _SCALARS for kind in (kinds if isinstance(kinds, list) else [kinds]))
