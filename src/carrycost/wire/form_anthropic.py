"""Anthropic Messages. Results are blocks in a user's message; the cache needs explicit marks."""

from collections.abc import Iterator

from carrycost.model.session import Kind
from carrycost.wire.form import Form, Speaker
from carrycost.wire.parts import THINKING_TYPES, Json, Part, blocks, content_parts

_TEXT_KINDS = {"assistant": Kind.ANSWER, "system": Kind.REMINDER}


class AnthropicForm(Form):
    name = "anthropic"
    page_tokens = 2300  # documented as 1,500 to 3,000
    system_keys = ("system",)
    server_keys = ("context_management", "compaction", "mcp_servers", "container")
    is_claude = True
    ttls = ("5m", "1h")

    def holds_history(self, body: Json) -> bool:
        return bool((body.get("thread") or {}).get("type") == "continue")

    def system_parts(self, body: Json) -> list[Part]:
        return content_parts(body.get("system"), Kind.SYSTEM, self.page_tokens)

    def speaker(self, message: Json) -> Speaker:
        if any(block.get("type") == "tool_result" for block in blocks(message["content"])):
            return Speaker.TOOL
        return Speaker(message["role"])

    def parts(self, message: Json) -> list[Part]:
        kind = _TEXT_KINDS.get(message["role"], Kind.USER)
        return content_parts(message["content"], kind, self.page_tokens)

    def with_results(self, message: Json, texts: Iterator[str | None]) -> Json:
        content = [
            {**block, "content": text}
            if block.get("type") == "tool_result" and (text := next(texts))
            else block
            for block in blocks(message["content"])
        ]
        return {**message, "content": content}

    def without_thinking(self, message: Json) -> Json | None:
        content = [b for b in blocks(message["content"]) if b.get("type") not in THINKING_TYPES]
        return {**message, "content": content} if content else None

    def marks(self, message: Json) -> list[str]:
        content = message.get("content")
        inner = [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []
        found = [ttl for block in inner for ttl in self.marks(block)]
        mark = message.get("cache_control")
        return [*found, mark.get("ttl", "")] if mark else found

    def marked(self, message: Json, ttl: str) -> Json | None:
        content = blocks(message["content"])
        last = content[-1] if content else {"text": ""}
        if last.get("type") in THINKING_TYPES or last.get("text") == "":
            return None
        return {**message, "content": [*content[:-1], _with_mark(last, ttl)]}

    def opening_marks(self, body: Json) -> list[str]:
        return self.marks({"content": [*(body.get("tools") or []), *blocks(body.get("system"))]})

    def with_opening_mark(self, body: Json, ttl: str) -> Json | None:
        if body.get("system"):
            system = {"content": blocks(body["system"])}
            marked = None if self.marks(system["content"][-1]) else self.marked(system, ttl)
            return marked and {**body, "system": marked["content"]}
        tools = list(body.get("tools") or [])
        loaded = [index for index, tool in enumerate(tools) if not tool.get("defer_loading")]
        if not loaded or self.marks(tools[loaded[-1]]):
            return None
        tools[loaded[-1]] = _with_mark(tools[loaded[-1]], ttl)
        return {**body, "tools": tools}

    def automatic_mark(self, body: Json) -> str | None:
        mark = body.get("cache_control")
        return mark.get("ttl", "") if mark else None


def _with_mark(block: Json, ttl: str) -> Json:
    mark = {"type": "ephemeral"} if ttl == "5m" else {"type": "ephemeral", "ttl": ttl}
    return {**block, "cache_control": mark}
