"""The marked block in an agent's rule file that sends bulk reading to the digest."""

import re
from typing import NamedTuple

from carrycost.content.printable import one_line
from carrycost.errors import InputError

VERSION = 1

_START = re.compile(r"(?:^|(?<=\ufeff))<!-- carrycost:rule v(\d{1,6})\b[^\n]*?-->", re.MULTILINE)
_END = re.compile(r"^<!-- /carrycost:rule -->", re.MULTILINE)
_COMMAND = "carrycost digest"
_FIGURES = re.compile(
    r"(?:Measured on (.{1,300}?): )?(?<![\d,])(\d[\d,]{0,19})(?: tokens)? (?:->|→|to) "
    r"(\d[\d,]{0,19}) tokens"
)
_BLOCK = """\
<!-- carrycost:rule v{version} (`carrycost rule` rewrites this block) -->
## Bulk data

- Read a long list, table or log through the digest: `carrycost digest FILE` or
  `carrycost digest -- COMMAND`. Its last line says how to drill down into the saved data.
- Read a few records, source code, and anything that you will edit or parse, as before.
- Measured on {source}: {before:,} -> {after:,} tokens ({change:+.1%}).
<!-- /carrycost:rule -->"""


class RuleFigures(NamedTuple):
    """Estimated tokens before and after the digest, and what they were measured on."""

    before: int
    after: int
    measured_on: str = "a sample"


class RuleBlock(NamedTuple):
    start: int
    end: int
    line: int
    figures: RuleFigures | None  # None if someone has edited them out


def find_block(text: str, name: str) -> RuleBlock | None:
    """Return the block in a rule file's text. `name` is the file's, for messages."""
    starts, ends = list(_START.finditer(text)), list(_END.finditer(text))
    if not starts and not ends:
        return None
    line = text.count("\n", 0, (starts or ends)[0].start()) + 1
    if len(starts) != 1 or len(ends) != 1 or ends[0].start() < starts[0].start():
        raise InputError(
            f"{name}, line {line}: the carrycost:rule markers do not form one pair; "
            "leave one opening and one closing marker, or none"
        )
    if int(starts[0][1]) > VERSION:
        raise InputError(f"{name}, line {line}: a newer carrycost wrote this block; upgrade")
    start, end = starts[0].start(), ends[0].end()
    return RuleBlock(start, end, line, _figures(text[start:end]))


def find_rule(text: str, name: str) -> RuleBlock | None:
    """Return the block if it still names the digest, or else a rule in the team's own words."""
    block = find_block(text, name)
    if block and _COMMAND in text[block.start : block.end]:
        return block
    if (start := text.find(_COMMAND)) < 0:
        return None
    top, end = max(0, text.rfind("\n#", 0, start)), text.find("\n#", start)
    end = len(text) if end < 0 else end
    return RuleBlock(top, end, text.count("\n", 0, start) + 1, _figures(text[top:end]))


def _figures(rule: str) -> RuleFigures | None:
    if not (quoted := _FIGURES.search(rule)):
        return None
    before, after = (int(number.replace(",", "")) for number in quoted.group(2, 3))
    return RuleFigures(before, after, quoted[1] or "a sample")


def with_block(text: str, name: str, figures: RuleFigures) -> str:
    """Return the text with its block brought up to date, or with one added at the end."""
    newline = "\r\n" if "\r\n" in text or text.endswith("\r") else "\n"
    before, after, source = figures
    source = one_line(source, 200).replace("<!--", "").strip() or "a sample"
    block = _BLOCK.format(
        version=VERSION, source=source, before=before, after=after, change=after / before - 1
    ).replace("\n", newline)
    if found := find_block(text, name):
        return text[: found.start] + block + text[found.end :]
    gap = newline * (0 if not text else 1 if text.endswith("\n") else 2)
    return text + gap + block + newline
