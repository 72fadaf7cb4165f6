"""The least that Python can do with a folder of Claude Code logs: decode each line's usage.

It prints the output tokens. It has no prices, no days, and no word on what a log leaves out.
"""

import sys
from multiprocessing import Pool
from pathlib import Path

import msgspec


class Usage(msgspec.Struct, gc=False):
    output_tokens: int = 0


class Message(msgspec.Struct, gc=False):
    id: str = ""
    usage: Usage | None = None


class Line(msgspec.Struct, gc=False):
    message: Message | None = None


def outputs(path: Path) -> dict[str, int]:
    decode, found = msgspec.json.Decoder(Line).decode, {}
    with path.open("rb", 2**18) as file:
        for line in file:
            try:
                message = decode(line).message
            except msgspec.DecodeError:
                continue
            if message and message.usage:
                found[message.id] = message.usage.output_tokens
    return found


if __name__ == "__main__":
    with Pool() as pool:
        parts = pool.imap_unordered(outputs, Path(sys.argv[1]).rglob("*.jsonl"), 50)
        print(sum({id: count for part in parts for id, count in part.items()}.values()))
