"""From a text or a file to its digest, or to the decision to leave it as it is."""

import os
from itertools import islice

from carrycost.content.shape import MIN_CHARS, Verdict, is_digest, recognise
from carrycost.content.shape_delimited import measure_grid
from carrycost.content.shape_json import find_json, plain_array
from carrycost.digest.options import Query, Request, Roles
from carrycost.digest.page import NothingToGain
from carrycost.digest.paste import Paste
from carrycost.digest.records import Records
from carrycost.digest.result import Digest

NOT_SAVED = "The full data was not saved."
_WORTHWHILE = 0.8  # of its length; a log that fits is not abridged for less
_LOG = Verdict("log", "A log or test output: its lines are stamped, marked or repeated.")
_NO_QUERY, _NO_ROLES = Query(), Roles()


def digest(
    text: str,
    *,
    max_chars: int | None = 6000,
    max_tokens: int | None = None,
    item_cap: int | None = 200,
    latest: int | None = 10,
    min_chars: int = MIN_CHARS,
    query: Query = _NO_QUERY,
    roles: Roles = _NO_ROLES,
    footer: str = NOT_SAVED,
    partial: bool = False,
) -> Digest:
    """Return a summary of bulk data or of a log. Any other text comes back unchanged.

    The digest has at most `max_chars` characters and `max_tokens` estimated tokens. It lists the
    `latest` records, each value cut to `item_cap`. None switches a cap off. A text under
    `min_chars` that fits is left as it is.
    `footer` is the last line, which says where the full data is (see `save`, `command_footer`).
    Pass `partial` if the text is only a part of the data. Nothing is read or written.

    Raises InputError for a bad query, or a limit too small for the header and the footer.
    """
    request = Request(
        max_chars, max_tokens, item_cap, latest, min_chars, query, roles, footer, partial
    )
    return _digest(Paste(text), request)


def digest_file(
    path: str | os.PathLike[str],
    *,
    encoding: str = "utf-8",
    max_chars: int | None = 6000,
    max_tokens: int | None = None,
    item_cap: int | None = 200,
    latest: int | None = 10,
    min_chars: int = MIN_CHARS,
    query: Query = _NO_QUERY,
    roles: Roles = _NO_ROLES,
    footer: str = NOT_SAVED,
    partial: bool = False,
) -> Digest:
    """Like `digest`, for a file. Tables, JSON Lines and logs of any size are streamed."""
    request = Request(
        max_chars, max_tokens, item_cap, latest, min_chars, query, roles, footer, partial
    )
    return _digest(Paste.from_file(os.fspath(path), encoding), request)


def digestible(text: str, min_chars: int = MIN_CHARS) -> str | None:
    """Return the text's bulk shape or "log"; None for source, prose, a diff or a small text."""
    return _judge(Paste(text)).shape if len(text) >= min_chars else None


def _digest(paste: Paste, request: Request) -> Digest:
    request.check()
    request = request._replace(partial=request.partial or paste.frame.preview)
    is_small = paste.chars < request.min_chars and request.fits(paste.original())
    if not paste.head.strip() or (is_small and not request.drills_down):
        return Digest(paste.original(), None, f"Already small: {paste.chars} characters.")
    verdict = _judge(paste, request.roles.delimiter, asked=request.drills_down)
    if not verdict.shape and not request.drills_down:
        return Digest(paste.original(), None, verdict.reason)
    try:
        if verdict.shape in (None, "log"):
            from carrycost.digest.of_lines import digest_lines

            made = digest_lines(paste, verdict.shape or "text", request)
        else:
            from carrycost.digest.of_records import digest_records

            records = _records(paste, verdict, request.partial)
            made = digest_records(paste, records, verdict.shape, request)
    except NothingToGain:
        return Digest(paste.original(), None, "A digest would be longer than the text.")
    gains_little = verdict is _LOG and len(made.text) > _WORTHWHILE * paste.chars
    if gains_little and not request.drills_down and request.fits(paste.original()):
        return Digest(paste.original(), None, "A digest would be nearly as long as the log.")
    return made._replace(reason=verdict.reason)


def _judge(paste: Paste, delimiter: str | None = None, *, asked: bool = False) -> Verdict:
    """Judge as the profile does, but take two columns for a table, and two rows if asked."""
    if delimiter:
        grid = measure_grid(list(islice(paste.lines(), 400)), delimiter)
        return Verdict("tsv" if delimiter == "\t" else "csv", "The delimiter was given.", grid)
    if is_digest(paste.head):
        return Verdict(None, "It is a digest already.")
    if (verdict := recognise(paste.head)).shape not in (None, "tsv"):
        return verdict
    from carrycost.digest.log_lines import is_log, is_log_in_columns

    if verdict.shape:
        return _LOG if is_log_in_columns(paste.head) else verdict

    least = 2 if asked else 20
    loose = recognise(paste.head, min_rows=least, min_columns=2)
    if not loose.shape and is_log(paste.head):
        return _LOG
    return loose if loose.shape else _other_array(paste.head, least) or verdict


def _other_array(head: str, least: int) -> Verdict | None:
    """Rows as arrays, and plain values, are data too, though the profile has no such shape."""
    layout = find_json(head) or plain_array(head)
    if layout and layout.is_array and layout.sampled >= least:
        return Verdict("json_array", "A JSON array of rows or of plain values.", json=layout)
    return None


def _records(paste: Paste, verdict: Verdict, partial: bool) -> Records:
    if verdict.json:
        from carrycost.digest.json_records import JsonRecords

        return JsonRecords(paste, verdict.json)
    from carrycost.digest import table_records as tables

    if verdict.grid:
        return tables.DelimitedRecords(paste, verdict.grid, partial)
    if verdict.upright:
        return tables.UprightRecords(paste)
    if verdict.shape == "boxed_table":
        return tables.BoxedRecords(paste, verdict.header_line, partial)
    if verdict.shape == "aligned_table":
        return tables.AlignedRecords(paste, verdict.header_line, partial)
    return tables.MarkdownRecords(paste)
