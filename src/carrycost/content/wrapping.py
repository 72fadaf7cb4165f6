"""What a client puts around a tool's output: notices, an exit code and line numbers."""

import re
from itertools import pairwise
from typing import NamedTuple

from carrycost.content.patterns import pattern

_OPENING = pattern(
    r"\ufeff?(?:Exit code:? -?\d+\r?\n)?"
    r"(?P<preview>\s*+<persisted-output>(?s:.{0,600}?)Preview \(first [^)\n]*\):\n)?"
)
_REMINDER_START, _REMINDER_END = "<system-reminder>", "</system-reminder>"
_PREVIEW_END = "</persisted-output>"
_NUMBER = pattern(r"^ *(\d{1,9})[\t→]", re.MULTILINE)
_NUMBERED_SHARE = 0.7
_SAMPLE_CHARS = 20_000


class Unwrapped(NamedTuple):
    body: str
    opening: str  # an exit code, or the notice that this is a preview
    closing: str  # the client's reminders
    numbered: bool  # line numbers were taken off
    preview: bool  # the body is only the start of the output


def body_start(text: str) -> int:
    opening = _OPENING.match(text)
    return opening.end() if opening else 0


def unwrap(text: str) -> Unwrapped:
    """Return the tool's own output, and what stood around it."""
    start = body_start(text)
    opening, body = text[:start].lstrip("\ufeff"), text[start:]
    end = _reminders_start(body)
    body, closing = body[:end], body[end:]
    if preview := "<persisted-output>" in opening:
        body = body.rstrip().removesuffix(_PREVIEW_END).rstrip().removesuffix("\n...")
    if "\n" not in body:
        body = body.replace("\r", "\n")
    if numbered := _is_numbered(body[:_SAMPLE_CHARS]):
        body = without_numbers(body).lstrip("\ufeff")
    return Unwrapped(body, opening.strip(), closing.strip(), numbered, preview)


def without_numbers(text: str) -> str:
    return _NUMBER.sub("", text)


def _reminders_start(body: str) -> int:
    end = len(body)
    while body[max(0, end - 40) : end].rstrip().endswith(_REMINDER_END):
        if (start := body.rfind("\n" + _REMINDER_START, 0, end)) < 0:
            break
        end = start
    return end


def _is_numbered(sample: str) -> bool:
    """Line numbers count up by one and stand on the header too; a TSV's first column does not."""
    numbers = [int(number) for number in _NUMBER.findall(sample)]
    lines = [line for line in sample.split("\n") if line.strip()]
    if not numbers or len(numbers) < _NUMBERED_SHARE * len(lines):
        return False
    first = next(index for index, line in enumerate(lines) if _NUMBER.match(line))
    if first and "\t" in lines[first - 1]:
        return False
    steps = sum(after == before + 1 for before, after in pairwise(numbers))
    return steps >= _NUMBERED_SHARE * (len(numbers) - 1)
