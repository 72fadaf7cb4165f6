"""Turn the steps that a trim drops into a summary, through a function that the caller gives."""

from collections.abc import Callable, Iterator

from carrycost.budget.conversation import Conversation
from carrycost.budget.counting import Scale
from carrycost.model.session import Kind

SUMMARY_TOKENS = 2000  # at most; a tenth of history's limit where that is less
OWN_TAGS = ("<memory>", "<recalled>")  # with which `carrycost.memory` begins its texts
_PART_CHARS = 2000  # of a tool call or result in the transcript
_TRANSCRIPT_CHARS = 200_000  # a longer one is summarised in several calls
_SPEAKERS = {Kind.USER: "User", Kind.ANSWER: "Assistant", Kind.REMINDER: "System"}


def summarise(
    summarize: Callable[[str], str], conversation: Conversation, steps: range, earlier: str = ""
) -> str:
    """Return a summary of the `earlier` one and of these steps."""
    lines: list[str] = []
    size = 0
    for line in _transcript(conversation, steps):
        if lines and size + len(line) > _TRANSCRIPT_CHARS:
            earlier, lines, size = _ask(summarize, earlier, lines), [], 0
        lines.append(line)
        size += len(line)
    return _ask(summarize, earlier, lines) if lines else earlier


def within(text: str, tag: str, tokens: int, scale: Scale) -> tuple[str, bool]:
    """Return the text between tags, cut at a line's end to fit, and whether it is whole."""
    kept = text = text.strip()
    if text.startswith(OWN_TAGS) and scale.count(text) <= tokens:
        return text, True
    while kept:
        rest = f"\n[{len(text) - len(kept):,} more characters did not fit.]" * (kept != text)
        tagged = f"<{tag}>\n{kept}{rest}\n</{tag}>"
        if (size := scale.count(tagged)) <= tokens:
            return tagged, kept == text
        kept = kept[: len(kept) * tokens // size * 49 // 50]
        if (line_end := kept.rfind("\n")) > len(kept) // 2:
            kept = kept[:line_end]
    return "", not text


def _ask(summarize: Callable[[str], str], earlier: str, lines: list[str]) -> str:
    opening = [f"Summary of what came before: {earlier}"] if earlier else []
    summary = summarize("\n\n".join([*opening, *lines]))
    if not isinstance(summary, str):
        raise TypeError(f"summarize must return text, not {type(summary).__name__}")
    return summary


def _transcript(conversation: Conversation, steps: range) -> Iterator[str]:
    spans = conversation.steps
    for message in conversation.messages[spans[steps.start].start : spans[steps.stop].start]:
        for part in conversation.form.parts(message):
            short = part.text[:_PART_CHARS] + " [...]" * (len(part.text) > _PART_CHARS)
            if part.kind is Kind.TOOL_CALL:
                yield f"Assistant calls {part.tool}: {short}"
            elif part.kind is Kind.TOOL_RESULT:
                yield f"Result: {short}"
            elif part.kind is Kind.IMAGE:
                yield "[An attachment]"
            elif part.text:
                yield f"{_SPEAKERS.get(part.kind, 'Note')}: {part.text}"
