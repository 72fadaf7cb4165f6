"""A small app on each maker's real SDK, all driven the same way."""

import asyncio
import json
import random

from tests.support.provider import Reply

APIS = ("anthropic", "openai-chat", "openai-responses", "gemini")
MODELS = {
    "anthropic": "claude-sonnet-4-6",
    "openai-chat": "gpt-5.6",
    "openai-responses": "gpt-5.6",
    "gemini": "gemini-3.5-flash",
}
_WORDS = [
    "the",
    "order",
    "was",
    "shipped",
    "late",
    "because",
    "a",
    "supplier",
    "in",
    "the",
    "north",
    "ran",
    "out",
    "of",
    "boxes",
    "and",
    "nobody",
    "told",
    "support",
    "about",
    "it",
    "until",
    "three",
    "customers",
    "asked",
    "for",
    "refunds",
    "on",
    "the",
    "same",
    "morning",
]


def words(count, seed=0):
    return " ".join(random.Random(seed).choices(_WORDS, k=count))


def table(rows, seed=0):
    pick = random.Random(seed)
    lines = [f"{1000 + n},{pick.choice(_WORDS[:5])},{pick.randrange(900)}" for n in range(rows)]
    return "\n".join(["order,state,total", *lines])


def tool(api, name, description="Look something up."):
    schema = {"type": "object", "properties": {"q": {"type": "string"}}}
    plain = {"name": name, "description": description}
    return {
        "anthropic": {**plain, "input_schema": schema},
        "openai-chat": {"type": "function", "function": {**plain, "parameters": schema}},
        "openai-responses": {"type": "function", **plain, "parameters": schema},
        "gemini": {"functionDeclarations": [{**plain, "parameters": schema}]},
    }[api]


def sdk_client(api, server, *, is_async=False, **options):
    if api == "gemini":
        from google import genai

        return genai.Client(api_key="test", http_options={"base_url": server.url, **options})
    if api == "anthropic":
        import anthropic

        make = anthropic.AsyncAnthropic if is_async else anthropic.Anthropic
        return make(base_url=server.url, api_key="test", **options)
    import openai

    make = openai.AsyncOpenAI if is_async else openai.OpenAI
    return make(base_url=f"{server.url}/v1", api_key="test", **options)


class Chat:
    """One conversation in an API's own form. It keeps all of it, as apps do."""

    def __init__(self, api, *, model=None, system="Answer briefly.", tools=("search",), **more):
        self.api, self.model, self.system, self.more = api, model or MODELS[api], system, more
        self.tools = [tool(api, name) for name in tools]
        self.messages, self.turns = [], 0

    def say(self, text):
        content = {"parts": [{"text": text}]} if self.api == "gemini" else {"content": text}
        self.messages.append({"role": "user", **content})
        self.turns += 1
        return self

    def body(self):
        body = {"model": self.model, **({"tools": self.tools} if self.tools else {}), **self.more}
        messages = list(self.messages)
        if self.api == "anthropic":
            return {"max_tokens": 500, "system": self.system, "messages": messages, **body}
        if self.api == "openai-chat":
            return {"messages": [{"role": "system", "content": self.system}, *messages], **body}
        if self.api == "openai-responses":
            return {"instructions": self.system, "input": messages, **body}
        return {
            "systemInstruction": {"parts": [{"text": self.system}]},
            "contents": messages,
            **body,
        }

    def take(self, answer, result="Nothing found."):
        """Add a response's answer, then `result` for each of its calls. Return how many."""
        if self.api == "anthropic":
            self.messages.append({"role": "assistant", "content": answer["content"]})
            calls = [block["id"] for block in answer["content"] if block["type"] == "tool_use"]
            blocks = [{"type": "tool_result", "tool_use_id": i, "content": result} for i in calls]
            self.messages += [{"role": "user", "content": blocks}] * bool(calls)
        elif self.api == "openai-chat":
            self.messages.append(message := answer["choices"][0]["message"])
            calls = [call["id"] for call in message.get("tool_calls") or []]
            self.messages += [{"role": "tool", "tool_call_id": i, "content": result} for i in calls]
        elif self.api == "openai-responses":
            self.messages += answer["output"]
            calls = [item["call_id"] for item in answer["output"] if "call_id" in item]
            kind = "function_call_output"
            self.messages += [{"type": kind, "call_id": i, "output": result} for i in calls]
        else:
            self.messages.append(content := answer["candidates"][0]["content"])
            calls = [p["functionCall"]["name"] for p in content["parts"] if "functionCall" in p]
            parts = [
                {"functionResponse": {"name": n, "response": {"result": result}}} for n in calls
            ]
            self.messages += [{"role": "user", "parts": parts}] * bool(calls)
        return len(calls)

    def through(self, provider, body, reply=Reply(), result="Nothing found."):  # noqa: B008
        """Have a provider bill and answer `body` without HTTP. Return the bill."""
        billed = provider.bill(self.api, body)
        self.take(provider.answer(self.api, body, billed, reply), result)
        return billed

    def send(self, client, result="Nothing found."):
        return self.take(_plain(self.create(client)), result)

    def create(self, client, *, stream=False, is_async=False):
        body = self.body()
        if self.api == "gemini":
            models = client.aio.models if is_async else client.models
            create = models.generate_content_stream if stream else models.generate_content
            config = {"system_instruction": self.system, "tools": self.tools or None}
            return create(model=self.model, contents=body["contents"], config=config)
        resource = {"anthropic": "messages", "openai-responses": "responses"}.get(self.api)
        resource = getattr(client, resource) if resource else client.chat.completions
        return resource.create(**body, **({"stream": True} if stream else {}))

    def events(self, client, *, stream, is_async):
        """Return a response, or all events of a stream, in a list."""

        async def waited():
            response = await self.create(client, stream=stream, is_async=True)
            return [event async for event in response] if stream else [response]

        if is_async:
            return asyncio.run(waited())
        response = self.create(client, stream=stream)
        return list(response) if stream else [response]


def _plain(response):
    return json.loads(response.model_dump_json(by_alias=True, exclude_none=True))


def log_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]
