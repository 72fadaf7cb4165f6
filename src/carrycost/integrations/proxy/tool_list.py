"""The list of tools as the client sees it."""

from collections.abc import Callable
from typing import Any

from carrycost.integrations.proxy.drill import DEFINITION
from carrycost.integrations.replacing.choice import DRILL_TOOL
from carrycost.store.hook_records import write_fault

Entry = dict[str, Any]
Trim = Callable[[list[Entry]], list[Entry]]


class ToolList:
    """With `trim`, each page is served as it first was, since a change would break the cache."""

    def __init__(self, trim: Trim | None, adds_drill: bool) -> None:
        self._trim, self.adds_drill = trim, adds_drill
        self._pages: dict[str, Entry] = {}
        self.output_schemas: dict[str, object] = {}  # by listed tool; None if it has none

    @property
    def is_frozen(self) -> bool:
        return bool(self._pages)

    def page(self, result: Entry, cursor: object) -> Entry | None:
        if frozen := self._pages.get(str(cursor)):
            return frozen
        tools = result["tools"]
        self.output_schemas |= {tool["name"]: tool.get("outputSchema") for tool in tools}
        if not (self._trim or self.adds_drill):
            return None
        try:
            tools = self._trim(tools) if self._trim else tools
        except Exception as error:  # the client still needs the tool that digests point to
            write_fault("proxy", error)
        if result["tools"] and not (tools or cursor or result.get("nextCursor")):
            write_fault("proxy", "--tools names none of the server's tools, so all are served")
            tools = result["tools"]
        if any(tool["name"] == DRILL_TOOL for tool in tools):
            self.adds_drill = False  # the server is such a proxy itself
        is_last = self.adds_drill and not result.get("nextCursor")
        page = {**result, "tools": [*tools, DEFINITION] if is_last else tools}
        if self._trim:
            self._pages[str(cursor)] = page
        return page
