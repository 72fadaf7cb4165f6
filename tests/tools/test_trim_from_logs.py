"""The evidence of logs is kept between runs, without any of their text."""

import json

from carrycost import tools
from carrycost.tools import evidence
from tests.support.claude_log import ClaudeLog

SCHEMA = {
    "type": "object",
    "properties": {"region": {"enum": ["north", "south", "east"]}, "note": {"type": "string"}},
}


def called(home, name, *regions):
    log = ClaudeLog(name).user()
    for region in regions:
        log.tool(
            "mcp__shop__rows", {"region": region, "private_key": "private value"}, "ok", write=9
        )
    return log.ask(write=9).save(home / ".claude/projects/shop")


def trimmed(home):
    (home / "shop.json").write_text(json.dumps([{"name": "rows", "input_schema": SCHEMA}]))
    steps = ["enums", "parameters"]
    result = tools.trim_file("shop.json", "out.json", usual_logs=True, steps=steps, min_calls=2)
    return result.calls, result.definitions[0]["input_schema"]["properties"]


def test_kept_evidence_follows_new_and_deleted_logs(home, monkeypatch):
    first = called(home, "a", "north", "north")
    assert trimmed(home) == (2, {"region": {"enum": ["north"]}})
    with monkeypatch.context() as patch:
        patch.delattr(evidence, "load_texts")
        assert trimmed(home) == (2, {"region": {"enum": ["north"]}})
    called(home, "b", "south")
    assert trimmed(home) == (3, {"region": {"enum": ["north", "south"]}})
    kept = b"".join(path.read_bytes() for path in home.rglob("cache/*/*"))
    assert b"south" in kept
    assert b"private" not in kept
    first.unlink()  # its calls' arguments are unknown now, so nothing may be narrowed
    assert trimmed(home) == (3, SCHEMA["properties"])
