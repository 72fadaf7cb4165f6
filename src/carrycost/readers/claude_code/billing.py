"""From the usage on an `assistant` line to what the request was billed."""

from msgspec import structs

from carrycost.model.session import Request
from carrycost.model.usage import Pass, Terms, Usage
from carrycost.readers.claude_code.records import Message, RawUsage, Refusal
from carrycost.wire.usage_anthropic import CHARGED_REFUSALS
from carrycost.wire.usage_fields import tier


def prompt_size(raw: RawUsage) -> int:
    return (
        (raw.input_tokens or 0)
        + (raw.cache_creation_input_tokens or 0)
        + (raw.cache_read_input_tokens or 0)
    )


def is_charged(refusal: Refusal | str | None) -> bool:
    return isinstance(refusal, Refusal) and refusal.category in CHARGED_REFUSALS


def is_free_refusal(message: Message) -> bool:
    """A refusal before any output reports usage, which most categories do not charge."""
    if message.stop_reason != "refusal" or not (raw := message.usage):
        return False
    has_output = any(one.output_tokens for one in (raw, *(raw.iterations or ())))
    return not has_output and not is_charged(message.stop_details)


def bill(request: Request, raw: RawUsage, *, declined_free: bool = False) -> None:
    """Give the request this usage. With server-side passes, its own is the last `message` one.

    With `declined_free`, a model that passed the request on before any output is not billed.
    """
    usage = _usage(raw)
    passes = raw.iterations
    if passes and (len(passes) > 1 or passes[0].type != "message"):
        answers = [one for one in passes if one.type in ("message", "fallback_message")]
        last = answers[-1] if answers else None
        request.passes = tuple(
            Pass(one.type, one.model or request.model, _usage(one))
            for one in passes
            if one is not last and (one.output_tokens or one.type != "message" or not declined_free)
        )
        if last:
            usage = structs.replace(_usage(last), web_searches=usage.web_searches)
            request.model = last.model or request.model
    request.usage = usage if usage.output or prompt_size(raw) else None
    service = raw.service_tier or "standard"
    fast, regional = raw.speed == "fast", raw.inference_geo == "us"
    if service != "standard" or fast or regional:
        request.terms = Terms(tier(service), fast, regional)


def _usage(raw: RawUsage) -> Usage:
    written = raw.cache_creation_input_tokens or 0
    for_an_hour = raw.cache_creation and raw.cache_creation.ephemeral_1h_input_tokens
    return Usage(
        raw.input_tokens or 0,
        written,
        raw.cache_read_input_tokens or 0,
        raw.output_tokens or 0,
        min(for_an_hour, written) if for_an_hour else 0,
        0,
        (raw.output_tokens_details and raw.output_tokens_details.thinking_tokens) or 0,
        (raw.server_tool_use and raw.server_tool_use.web_search_requests) or 0,
    )
