"""Write Gemini CLI sessions, as a journal or as the older document."""

from pathlib import Path

from tests.support.agents.story import MODEL, START, Story, compact, iso, write


def response(id, text):
    return [{"functionResponse": {"id": id, "name": "tool", "response": {"output": text}}}]


class GeminiLog(Story):
    place = ".gemini/tmp/shop/chats/session-{}.jsonl"

    def __init__(self, session="s1", start=START, **header):
        super().__init__(session, start)
        self.add(sessionId=session, projectHash="f00d", startTime=iso(start), **header)

    def message(self, type, content, **fields):
        id = self.new_id()
        return self.add(id=id, timestamp=iso(self.time), type=type, content=content, **fields)

    def user(self, text="hi"):
        return self.message("user", [{"text": text}]).add(**{"$set": {"lastUpdated": "now"}})

    def step(self, prompt, read=0, output=20, reasoning=0, call=None, result=""):
        counts = {"input": prompt, "cached": read, "output": output - reasoning}
        tokens = {**counts, "thoughts": reasoning, "tool": 0}
        self.message("gemini", "" if call else "ok", tokens=tokens, model=MODEL)
        if call:
            first, self.call = self.records[-1], self.new_id()
            made = {"id": self.call, **_call(*call)}
            done = {**made, "result": response(self.call, result), "resultDisplay": result * 3}
            self.add(**first, toolCalls=[made]).add(**first, toolCalls=[done])
            self.message("user", response(self.call, result))
        return self

    def save(self, home, dump=compact):
        _name_the_project(home)
        return super().save(home, dump)


class GeminiDocument(GeminiLog):
    def save(self, home, dump=compact):
        _name_the_project(home)
        latest = {
            record["id"]: record
            for record in self.records
            if "id" in record and "functionResponse" not in str(record["content"])
        }
        path = Path(home, self.place.format(self.session)).with_suffix(".json")
        return write(path, dump({**self.records[0], "messages": list(latest.values())}))


def _name_the_project(home):
    """Only once, since a change to this file has all the project's logs read again."""
    if not (path := Path(home, ".gemini/tmp/shop/.project_root")).exists():
        write(path, "/shop")


def _call(kind, about):
    return {
        "shell": {"name": "run_shell_command", "args": {"command": about}},
        "read": {"name": "read_file", "args": {"file_path": about}},
        "mcp": {
            "name": f"mcp_shop_{about}",
            "args": {},
            "displayName": f"{about} (shop MCP Server)",
        },
    }[kind]
