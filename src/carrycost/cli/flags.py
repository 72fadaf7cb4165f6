"""Flags that mean the same in every command that has them."""

import re
from collections.abc import Callable
from decimal import Decimal

import click

from carrycost.cli.output import Handler
from carrycost.content.patterns import pattern

ROWS_FOR_A_PERSON = 20

_GROUPED = pattern(r"\d{1,3}(?:[,_]\d{3}){1,3}|\d{1,12}", re.ASCII)
_SCALED = pattern(r"(\d{1,9}(?:\.\d{1,6})?) ?([km])", re.ASCII | re.IGNORECASE)


def token_count(text: str) -> int | None:
    """Read 16000, 16,000, 16k or 1.5m; None for anything else."""
    if _GROUPED.fullmatch(text := text.strip()):
        return int(text.replace(",", ""))
    scaled = _SCALED.fullmatch(text)
    return int(Decimal(scaled[1]) * (10**3 if scaled[2] in "kK" else 10**6)) if scaled else None


def tokens_option(name: str, help: str, *, least: int = 0) -> Callable[[Handler], Handler]:
    def read(_: click.Context, __: click.Parameter, text: str | None) -> int | None:
        if text is None:
            return None
        if (count := token_count(text)) is None:
            raise click.BadParameter(f"{text!r} is not a token count, such as 16000, 16,000 or 16k")
        if count < least:
            raise click.BadParameter(f"it must be at least {least:,}")
        return count

    return click.option(name, metavar="N", callback=read, help=help)


def top_option(rows: str, default: int) -> Callable[[Handler], Handler]:
    """Add --top, which cuts the rows in every format. Its default is for a person alone."""
    help = f"Only {rows}.  [default: {default} for a person, else all]"
    return click.option("--top", type=click.IntRange(min=0), metavar="N", help=help)
