"""The many spellings of one model."""

import re
from functools import lru_cache

_BEDROCK_PREFIX = re.compile(r"^(?:(?:us|us-gov|eu|apac|au|jp|ca|global)\.)?anthropic\.")
_DECORATION = re.compile(r"\[\w+\]$|(?:-v\d+)?:\d+$|(?<=\d)-v1$|@(?:default|latest)$")
_SNAPSHOT = re.compile(r"[-@]\d{8}$|-\d{4}-\d{2}-\d{2}$")


def without_route(model: str) -> str:
    """Drop the path that a gateway, Vertex or an ARN puts before a model's name."""
    return model.strip().lower().rpartition("/")[2]


def is_bedrock(model: str) -> bool:
    return bool(_BEDROCK_PREFIX.match(without_route(model)))


def maker_spelling(model: str) -> str:
    """Return the name as the model's maker spells it, snapshot date included."""
    name = _DECORATION.sub("", _BEDROCK_PREFIX.sub("", without_route(model))).replace("@", "-")
    name = "-".join(name.split())  # as a person types it: Claude Sonnet 4.6
    return name.replace(".", "-") if name.startswith("claude") else name


@lru_cache(maxsize=1024)
def model_name(model: str) -> str:
    """Return one name for a model, whichever cloud, gateway or snapshot date it was called by."""
    return _SNAPSHOT.sub("", maker_spelling(model))
