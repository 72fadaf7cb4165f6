"""Digest a tool's result: its text blocks, and `structuredContent`, which some clients send
to the model in their place."""

import json
from typing import Any

from carrycost.content.estimate import estimate_tokens
from carrycost.integrations.proxy.drill import footer
from carrycost.integrations.replacing.choice import Call, may_replace
from carrycost.integrations.replacing.digests import Digester, Piece, keep
from carrycost.settings.hook import HookSettings
from carrycost.store import hook_records

Result = dict[str, Any]

_STRUCTURED = "structuredContent"


def digested(
    call: Call, result: Result, settings: HookSettings, upstream: str, may_drop: bool
) -> Result | None:
    """Return the result with digests in place of its bulk, or None to pass it as it is."""
    blocks, structured = result.get("content") or [], result.get(_STRUCTURED)
    texts = [block["text"] for block in blocks if _is_text(block)]
    compact = "" if structured is None else _compact(structured)
    size = max(sum(map(len, texts)), len(compact))
    if size < settings.min_chars or not may_replace(call, settings):
        return None
    digester = Digester(settings, footer)
    pieces = digester.pieces(texts)
    changed = dict(result)
    if pieces and (filled := _with_digests(structured, texts, pieces)):
        changed[_STRUCTURED] = filled
    elif len(compact) >= settings.min_chars:
        if not may_drop or not (pieces := _with_structured(compact, texts, pieces, digester)):
            return None
        del changed[_STRUCTURED]
    elif pieces:
        compact = ""  # small, so it stays
    else:
        return None
    observed = settings.mode == "observe"
    hook_records.write(
        keep("proxy", call, texts, pieces, observed)._replace(
            structured_chars=len(compact),
            structured_tokens=estimate_tokens(compact),
            upstream=upstream,
        )
    )
    return None if observed else {**changed, "content": _blocks(blocks, pieces)}


def _is_text(block: object) -> bool:
    return (
        isinstance(block, dict)
        and block.get("type") == "text"
        and isinstance(block.get("text"), str)
    )


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _with_digests(structured: object, texts: list[str], pieces: list[Piece]) -> Result | None:
    """Where a field only repeats a text, its digest fits the same schema."""
    if not isinstance(structured, dict) or len(texts) != len(pieces):
        return None
    digests = {text: piece.text for text, piece in zip(texts, pieces, strict=True) if piece.shape}
    filled = {k: digests.get(v, v) if isinstance(v, str) else v for k, v in structured.items()}
    return filled if filled != structured else None


def _with_structured(
    compact: str, texts: list[str], pieces: list[Piece] | None, digester: Digester
) -> list[Piece] | None:
    """Return pieces that stand for the structured content too, or None if it has to stay."""
    if pieces and any(_repeats(compact, piece.original) for piece in pieces if piece.shape):
        return pieces
    if not pieces and sum(map(len, texts)) >= digester.settings.min_chars:
        return None  # a client that sent only the structured content would now send this text
    own = digester.pieces([compact])
    return own and [*(pieces or map(Piece, texts)), *own]


def _repeats(compact: str, original: bytes) -> bool:
    """Say whether the structured content is this JSON, bare or under a single key."""
    try:
        value, structured = json.loads(original), json.loads(compact)
    except ValueError:
        return False
    return structured == value or (
        isinstance(structured, dict) and [*structured.values()] == [value]
    )


def _blocks(blocks: list[Any], pieces: list[Piece]) -> list[Any]:
    """Put the pieces where the texts were. Every other block and field stays."""
    left, found = pieces[::-1], []
    for block in blocks:
        if not _is_text(block):
            found.append(block)
        elif left:
            found.append({**block, "text": left.pop().text})
    return found + [{"type": "text", "text": piece.text} for piece in left[::-1]]
