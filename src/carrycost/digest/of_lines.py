"""The digest of a log or of test output: errors, repeated lines with counts, and the ending."""

import re
from collections import Counter, deque
from collections.abc import Iterator

from carrycost.content.printable import printable
from carrycost.digest import log_lines
from carrycost.digest.options import Request, pattern, row_range
from carrycost.digest.page import Page, clip, counted
from carrycost.digest.paste import Paste
from carrycost.digest.result import MARK, Digest
from carrycost.digest.times import Moment, Window
from carrycost.digest.trouble import mentions_trouble
from carrycost.errors import InputError

FIGURES, ERRORS, REPEATS, LINES = range(4)

_MOST_PATTERNS = 50_000
_REPEATS_SHOWN = 15
_DETAIL_LINES = 3
_SUCCESS = re.compile(r"\s*(?:[✓✔]|ok\s|PASS|=== |--- (?:PASS|SKIP))|.*(?:PASSED|\.\.\. ok$)")
_FAILURE = re.compile(r"E {2,}\S|\s*(?:[✗✘×●]|not ok\b)")
_SEVERE = re.compile(r"\b(?:ERROR|FATAL|CRITICAL|FAIL|FAILED)\b|^E  |^panic|\w(?:Error|Exception):")

Line = tuple[int, str]


class _Kind:
    """The lines of one pattern: how many, the first, and the indented lines below the first."""

    __slots__ = ("count", "detail", "first")

    def __init__(self, first: Line) -> None:
        self.first, self.count = first, 0
        self.detail: list[Line] = []


class _Log:
    def __init__(self, keep: int | None) -> None:
        self.matched = self.ungrouped = 0
        self.errors: dict[str, _Kind] = {}
        self.others: dict[str, _Kind] = {}
        self.levels: Counter[str] = Counter()
        self.span: tuple[Moment, Moment] | None = None
        self.ending: deque[Line] = deque(maxlen=keep)
        self._open: _Kind | None = None

    def add(self, number: int, line: str, moment: Moment | None) -> None:
        self.matched += 1
        if moment:
            first, last = self.span or (moment, moment)
            self.span = min(first, moment), max(last, moment)
        if not line:
            return
        self.ending.append((number, line))
        if level := log_lines.LEVEL.search(line, 0, 120):
            self.levels[level[0]] += 1
        is_error = bool(_FAILURE.match(line)) or (
            mentions_trouble(line) and not _SUCCESS.match(line)
        )
        if not is_error and self._open and line[0] in " \t" and not _SUCCESS.match(line):
            if len(self._open.detail) < _DETAIL_LINES:
                self._open.detail.append((number, line))
        else:
            self._open = None
        kinds = self.errors if is_error else self.others
        key = log_lines.line_pattern(line, keep_names=is_error)
        if key not in kinds and len(kinds) >= _MOST_PATTERNS:
            self.ungrouped += 1
            return
        if key not in kinds:
            kinds[key] = _Kind((number, line))
            self._open = kinds[key] if is_error else self._open
        kinds[key].count += 1


class _Lines:
    """The lines that match. A line without a time has that of the line above."""

    def __init__(self, paste: Paste, request: Request) -> None:
        self._paste, self._query = paste, request.query
        self.total = 0

    def __iter__(self) -> Iterator[tuple[int, str, Moment | None]]:
        limit = self._query.limit
        return iter(deque(self._matching(), maxlen=limit)) if limit else self._matching()

    def _matching(self) -> Iterator[tuple[int, str, Moment | None]]:
        query = self._query
        rows, grep = row_range(query), pattern(query)
        window = Window(query.since, query.until) if query.since or query.until else None
        moment = None
        for number, written in enumerate(self._paste.lines(), 1):
            self.total = number
            line = written.rstrip()
            line = line if line.isprintable() else printable(line)
            moment = log_lines.line_time(line) or moment
            if (rows and number not in rows) or (grep and not grep.search(line)):
                continue
            if not window or window.holds(moment):
                yield number, line, moment
        if window and not moment:
            raise InputError("--since and --until need lines with a date and time; use --grep")


