"""The many spellings of one model."""

from functools import lru_cache

from carrycost.content.family import family_of
from carrycost.content.patterns import pattern
from carrycost.pricing.factors import has_one_list_price

_BEDROCK_PREFIX = pattern(r"^(?:(?:us|us-gov|eu|apac|au|jp|ca|global)\.)?anthropic\.")
_DECORATION = pattern(r"\[\w+\]$|(?:-v\d+)?:\d+$|(?<=\d)-v1$|@(?:default|latest)$")
_REGIONAL = pattern(r"(?:us|eu|apac|au|jp|ca)\.")
# A context size, a route or a reasoning effort leaves a model's rates as they are.
_NEUTRAL = pattern(r"^antigravity-|:(?:1m|200k|thinking|off|minimal|low|medium|x?high|max)$")
# After a hyphen such a word names another model at most makers, as in kimi-k2-thinking.
_NEUTRAL_IF_CLOSED = pattern(r"-(?:1m|thinking|none|minimal|low|medium|x?high)$")
_TERM = pattern(r":(fast|priority|flex|batch)$")
_FAST_IF_CLOSED = pattern(r"-(fast)$")
_SNAPSHOT = pattern(r"[-@]\d{8}$|-\d{4}-\d{2}-\d{2}$")
# Claude's line comes after its version up to 3.7, and before it from 4 on. Resellers mix these.
_LINE_LAST = pattern(r"^claude-([4-9](?:[-.]\d)?)-([a-z]+)")
_LINE_FIRST = pattern(r"^claude-([a-z]+)-(3(?:-\d)?)$")


def without_route(model: str) -> str:
    """Drop the path that a gateway, Vertex or an ARN puts before a model's name."""
    return model.strip().lower().rpartition("/")[2]


def is_bedrock(model: str) -> bool:
    return bool(_BEDROCK_PREFIX.match(without_route(model)))


def is_regional(model: str) -> bool:
    """Bedrock's ids start with the region, or with `global.`."""
    return bool(_REGIONAL.match(without_route(model)))


def is_government(model: str) -> bool:
    return without_route(model).startswith("us-gov.")


def has_regional_fee(model: str) -> bool:
    """Bedrock and Vertex charge more outside their global endpoints, from Claude 4.5 on."""
    family, version, _ = family_of(model_name(model))
    return family == "claude" and version >= (4, 5)


def without_mode(model: str) -> tuple[str, str] | None:
    """Take off one mode whose effect is known. Return the rest, and the term that it states."""
    route, slash, name = model.strip().lower().rpartition("/")
    is_closed = has_one_list_price(model_name(name))
    found = _NEUTRAL.search(name) or _TERM.search(name)
    if is_closed:
        found = found or _NEUTRAL_IF_CLOSED.search(name) or _FAST_IF_CLOSED.search(name)
    if not found:
        return None
    term = found[1] if found.groups() else ""
    if term == "fast" and name.startswith("gpt"):
        term = "priority"
    return route + slash + name[: found.start()] + name[found.end() :], term


def maker_spelling(model: str) -> str:
    """Return the name as the model's maker spells it, snapshot date included."""
    name = _DECORATION.sub("", _BEDROCK_PREFIX.sub("", without_route(model))).replace("@", "-")
    name = "-".join(name.split())  # as a person types it: Claude Sonnet 4.6
    return name.replace(".", "-") if name.startswith("claude") else name


@lru_cache(maxsize=1024)
def model_name(model: str) -> str:
    """Return one name for a model, whichever cloud, gateway or snapshot date it was called by."""
    return _SNAPSHOT.sub("", maker_spelling(model))


@lru_cache(maxsize=1024)
def base_model(model: str) -> str:
    """Return one name for a model in all its modes, to match a bill's spelling with a log's."""
    name = model_name(model[:200])
    while plainer := without_mode(name):
        name = model_name(plainer[0])
    return in_makers_order(name)


def in_makers_order(model: str) -> str:
    """Return claude-sonnet-4.5 for claude-4.5-sonnet, and any other name as it is."""
    return _LINE_FIRST.sub(r"claude-\2-\1", _LINE_LAST.sub(r"claude-\2-\1", model))
