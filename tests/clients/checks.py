"""What every client's test asks of the wire and of the log."""

import re

import carrycost

UNLISTED_ROW = "10450"  # an order that no digest of the shop's data lists


def is_digest(result, records):
    return f"[carrycost digest] {records} records" in result and UNLISTED_ROW not in result


def drill_command(digest, flags):
    return re.search(r"Full data: (\S*carrycost digest \S+)", digest)[1] + " " + flags


def source_tokens(logs, tool, signature=None):
    sources = [
        source
        for source in carrycost.profile(logs).sources
        if (source.kind, source.tool, source.signature) == ("tool_result", tool, signature)
    ]
    assert [source.count for source in sources] == [1]
    return sources[0].tokens


def shrinkage(before, after, *source):
    """Return by how much the profile shows a source smaller. `pytest -s` prints it."""
    old, new = source_tokens(before, *source), source_tokens(after, *source)
    print(f"\n{' '.join(source)}: {old} -> {new} tokens, {1 - new / old:.1%} smaller")
    return 1 - new / old