def digest_lines(paste: Paste, shape: str, request: Request) -> Digest:
    query = request.query
    if query.where or query.fields or query.group_by or query.sum or query.top:
        raise InputError(
            "this text has lines but no fields; use --grep, --rows, --since or --until, "
            "or --delimiter if it is a table"
        )
    if query.record:
        return _one_line(paste, shape, query.record)
    lines = _Lines(paste, request)
    fitting = request.max_chars and request.max_chars // 3
    log = _Log(fitting if request.drills_down else request.latest)
    opening: list[Line] = []
    for number, line, moment in lines:
        log.add(number, line, moment)
        if request.drills_down and (fitting is None or len(opening) < fitting):
            opening.append((number, line))
    what = f"{counted(lines.total, 'line')} ({shape})"
    page = Page(paste, request, what, lines.total, log.matched, request.partial)
    listed = [_numbered(line, request.item_cap) for line in opening]
    all_fit = len(listed) == log.matched and sum(map(len, listed)) + len(listed) + 10 < page.room
    if request.drills_down and (query.rows or shape != "log" or all_fit):
        shown = page.add_list(LINES, "In order:", listed)
    else:
        shown = _write_summary(page, log, request)
    return Digest(page.text(shown), shape, "", lines.total, log.matched, shown, request.partial)


def _numbered(line: Line, cap: int | None) -> str:
    number, text = line
    indent = text[: len(text) - len(text.lstrip())][:40]
    return f"#{number} {indent}{clip(text, cap)}".rstrip()


def _write_summary(page: Page, log: _Log, request: Request) -> int:
    cap = request.item_cap
    if log.span:
        page.add(FIGURES, f"Time: {log.span[0].text} to {log.span[1].text}")
    if log.levels:
        levels = ", ".join(f"{level} ({count})" for level, count in log.levels.most_common())
        page.add(FIGURES, f"Levels: {levels}")
    if log.ungrouped:
        page.add(FIGURES, f"Note: too many patterns; {log.ungrouped} lines are in no group")
    ending: list[Line] = []
    room = page.room // 2 if log.errors else page.room - 10
    for line in reversed(log.ending):
        room -= len(_numbered(line, cap)) + 1
        if room < 0 or len(ending) == request.latest:
            break
        ending.append(line)
    ending.reverse()
    count = page.add_list(LINES, "Ending:", (_numbered(line, cap) for line in ending))
    shown = {number for number, _ in ending[:count]}

    errors = sorted(log.errors.values(), key=lambda kind: not _SEVERE.search(kind.first[1]))
    lines = counted(sum(kind.count for kind in errors), "line")
    title = f"Errors and failures ({lines} of {counted(len(errors), 'kind')}; the first of each):"
    shown |= _write_kinds(page, ERRORS, title, errors, cap, page.room // 5)
    repeats = sorted((k for k in log.others.values() if k.count > 1), key=lambda k: -k.count)
    title = f"Repeated lines ({counted(len(repeats), 'pattern')}; the first of the commonest):"
    shown |= _write_kinds(page, REPEATS, title, repeats[:_REPEATS_SHOWN], cap, 0)
    return len(shown)


def _write_kinds(
    page: Page, part: int, title: str, kinds: list[_Kind], cap: int | None, spare: int
) -> set[int]:
    entries = (
        f"{kind.count}x " + "\n".join(_numbered(line, cap) for line in [kind.first, *kind.detail])
        for kind in kinds
    )
    count = page.add_list(part, title, entries, spare)
    return {number for kind in kinds[:count] for number, _ in [kind.first, *kind.detail]}


def _one_line(paste: Paste, shape: str, wanted: int) -> Digest:
    found, total = None, 0
    for total, line in enumerate(paste.lines(), 1):
        found = line if total == wanted else found
    if found is None:
        raise InputError(f"--record is {wanted}, but the text has {counted(total, 'line')}")
    header = f"{MARK} line {wanted} of {total}: 1 shown, {total - 1} omitted"
    return Digest(f"{header}\n{printable(found).rstrip()}\n", shape, "", total, 1, 1)
