"""Made-up histories of extreme shapes, in any agent's format."""

from pathlib import Path

from tests.support.agents.story import MCP, READ, START, Story
from tests.support.claude_log import prose, table

_MINUTE = 60_000
_GROWTH = 150  # tokens that each request adds to the prompt


def many_sessions(writer: type, home: Path, sessions: int) -> None:
    """Write sessions of two requests each, which begin ten minutes apart."""
    for number in range(1, sessions + 1):
        tiny_session(writer, home, number)


def tiny_session(writer: type, home: Path, number: int) -> None:
    log = writer(f"{number:08x}", START - number * 10 * _MINUTE)
    if log.place == Story.place:  # an agent with no place of its own
        log.place = "{}.jsonl"
    _converse(log, 2, first=number).save(home)


def one_session(writer: type, home: Path, requests: int) -> None:
    """Write one session that is never compacted."""
    _converse(writer(), requests).save(home)


def _converse(log, requests: int, first: int = 0):
    """The user speaks before every tenth request. One result in twenty is a table."""
    for step in range(requests):
        if step % 10 == 0:
            log.user(f"Now do part {first + step}.")
        turn, read = first + step, step and 1000 + _GROWTH * (step - 1)
        call = (("shell", f"cat part_{turn % 500}.csv"), READ, MCP)[turn % 20 % 3]
        result = prose(100) if turn % 20 else table()
        log.step(1000 + _GROWTH * step, read=read, call=call, result=result)
    return log
