"""`carrycost statusline` without click, which alone takes longer to load than the rest to run."""

import gc
import json
import sys
from typing import Any

from carrycost.content.printable import printable
from carrycost.errors import CarrycostError, InputError
from carrycost.live.follow import is_path
from carrycost.live.statusline import statusline
from carrycost.live.text import status_line

_MAX_PAYLOAD_BYTES = 2**20  # a thousand times the client's


def main(arguments: list[str]) -> int:
    gc.disable()  # the process is over in a moment
    flags = _flags(arguments)
    if flags is None:
        from carrycost.cli.root import root

        root(["statusline", *arguments], prog_name="carrycost")
        return 0
    try:
        line = answer(
            flags.get("--prices"), no_store="--no-store" in flags, as_json="--json" in flags
        )
    except (CarrycostError, OSError) as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return 2
    sys.stdout.buffer.write(f"{line}\n".encode())
    gc.freeze()  # or else Python collects everything once more as it exits
    return 0


def _flags(arguments: list[str]) -> dict[str, str] | None:
    """Return None for any spelling that takes click to understand, or to refuse."""
    flags, words = {}, iter(arguments)
    for word in words:
        if word in ("--json", "--no-store"):
            flags[word] = ""
        elif word == "--prices" and (value := next(words, "")):
            flags[word] = value
        else:
            return None
    return flags


def answer(prices: str | None, *, no_store: bool, as_json: bool) -> str:
    payload = _payload()
    result = statusline(
        payload["transcript_path"], prices=prices, no_store=no_store, payload=payload
    )
    if not as_json:
        return status_line(result)
    from carrycost.display.json_text import json_text

    return json_text(result._asdict())


def _payload() -> dict[str, Any]:
    payload = b"" if sys.stdin.isatty() else sys.stdin.buffer.read(_MAX_PAYLOAD_BYTES)
    try:
        path = (fields := json.loads(payload))["transcript_path"]
    except (ValueError, LookupError, TypeError, RecursionError):
        path = None
    if not is_path(path):
        raise InputError(
            "stdin holds no JSON object with a transcript_path; Claude Code sends one when its "
            'settings have "statusLine": {"type": "command", "command": "carrycost statusline"}'
        )
    return dict(fields)
