"""LangChain's messages, written as Chat messages whose content has any provider's blocks."""

from typing import Any

from carrycost.model.usage import Usage
from carrycost.wire.form_anthropic import AnthropicForm
from carrycost.wire.form_openai import ChatForm
from carrycost.wire.parts import Json
from carrycost.wire.usage_fields import count

_CLAUDE = AnthropicForm()


class LangChainForm(ChatForm):
    name = "langchain"
    ttls: tuple[str, ...] = ()


class LangChainClaudeForm(LangChainForm):
    """langchain-anthropic passes on thinking blocks and `cache_control` as they are."""

    name = "langchain-anthropic"
    page_tokens = _CLAUDE.page_tokens
    is_claude = True
    ttls = _CLAUDE.ttls

    def without_thinking(self, message: Json) -> Json | None:
        only_calls = {**message, "content": ""} if message.get("tool_calls") else None
        return _CLAUDE.without_thinking(message) or only_calls

    def marks(self, message: Json) -> list[str]:
        return _CLAUDE.marks(message)

    def marked(self, message: Json, ttl: str) -> Json | None:
        return _CLAUDE.marked(message, ttl)

    def opening_marks(self, body: Json) -> list[str]:
        return _CLAUDE.opening_marks(body)

    def automatic_mark(self, body: Json) -> str | None:
        return _CLAUDE.automatic_mark(body)

    def with_cache_options(self, body: Json, ttl: str, *, mark_end: bool) -> Json:
        return body


def langchain_usage(metadata: Any) -> Usage:
    """Its input includes the cache, and writes are either one figure or split by TTL."""
    read = count(metadata, "input_token_details", "cache_read")
    for_an_hour = count(metadata, "input_token_details", "ephemeral_1h_input_tokens")
    by_ttl = for_an_hour + count(metadata, "input_token_details", "ephemeral_5m_input_tokens")
    written = max(by_ttl, count(metadata, "input_token_details", "cache_creation"))
    return Usage(
        max(0, count(metadata, "input_tokens") - read - written),
        written,
        read,
        count(metadata, "output_tokens"),
        cache_write_1h=for_an_hour,
        reasoning=count(metadata, "output_token_details", "reasoning"),
    )
