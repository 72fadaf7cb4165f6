"""Anthropic Messages and Bedrock Converse, whose input counts leave the cache out.

With `iterations`, the top level omits compaction, advisor and declined passes, so the entries
are billed in its place. A refusal before any output is free unless its category is charged.
"""

from typing import Any

from msgspec import structs

from carrycost.errors import InputError
from carrycost.model.usage import Pass, Terms, Usage
from carrycost.wire.usage_fields import Billed, count, entries, field, require, rest, text, tier

CHARGED_REFUSALS = ("bio", "frontier_llm", "reasoning_extraction")
_ANSWERS = ("message", "fallback_message")


def anthropic_usage(usage: Any) -> Usage:
    require(usage, "input_tokens", "anthropic")
    read = count(usage, "cache_read_input_tokens")
    if count(usage, "input_tokens_details", "cached_tokens") and not read:
        raise InputError(
            "the usage has input_tokens_details.cached_tokens, so it is not in the anthropic "
            "format; try openai-responses"
        )
    for_an_hour = count(usage, "cache_creation", "ephemeral_1h_input_tokens")
    by_ttl = for_an_hour + count(usage, "cache_creation", "ephemeral_5m_input_tokens")
    written = count(usage, "cache_creation_input_tokens") or by_ttl
    rest(written, for_an_hour, "cache_creation_input_tokens", "ephemeral_1h_input_tokens")
    return Usage(
        count(usage, "input_tokens"),
        written,
        read,
        count(usage, "output_tokens"),
        cache_write_1h=for_an_hour,
        reasoning=count(usage, "output_tokens_details", "thinking_tokens"),
        web_searches=count(usage, "server_tool_use", "web_search_requests"),
    )


def anthropic_response(response: Any, raw: Any) -> Billed:
    model, usage = text(response, "model"), anthropic_usage(raw)
    passes = _charged_passes(response, raw)
    answers = [index for index, one in enumerate(passes) if one.name in _ANSWERS]
    if answers:
        last = passes.pop(answers[-1])
        reasoning = min(usage.reasoning, last.usage.output)
        model = last.model
        usage = structs.replace(last.usage, reasoning=reasoning, web_searches=usage.web_searches)
    terms = Terms(
        tier(text(raw, "service_tier")),
        text(raw, "speed") == "fast",
        text(raw, "inference_geo") == "us",
    )
    free = (
        text(response, "stop_reason") == "refusal"
        and not usage.output
        and text(response, "stop_details", "category") not in CHARGED_REFUSALS
    )
    return Billed(model, text(response, "id"), usage, terms, tuple(passes), free=free)


def _charged_passes(response: Any, raw: Any) -> list[Pass]:
    """Each `fallback` block gives the category of one declined hop, by the model that declined."""
    hops = [block for block in entries(response, "content") if text(block, "type") == "fallback"]
    free = {
        text(field(hop, "from") or field(hop, "from_"), "model")
        for hop in hops
        if text(hop, "trigger", "category") not in CHARGED_REFUSALS
    }
    passes = [
        Pass(text(one, "type"), text(one, "model") or text(response, "model"), anthropic_usage(one))
        for one in entries(raw, "iterations")
    ]
    return [
        one
        for one in passes
        if one.name != "message" or one.usage.output or not one.model.startswith(tuple(free))
    ]


def bedrock_usage(usage: Any) -> Usage:
    require(usage, "inputTokens", "bedrock")
    written = count(usage, "cacheWriteInputTokens")
    details = entries(usage, "cacheDetails")
    for_an_hour = sum(count(one, "inputTokens") for one in details if text(one, "ttl") == "1h")
    rest(written, for_an_hour, "cacheWriteInputTokens", "the 1h part of cacheDetails")
    return Usage(
        count(usage, "inputTokens"),
        written,
        count(usage, "cacheReadInputTokens"),
        count(usage, "outputTokens"),
        cache_write_1h=for_an_hour,
    )


def bedrock_response(response: Any, raw: Any) -> Billed:
    return Billed(
        text(response, "trace", "promptRouter", "invokedModelId"),
        text(response, "ResponseMetadata", "RequestId"),
        bedrock_usage(raw),
        Terms(tier(text(response, "serviceTier", "type"))),
    )
