"""Run LiteLLM's `trim_messages` on each request. Its own Python runs this, with JSON on stdin.

For each request, stdout has the kept messages: an index, or an index and its shortened text.
"""

import json
import sys
from functools import cache

import litellm.utils

MODEL = "gpt-4o"  # its tokenizer comes with the package
_count_afresh = litellm.utils.token_counter
_EMPTY = _count_afresh(model=MODEL, messages=[{"role": "user", "content": ""}] * 2)
_REPLY = 2 * _count_afresh(model=MODEL, messages=[{"role": "user", "content": ""}]) - _EMPTY


def trimmed(job: dict) -> list[list]:
    messages = [{**message, "at": str(at)} for at, message in enumerate(job["messages"], -1)]

    @cache
    def tokens(at: str, content: str) -> int:
        message = {**job["messages"][int(at) + 1], "content": content}
        return _count_afresh(model=MODEL, messages=[message]) - _REPLY

    def count(model: str, messages: list[dict]) -> int:
        """The same count. Unremembered, it tokenises the conversation again for every message."""
        return _REPLY + sum([tokens(m.get("at", "-1"), m["content"]) for m in messages])

    whole = count(MODEL, messages)
    assert whole == _count_afresh(model=MODEL, messages=job["messages"])
    litellm.utils.token_counter = count
    limit = int(whole * job["share"])
    requests = []
    for length in job["requests"]:
        kept = litellm.utils.trim_messages(messages[: length + 1], MODEL, max_tokens=limit)[1:]
        pairs = ((int(message["at"]), message["content"]) for message in kept)
        requests.append(
            [at if text == messages[at + 1]["content"] else [at, text] for at, text in pairs]
        )
    return requests


if __name__ == "__main__":
    json.dump([trimmed(job) for job in json.load(sys.stdin)], sys.stdout)
