"""Write pi sessions. Set `tip` to an earlier entry's id to rewind."""

from tests.support.agents.story import MODEL, START, Story, iso


class PiLog(Story):
    place = ".pi/agent/sessions/--shop--/{}.jsonl"

    def __init__(self, session="s1", start=START):
        super().__init__(session, start)
        self.tip = None
        self.add(type="session", version=3, id=session, timestamp=iso(start), cwd="/shop")

    def entry(self, type, **fields):
        parent, self.tip = self.tip, self.new_id()
        return self.add(type=type, id=self.tip, parentId=parent, timestamp=iso(self.time), **fields)

    def message(self, role, **fields):
        return self.entry("message", message={"role": role, "timestamp": self.time, **fields})

    def user(self, text="hi"):
        return self.message("user", content=[{"type": "text", "text": text}])

    def step(self, prompt, read=0, output=20, reasoning=0, call=None, result="", **fields):
        id, block = self.new_id(), {"type": "text", "text": "ok"}
        if call:
            name, arguments = {
                "shell": ("bash", {"command": call[1]}),
                "read": ("read", {"path": call[1]}),
                "mcp": (f"mcp__shop__{call[1]}", {}),
            }[call[0]]
            block = {"type": "toolCall", "id": id, "name": name, "arguments": arguments}
        usage = {"input": prompt - read, "cacheRead": read, "cacheWrite": 0, "output": output}
        usage["totalTokens"] = prompt + output
        self.message("assistant", **{"content": [block], "model": MODEL, "usage": usage, **fields})
        if call:
            content = [{"type": "text", "text": result}]
            self.message("toolResult", toolCallId=id, content=content, details={"all": result * 3})
        return self
