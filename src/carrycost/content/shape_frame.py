"""What a client puts around a tool's output: notices, reminders and line numbers."""

import re

MOST = 0.7  # the share of lines that makes a rule hold for the whole text

_OPENING = re.compile(
    r"\ufeff?(?:Exit code -?\d+\r?\n)?"
    r"(?:<persisted-output>\n(?:[^\n]{0,600}\n){0,4}?Preview[^\n]{0,80}\n)?(?:[ \t]*\r?\n)*+"
)
_CLOSINGS = ("<system-reminder>", "\n...\n</persisted-output>", "</persisted-output>")
_NUMBER = re.compile(r"^ {0,8}(\d{1,9})[\t→]", re.MULTILINE)
_SAMPLE_CHARS = 20_000


def bounds(text: str) -> tuple[int, int]:
    """Return where the tool's own output starts and ends."""
    opening = _OPENING.match(text)
    start, end = opening.end() if opening else 0, len(text)
    while text[max(start, end - 24) : end].rstrip().endswith(("-reminder>", "-output>")):
        found = (text.rfind(mark, max(start, end - _SAMPLE_CHARS), end) for mark in _CLOSINGS)
        if (cut := next((place for place in found if place >= 0), None)) is None:
            break
        end = cut
    return start, end


def without_line_numbers(text: str) -> str:
    """Return a file read as the file was. A TSV whose first column holds numbers is left alone."""
    sample = text[:_SAMPLE_CHARS]
    first = sample.partition("\n")[0]
    if "\t" in first and not _NUMBER.match(first):
        return text
    numbers = [int(number) for number in _NUMBER.findall(sample)]
    in_order = sum(after == before + 1 for before, after in zip(numbers, numbers[1:], strict=False))
    lines = sum(1 for line in sample.split("\n") if line)
    if not numbers or in_order + 1 < MOST * lines:
        return text
    return _NUMBER.sub("", text).removeprefix("\ufeff")


def unframed(text: str) -> str:
    """Return the tool's own output."""
    start, end = bounds(text)
    return without_line_numbers(text[start:end])
