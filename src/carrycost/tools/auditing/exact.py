"""The provider's own count of tool definitions: a request with them, minus the same without."""

import re
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from carrycost.content.printable import one_line
from carrycost.errors import InputError, MissingExtraError
from carrycost.wire.tools import Json, Tool

_AT_ONCE = 4
_MAX_NAME = 64
_NO_PARAMETERS: Json = {"type": "object", "properties": {}}
# The first tool brings the provider's instructions for tool use. This one stays in every
# request, so that no measured tool is charged for them.
_ANCHOR = Tool("anchor", "", _NO_PARAMETERS, {})


class ToolCounter:
    """Counts through Anthropic's or OpenAI's SDK, which find their key and address as usual."""

    def __init__(self, model: str, client: Any = None) -> None:
        self.model = model
        if client is not None:
            self._provider = "openai" if hasattr(client, "responses") else "anthropic"
        elif "claude" in model.lower():
            self._provider = "anthropic"
        elif re.match(r"gpt-|o\d", model.lower()):
            self._provider = "openai"
        else:
            raise InputError(f"cannot count tools exactly for {model}; name a Claude or GPT model")
        try:
            self._sdk = import_module(self._provider)
        except ImportError:
            raise MissingExtraError(self._provider, "An exact count") from None
        self._client = client

    def count(self, tools: Sequence[Tool]) -> tuple[list[int | str], int]:
        """Return each tool's tokens or why it was refused, and what having any tool adds."""
        from concurrent.futures import ThreadPoolExecutor

        is_anthropic = self._provider == "anthropic"
        sdk_error = self._sdk.AnthropicError if is_anthropic else self._sdk.OpenAIError
        try:
            if self._client is None:
                self._client = self._sdk.Anthropic() if is_anthropic else self._sdk.OpenAI()
            bare, anchored = self._request([]), self._request([_ANCHOR])
            anchor_itself = self._request([_ANCHOR, _ANCHOR]) - anchored
            with ThreadPoolExecutor(_AT_ONCE) as threads:
                counts = list(threads.map(lambda tool: self._beyond(anchored, tool), tools))
        # The anthropic SDK raises TypeError when it finds no key.
        except (TypeError, sdk_error) as e:
            raise InputError(
                f"{self._provider} did not count tokens for {self.model}: {one_line(str(e), 200)} "
                f"(check {self._provider.upper()}_API_KEY and the model's name)"
            ) from None
        return counts, max(0, anchored - bare - anchor_itself)

    def _beyond(self, anchored: int, tool: Tool) -> int | str:
        try:
            return self._request([_ANCHOR, tool]) - anchored
        except self._sdk.BadRequestError as error:
            return one_line(str(error), 200)

    def _request(self, tools: list[Tool]) -> int:
        sent = [self._form(tool, is_first=not index) for index, tool in enumerate(tools)]
        request: Json = {"model": self.model, **({"tools": sent} if sent else {})}
        hello = [{"role": "user", "content": "."}]
        if self._provider == "anthropic":
            return int(self._client.messages.count_tokens(messages=hello, **request).input_tokens)
        return int(self._client.responses.input_tokens.count(input=hello, **request).input_tokens)

    def _form(self, tool: Tool, is_first: bool) -> Json:
        # MCP allows dots and longer names than the providers do; clients replace and cut them.
        name = "_" if is_first else re.sub(r"[^\w-]", "_", tool.name, flags=re.A)[:_MAX_NAME]
        text = {"description": tool.description} if tool.description else {}
        schema = tool.schema or _NO_PARAMETERS
        if self._provider == "anthropic":
            return {"name": name, **text, "input_schema": schema}
        strict = tool.written.get("function", tool.written).get("strict") is True
        return {"type": "function", "name": name, **text, "parameters": schema, "strict": strict}
