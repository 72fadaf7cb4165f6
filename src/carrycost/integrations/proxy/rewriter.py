"""The few messages that the proxy changes, withholds or answers itself."""

from typing import Any

from carrycost.errors import InputError
from carrycost.integrations.proxy import drill
from carrycost.integrations.proxy.results import digested
from carrycost.integrations.proxy.tool_list import ToolList
from carrycost.integrations.replacing.choice import DRILL_TOOL, Call, may_replace
from carrycost.settings.hook import HookSettings
from carrycost.store.hook_records import write_fault

Message = dict[str, Any]

_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"  # in every request from 2026-07-28 on


class Rewriter:
    """`server` is the client's name for the server, if known; `upstream` tells proxies apart."""

    def __init__(
        self, settings: HookSettings, tools: ToolList, server: str, name: str, upstream: str
    ) -> None:
        self._settings, self._tools = settings, tools
        self._server, self._upstream = server, upstream
        self.name = name

    def answers(self, request: Message) -> bool:
        is_call = request["method"] == "tools/call"
        return is_call and _params(request).get("name") == DRILL_TOOL and self._tools.adds_drill

    def answer(self, request: Message) -> Message:
        params, failed = _params(request), True
        try:
            text = drill.drill(params.get("arguments"), self._upstream, self._settings.max_chars)
            failed = False
        except InputError as error:
            text = str(error)
        except Exception as error:
            write_fault("proxy", error)
            text = "The drill-down failed; `carrycost doctor` shows why."
        result = {"content": [{"type": "text", "text": text}], "isError": failed}
        is_modern = isinstance(meta := params.get("_meta"), dict) and _VERSION_KEY in meta
        return {**result, "resultType": "complete"} if is_modern else result

    def withholds(self, message: Message) -> bool:
        return message["method"] == "notifications/tools/list_changed" and self._tools.is_frozen

    def result(self, request: Message, result: object) -> Message | None:
        """Return what the client gets in place of this result, or None if it gets the same."""
        if not isinstance(result, dict) or result.get("resultType", "complete") != "complete":
            return None
        params = _params(request)
        if request["method"] == "tools/list":
            return self._tools.page(result, params.get("cursor"), self._replaces)
        if request["method"] != "tools/call" or result.get("isError"):
            return None
        call = Call(str(params.get("name")), self._server, {})
        may_drop = self._tools.may_drop_structured(call.tool)
        return digested(call, result, self._settings, self._upstream, may_drop)

    def _replaces(self, tool: str) -> bool:
        call = Call(tool, self._server, {})
        return self._settings.mode == "replace" and may_replace(call, self._settings)


def _params(request: Message) -> Message:
    params = request.get("params")
    return params if isinstance(params, dict) else {}
