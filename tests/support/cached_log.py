"""Claude Code logs whose usage follows from their text, as a plain prefix cache would bill it.

A token of `prose` is billed as one token, and any other text at two for every four characters.
"""

from datetime import timedelta

from tests.support.claude_log import ClaudeLog, prose

CALL_TOKENS = 100


class CachedLog(ClaudeLog):
    """The first request writes `prefix` tokens, and each later one reads the one before."""

    def __init__(self, session="s1", start="2026-12-01T10:00:00Z", prefix=10_000, hour=False):
        super().__init__(session, start)
        self.prompt, self.hour = prefix, hour
        self._cached, self._used, self._fields = 0, self.time, {}
        self.user("go")

    def with_tools(self, names, tokens=500):
        """Log the system text and these tools' definitions, which add to the prefix."""
        tools = [{"name": name, "description": prose(tokens)} for name in names]
        shape = {"system": [{"type": "text", "text": prose(self.prompt)}], "tools": tools}
        self.records.append({"type": "api-request-shape", "shapeHash": "h1", "shape": shape})
        self.records.append({"type": "api-request", "id": "r1", "shapeHash": "h1"})
        self._fields = {"requestRef": "r1"}
        self.prompt += tokens * len(names)
        return self

    def hook(self, tokens, name="UserPromptSubmit"):
        said = {"type": "hook_additional_context", "hookName": name, "content": [prose(tokens)]}
        self.prompt += tokens
        return self.add("attachment", attachment=said)

    def step(self, result=300, tool="Bash", arguments=None, **request):
        """One request that calls a tool, whose result is a text or so many tokens of prose."""
        ttl = timedelta(minutes=60 if self.hour else 5)
        read = request.pop("read", self._cached if self.time - self._used < ttl else 0)
        write = self.prompt - read
        arguments = arguments or {"command": f"make step{len(self.records)}"}
        counts = {"read": read, "write": write, "hour": write * self.hour, "output": CALL_TOKENS}
        text = prose(result) if isinstance(result, int) else result
        self.tool(tool, arguments, text, fields=self._fields, **counts, **request)
        self._cached, self._used = self.prompt, self.time
        self.prompt += CALL_TOKENS + (result if isinstance(result, int) else len(result) // 2)
        return self

    def steps(self, count, result=300):
        for _ in range(count):
            self.step(result)
        return self
