"""What every check needs: the command line in this process, and views of a case."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout, suppress
from random import Random
from zlib import crc32

from carrycost.cli.root import root
from tests.support.claude_log import ClaudeLog, table

GOOD_LOG = ClaudeLog().user().tool("Bash", {"command": "ls"}, table(), write=9).ask(write=2000)


def command(*words):
    """Run the command line in this process. Return what it printed, or None if it refused."""
    stdout, stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8", "replace") for _ in range(2))
    with redirect_stdout(stdout), redirect_stderr(stderr):
        status = root.main([str(word) for word in words], standalone_mode=False)
    stdout.seek(0)
    printed = stdout.read()
    assert "\x1b" not in printed, "a control character of the input reached the terminal"
    return None if status == 2 else printed


def chance_of(files):
    return Random(crc32(b"".join(files.values())))


def text_of(files):
    return next(iter(files.values())).decode("utf-8", "replace")


def either_format(files):
    return chance_of(files).choice(([], ["--json"]))


def json_of(data, **options):
    with suppress(ValueError, RecursionError):
        return json.loads(data, **options)
