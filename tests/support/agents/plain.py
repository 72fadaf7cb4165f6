"""Write plain arrays of messages, and a log of no known agent with its mapping."""

from pathlib import Path

from tests.support.agents.story import MODEL, Story, compact, write

MAPPING = Path(__file__).parents[2] / "formats" / "mapping-v1.toml"


def call_of(kind, about):
    return {
        "shell": ("bash", {"command": about}),
        "read": ("read", {"path": about}),
        "mcp": (f"mcp__shop__{about}", {}),
    }[kind]


class AnthropicMessages(Story):
    def user(self, text="hi"):
        return self.add(role="user", content=text)

    def step(self, prompt=0, read=0, output=20, reasoning=0, call=None, result=""):
        if not call:
            return self.add(role="assistant", content="ok")
        return self.exchange(self.new_id(), *call_of(*call), result)

    def exchange(self, id, name, arguments, result):
        call = {"type": "tool_use", "id": id, "name": name, "input": arguments}
        answer = {"type": "tool_result", "tool_use_id": id, "content": result}
        return self.add(role="assistant", content=[call]).add(role="user", content=[answer])

    def save(self, home, dump=compact):
        return write(Path(home, f"{self.session}.json"), dump(self.records))


class OpenAIMessages(AnthropicMessages):
    def exchange(self, id, name, arguments, result):
        function = {"name": name, "arguments": compact(arguments)}
        call = {"id": id, "type": "function", "function": function}
        self.add(role="assistant", content=None, tool_calls=[call])
        return self.add(role="tool", tool_call_id=id, content=result)


class ResponsesItems(AnthropicMessages):
    def exchange(self, id, name, arguments, result):
        self.add(type="function_call", call_id=id, name=name, arguments=compact(arguments))
        return self.add(type="function_call_output", call_id=id, output=result)


class OwnLog(Story):
    """The log that MAPPING describes."""

    def event(self, event, **fields):
        return self.add(event=event, run=self.session, cwd="/shop", at=self.tick() / 1000, **fields)

    def user(self, text="hi"):
        return self.event("prompt", text=text)

    def step(self, prompt, read=0, output=20, reasoning=0, call=None, result="", id=None):
        usage = {"prompt_tokens": prompt, "completion_tokens": output}
        usage["prompt_tokens_details"] = {"cached_tokens": read}
        reply = {"id": id or self.new_id(), "model": MODEL, "usage": usage}
        if not call:
            return self.event("completion", reply=reply | {"text": "ok"})
        (name, arguments), call_id = call_of(*call), self.new_id()
        calls = [{"id": call_id, "name": name, "args": arguments}]
        self.event("completion", reply=reply | {"tool_calls": calls})
        return self.event("tool", call_id=call_id, output=result)
