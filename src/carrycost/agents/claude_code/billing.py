"""From the usage on an `assistant` line to what the request was billed."""

from msgspec import structs

from carrycost.agents.claude_code.records import ClaudeMessage, Refusal
from carrycost.model.session import Request, Session
from carrycost.model.usage import Usage
from carrycost.wire.anthropic import CHARGED_REFUSALS, AnthropicUsage, anthropic_bill

_MAY_BE_TOO_HIGH = (
    "a gateway may have counted cache reads as input too, and the log is too short to tell; "
    "if it did, the cost is too high"
)
_EVIDENCE_FOR_CLAUDE = 3  # requests that read the cache; Anthropic itself counts as documented


def prompt_size(raw: AnthropicUsage) -> int:
    return (
        (raw.input_tokens or 0)
        + (raw.cache_creation_input_tokens or 0)
        + (raw.cache_read_input_tokens or 0)
    )


def is_charged(refusal: Refusal | str | None) -> bool:
    return isinstance(refusal, Refusal) and refusal.category in CHARGED_REFUSALS


def is_free_refusal(message: ClaudeMessage) -> bool:
    """A refusal before any output reports usage, which most categories do not charge."""
    if message.stop_reason != "refusal" or not (raw := message.usage):
        return False
    has_output = any(one.output_tokens for one in (raw, *(raw.iterations or ())))
    return not has_output and not is_charged(message.stop_details)


def bill(request: Request, raw: AnthropicUsage, *, declined_free: bool = False) -> None:
    """Give the request this usage. With server-side passes, its own is the last `message` one.

    With `declined_free`, a model that passed the request on before any output is not billed.
    """
    request.model, usage, request.terms, request.passes = anthropic_bill(
        raw, request.model, declined_free
    )
    request.usage = usage if usage.output or usage.prompt else None


def may_hold_cache_in_input(session: Session) -> dict[str, list[tuple[Request, Usage]]]:
    """Return the requests of each model whose input counts are large enough to hold the cache's."""
    requests, found = session.requests, {}
    suspects = {
        one.model
        for one in requests
        if one.usage and 0 < one.usage.cache_read <= one.usage.uncached_input
    }
    for model in suspects:
        billed = [(one, one.usage) for one in requests if one.model == model and one.usage]
        if any(u.uncached_input < u.cache_read + u.cache_write for _, u in billed):
            continue
        reads = sum(u.cache_read > 0 for _, u in billed)
        if reads >= _EVIDENCE_FOR_CLAUDE or not _is_claude(model):
            found[model] = billed
    return found


def _is_claude(model: str) -> bool:
    return "claude" in model.lower()


def take_cache_out_of_input(
    session: Session, suspects: dict[str, list[tuple[Request, Usage]]]
) -> None:
    """Take the reading under which the prompts grow as the logged conversation does."""
    for model, billed in suspects.items():
        as_logged, if_inside = _misfits([one for one, _ in billed], session)
        if 2 * if_inside < as_logged:
            for one, usage in billed:
                rest = usage.uncached_input - usage.cache_read - usage.cache_write
                one.usage = structs.replace(usage, uncached_input=rest)
        elif if_inside <= as_logged and not _is_claude(model):
            session.unlogged = _MAY_BE_TOO_HIGH


def _misfits(requests: list[Request], session: Session) -> tuple[int, int]:
    """Return how far the billed growth is from the logged one, under each reading."""
    as_logged = if_inside = 0
    for one in requests:
        parent = session.requests[one.parent]
        if one.parent >= 0 and parent.model == one.model and one.usage and parent.usage:
            growth = sum([session.items[item].estimate for item in one.inputs])
            as_logged += abs(one.usage.prompt - parent.usage.prompt - growth)
            if_inside += abs(one.usage.uncached_input - parent.usage.uncached_input - growth)
    return as_logged, if_inside
