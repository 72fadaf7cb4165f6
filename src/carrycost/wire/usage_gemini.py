"""Gemini: the prompt count includes the cache; tool prompts and thoughts are counted apart."""

from typing import Any

from carrycost.model.usage import Terms, Usage
from carrycost.wire.usage_fields import Billed, count, field, require, rest, text, tier

_GENERATE_CONTENT = (
    "promptTokenCount",
    "cachedContentTokenCount",
    "toolUsePromptTokenCount",
    "candidatesTokenCount",
    "thoughtsTokenCount",
)
_INTERACTIONS = (
    "total_input_tokens",
    "total_cached_tokens",
    "total_tool_use_tokens",
    "total_output_tokens",
    "total_thought_tokens",
)


def gemini_usage(usage: Any) -> Usage:
    names = _GENERATE_CONTENT if field(usage, _INTERACTIONS[0]) is None else _INTERACTIONS
    require(usage, names[0], "gemini")
    prompt, read, tools, answer, thoughts = (count(usage, name) for name in names)
    uncached = rest(prompt, read, names[0], names[1]) + tools
    return Usage(uncached, 0, read, answer + thoughts, reasoning=thoughts)


def gemini_response(response: Any, raw: Any) -> Billed:
    served = text(raw, "serviceTier") or text(raw, "trafficType") or text(response, "serviceTier")
    return Billed(
        text(response, "modelVersion") or text(response, "model"),
        text(response, "responseId") or text(response, "id"),
        gemini_usage(raw),
        Terms(tier(served)),
    )
