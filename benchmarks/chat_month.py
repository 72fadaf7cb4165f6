"""A month of a chat app: the real memory, made-up people, and a provider that only bills."""

import random
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from types import SimpleNamespace
from unittest.mock import patch

from carrycost import Usage
from carrycost.memory import Memory, SQLiteStore
from tests.support import provider
from tests.support.provider_rules import tokenize

USERS = 300
START = datetime(2026, 12, 1, tzinfo=UTC).timestamp()
_MONTH = 30 * 86_400
_TURN_SECONDS = 60
_MARK = {"cache_control": {"type": "ephemeral"}}
_SMALLEST_CACHED = 512  # on Claude 5.5


class Month:
    """`usage` holds each request's, by `chat`, `summaries` and `episodes`."""

    def __init__(self) -> None:
        self.usage: dict[str, list[Usage]] = defaultdict(list)
        self._chance = random.Random(0)
        syllables = [c + v for c in "bdfgklmnprstvz" for v in "aou"]
        self._words = [a + b for a in syllables for b in syllables]  # a token each
        self._provider = provider.Provider()
        client = SimpleNamespace(messages=SimpleNamespace(create=self._write))
        self._memory = Memory(
            client,
            store=SQLiteStore(":memory:"),
            summary_model="summaries",
            episode_model="episodes",
            clock=self._provider.clock,
        )
        self._system = {"type": "text", "text": self._text(1500), **_MARK}

    def live(self) -> "Month":
        events = []
        for user in map(str, range(USERS)):
            for key in range(10):
                self._memory.set_preference(user, f"key{key}", self._text(5))
            for session in range(self._chance.randint(4, 36)):
                turns, start = self._chance.randint(2, 10), self._chance.uniform(0, _MONTH)
                steps = self._session(user, str(session), turns)
                events += [(start + step * _TURN_SECONDS, steps) for step in range(turns + 1)]
        with patch.object(provider, "_MINIMUM", _SMALLEST_CACHED):
            for time, steps in sorted(events, key=lambda event: event[0]):
                self._provider.now = START + time
                next(steps, None)
        return self

    def _session(self, user: str, session: str, turns: int) -> Iterator[None]:
        history: list[dict] = []
        for _ in range(turns):
            message, answer = self._text(40), self._text(250)
            recalled = self._memory.recall(user, message)
            asked = {"role": "user", "content": [{"type": "text", "text": message, **_MARK}]}
            before, after = (
                {"role": "user", "content": t} for t in (recalled.stable, recalled.relevant)
            )
            sent = [one for one in (before, *history, asked, after) if one["content"]]
            self._bill({"model": "chat", "system": [self._system], "messages": sent}, answer)
            history += [
                {"role": "user", "content": message},
                {"role": "assistant", "content": answer},
            ]
            yield
        assert not self._memory.end_session(user, session, history).errors

    def _write(self, **body: object) -> SimpleNamespace:
        text = self._text(200)
        if body["model"] == "episodes":
            text = "\n\n".join(f"{self._text(120)}\nKeywords: {self._text(15)}" for _ in range(3))
        self._bill(body, text)
        return SimpleNamespace(
            content=[SimpleNamespace(type="text", text=text)], stop_reason="end_turn"
        )

    def _bill(self, body: dict, answer: str) -> None:
        billed = self._provider.bill("anthropic", body, lenient=True)
        for_an_hour = billed.written.get("1h", 0)
        usage = Usage(billed.uncached, billed.write, billed.read, tokenize(answer), for_an_hour)
        self.usage[body["model"]].append(usage)

    def _text(self, tokens: int) -> str:
        return " ".join(self._chance.choices(self._words, k=tokens))
