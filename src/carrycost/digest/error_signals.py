"""The values and lines that a reader must not miss, however rare they are."""

import re

from carrycost.content.patterns import pattern
from carrycost.digest import names

_ERROR_WORD = pattern(
    r"(?!(?-i:(?:errors?|exceptions?)(?:[-/][a-z]|\.[a-z]{1,3}\b)|(?<=-)error\d))"  # in a name
    r"(?<!\bon[-_])(?<!\bmax[-_])(?<!\bignore[-_])(?<![-_]on[-_])"  # in a setting
    r"(?!timeout=\d|fail[-_]fast)"
    r"(?<![a-z])(?<!\bno )(?<!\b0 )(?:error(?:s|ed)?|err|fail(?:s|ed|ures?|ing)?|fatal"
    r"|panic(?:ked)?|critical|exception|traceback|time[d_ -]*out|denied|refused|crash\w*"
    r"|abort(?:ed)?|oomkilled|unhealthy|rejected|declined|evicted|notready)"
    r"(?![a-z])(?![:=] ?(?:0|null|nil|none|false)\b)"
    r"|(?-i:[a-z](?:Error|Exception|BackOff)\b)|エラー|失敗",
    re.IGNORECASE,
)
_HINT = pattern(  # a much faster search, which most lines fail
    "err|fail|fatal|panic|critical|exception|traceback|time[d_ -]*out|denied|refused|crash|abort"
    "|oomk|unhealthy|rejected|declined|evicted|notready|backoff|エラー|失敗"
)
_REPORT = pattern(
    r"\W{0,3}(?:(?:ERROR|FATAL|CRITICAL|FAIL|FAILED)\b|Traceback \(|(?:panic|error|fatal):"
    r"|[\w.]{0,80}(?:Error|Exception):)"
)
_LEVEL_FIELDS = ("level", "severity", "lvl", "loglevel", "levelname")
_BAD_LEVELS = ("e", "f", "w", "warn", "warning", "crit", "alert", "emerg", "severe")
_BAD_LEVELS_OF_PINO = ("50", "60")
_HTTP_FAILURE = pattern(r"[45]\d\d")
_BAD_EXIT = pattern(r"exited \([1-9]")
_NOTHING = ("false", "0", "none", "null", "no", "n/a", "-")


def mentions_error(text: str) -> bool:
    return _HINT.search(text.lower()) is not None and _ERROR_WORD.search(text) is not None


def reports_failure(text: str) -> bool:
    """Whether a free text opens as a program's failure does. Prose may just speak of one."""
    return _REPORT.match(text) is not None


def is_error_field(name: str) -> bool:
    is_other = "-" in name or "on" in names.words(name)[:-1]  # http-errors, on_error
    return not (is_other or {"error", "err", "errors", "exception"}.isdisjoint(names.words(name)))


def marks_failure(name: str, value: str) -> bool:
    """Whether this value of a field with few values marks a record as failed."""
    word, lower = names.leaf(name)[-1], value.lower()
    if word in ("ok", "success", "succeeded", "passed"):
        return lower in ("false", "no")
    if (word in _LEVEL_FIELDS or name == "s") and lower in _BAD_LEVELS + _BAD_LEVELS_OF_PINO:
        return True
    if "status" in names.leaf(name) and _HTTP_FAILURE.fullmatch(value):
        return True
    if word in ("status", "state") and _BAD_EXIT.match(lower):
        return True
    if is_error_field(name) or word == "failed":
        return lower not in _NOTHING and not value[0].isdigit()
    is_short = value.count(" ") + value.count("-") < (3 if word in names.OUTCOME else 1)
    return len(value) <= 40 and is_short and mentions_error(value)
