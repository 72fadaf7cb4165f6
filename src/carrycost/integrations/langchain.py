"""A budget as middleware for LangChain's agents, with any chat model."""

from collections.abc import Awaitable, Callable
from typing import Any

from carrycost.budget.budget import Budget
from carrycost.budget.call import Wait
from carrycost.budget.policy_file import PolicySource
from carrycost.errors import MissingExtraError
from carrycost.integrations.app_log import LogPlace
from carrycost.integrations.exchange import Exchange, Setup, off_loop
from carrycost.wire.form_langchain import LangChainClaudeForm, LangChainForm, langchain_usage
from carrycost.wire.parts import Json, blocks
from carrycost.wire.usage_fields import Billed, text

try:
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
    from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
    from langchain_core.utils.function_calling import convert_to_openai_tool
except ImportError:
    raise MissingExtraError("langchain", "The LangChain middleware") from None

__all__ = ["BudgetMiddleware"]

_ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant"}
_MAX_TOKENS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_ANY_MODEL, _CLAUDE = LangChainForm(), LangChainClaudeForm()


class BudgetMiddleware(AgentMiddleware[Any, Any]):
    """Fits and records each model call of an agent, whose own state keeps every message.

    The arguments are those of `carrycost.wrap`. Put it last, so that it sees the final request.
    """

    def __init__(
        self,
        budget: Budget | PolicySource = "default",
        *,
        observe: bool = False,
        log: LogPlace = True,
    ) -> None:
        super().__init__()
        self._setup = Setup.of(budget, observe, log)

    def wrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], ModelResponse[Any]],
    ) -> ModelResponse[Any]:
        call = _ModelCall(self._setup, request, None)
        while True:
            try:
                return call.finish(handler(call.fitted()))
            except Exception as error:
                if not call.may_retry(error):
                    raise

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        call = await off_loop(lambda wait: _ModelCall(self._setup, request, wait))
        while True:
            try:
                return call.finish(await handler(call.fitted()))
            except Exception as error:
                if not await call.may_retry_async(error):
                    raise


class _ModelCall:
    def __init__(self, setup: Setup, request: ModelRequest[Any], wait: Wait | None) -> None:
        self._request, model = request, request.model
        self._settings = dict(request.model_settings)
        self._messages: list[BaseMessage] = [*filter(None, [request.system_message])]
        self._messages += request.messages
        self._tools = [
            t if isinstance(t, dict) else convert_to_openai_tool(t) for t in request.tools
        ]
        body = {
            "messages": [_written(message, at) for at, message in enumerate(self._messages)],
            "tools": self._tools,
            "max_tokens": self._max_tokens(setup.budget.policy.headroom),
            "cache_control": self._settings.get("cache_control"),
        }
        name = getattr(model, "model_name", None) or getattr(model, "model", None)
        self._form = form = _CLAUDE if "anthropic" in model._llm_type else _ANY_MODEL
        self._exchange = Exchange(setup, form, body, model=str(name or ""), wait=wait)

    def fitted(self) -> ModelRequest[Any]:
        request, body = self._request, self._exchange.body
        if not self._exchange.may_change:
            return request
        messages: list[Any] = [self._read(message) for message in body["messages"]]
        return request.override(
            system_message=messages.pop(0) if request.system_message else None,
            messages=messages,
            tools=request.tools if body["tools"] == self._tools else body["tools"],
            model_settings=self._settings,
        )

    def finish(self, response: ModelResponse[Any]) -> ModelResponse[Any]:
        answer = next((one for one in response.result if isinstance(one, AIMessage)), None)
        if answer and answer.usage_metadata:
            facts = answer.response_metadata
            usage = langchain_usage(answer.usage_metadata)
            self._exchange.finish(Billed(text(facts, "model_name"), text(facts, "id"), usage))
        else:
            self._exchange.finish(Billed(final=False))
        return response

    def may_retry(self, error: Exception) -> bool:
        status = getattr(error, "status_code", None)
        if isinstance(status, int) and status >= 400:
            return self._exchange.refused(status, str(error))
        self._exchange.failed(error)
        return False

    async def may_retry_async(self, error: Exception) -> bool:
        return await off_loop(lambda _: self.may_retry(error))

    def _max_tokens(self, headroom: int) -> int | None:
        """A model that was given no limit asks for all it can write, and gets the headroom."""
        model = self._request.model
        for key in _MAX_TOKENS:
            asked: int | None = self._settings.get(key) or getattr(model, key, None)
            if (
                asked
                and asked > headroom
                and asked == (model.profile or {}).get("max_output_tokens")
            ):
                asked = self._settings[key] = headroom
            if asked:
                return asked
        return None

    def _read(self, message: Json) -> BaseMessage:
        if "at" not in message:
            return HumanMessage(message["content"])
        original: BaseMessage = self._messages[message["at"]]
        content = message["content"]
        if self._form is _CLAUDE and original.type == "tool" and isinstance(content, str):
            content = content and blocks(content)  # as it is with a breakpoint, or the prefix moves
        is_same = content is original.content
        return original if is_same else original.model_copy(update={"content": content})


def _written(message: BaseMessage, at: int) -> Json:
    role = getattr(message, "role", None) or _ROLES.get(message.type, message.type)
    written: Json = {"role": role, "content": message.content, "at": at}
    if call_id := getattr(message, "tool_call_id", None):
        written["tool_call_id"] = call_id
    if calls := getattr(message, "tool_calls", None):
        # Some providers' calls are in the content too, and must not be counted twice.
        shown = {b.get("id") for b in blocks(message.content) if b.get("type") == "tool_use"}
        written["tool_calls"] = [
            {"id": call["id"], "function": {"name": call["name"], "arguments": call["args"]}}
            for call in calls
            if call["id"] not in shown
        ]
    return written
