"""A scripted model on the loopback interface, in Anthropic's, OpenAI's and Google's protocols.

It is also each client's HTTP proxy, and refuses and notes any request for another host.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from carrycost.files.settings_text import difference

CHARS_PER_TOKEN = 3
OUTPUT_TOKENS = 40


class ModelServer(ThreadingHTTPServer):
    """A step is (tool, arguments), or a function from the results so far to such a pair.

    For Codex a tool may be `namespace.name`, and text in place of arguments is a script.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps = []
        self.results = []  # the tool results in the latest request, as the model got them
        self.elsewhere = []
        self.requests = 0
        self.billed = []  # (prompt, read) of each request in the conversation
        self.cached = ""
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def play(self, *steps):
        self.steps, self.results, self.cached = list(steps), [], ""

    def turn(self, fixed, messages, results):
        """Return the next call or None, the prompt's tokens, and those read from the cache."""
        self.requests += 1
        self.results = results
        prompt = "".join(json.dumps(_uncached(part)) for part in (fixed, *messages))
        read = difference(self.cached, prompt)[0]
        self.cached = prompt
        step = self.steps.pop(0) if self.steps else None
        call = step(results) if callable(step) else step
        self.billed.append((len(prompt) // CHARS_PER_TOKEN, read // CHARS_PER_TOKEN))
        return call, *self.billed[-1]


def _uncached(value):
    if isinstance(value, dict):
        return {key: _uncached(part) for key, part in value.items() if key != "cache_control"}
    return [_uncached(part) for part in value] if isinstance(value, list) else value


def _text(content):
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text") or json.dumps(part) for part in content)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        self.server.elsewhere.append(self.path)
        self.send_error(403)

    def do_GET(self):
        if urlsplit(self.path).hostname not in (None, "127.0.0.1"):
            self.server.elsewhere.append(self.path)
        self.send_error(404)

    do_HEAD = do_GET

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path = urlsplit(self.path).path
        if path.endswith(("count_tokens", "countTokens")):
            tokens = len(json.dumps(body.get("messages") or body)) // CHARS_PER_TOKEN
            self._send("application/json", json.dumps({"input_tokens": tokens}))
        elif path.endswith("/messages"):
            self._stream(self._claude(body))
        elif path.endswith("/responses"):
            self._stream(self._codex(body))
        elif path.endswith("/chat/completions"):
            self._stream(self._chat(body))
        elif path.endswith(":streamGenerateContent"):
            self._stream(self._gemini(body, path.split("/")[-1].split(":")[0]))
        else:
            self.do_GET()

    def _send(self, kind, text):
        self.send_response(200)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text.encode())))
        self.send_header("request-id", f"req_{self.server.requests}")
        self.end_headers()
        self.wfile.write(text.encode())

    def _stream(self, events):
        lines = [
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}"
            for event in events
        ]
        self._send("text/event-stream", "".join(f"{line}\n\n" for line in lines))

    def _claude(self, body):
        blocks = [
            {"type": "text", "text": block} if isinstance(block, str) else block
            for turn in body["messages"]
            for block in (
                [turn["content"]] if isinstance(turn["content"], str) else turn["content"]
            )
        ]
        results = [_text(block["content"]) for block in blocks if block["type"] == "tool_result"]
        call, prompt, read = None, 10, 0  # a call for a title has no tools, and takes no step
        if body.get("tools"):
            call, prompt, read = self.server.turn(body["tools"], blocks, results)
        number = self.server.requests
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
        if call:
            block = {"type": "tool_use", "id": f"toolu_{number}", "name": call[0], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
        usage = {"input_tokens": 0, "output_tokens": 1, "cache_read_input_tokens": read}
        usage["cache_creation_input_tokens"] = prompt - read
        message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": []}
        yield {
            "type": "message_start",
            "message": message | {"model": body["model"], "usage": usage},
        }
        yield {"type": "content_block_start", "index": 0, "content_block": block}
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
        yield {"type": "content_block_stop", "index": 0}
        stop = {"stop_reason": "tool_use" if call else "end_turn"}
        yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}}
        yield {"type": "message_stop"}

    def _codex(self, body):
        items = body["input"]
        results = [_text(item["output"]) for item in items if "output" in item]
        fixed = [body.get("instructions"), body.get("tools")]
        call, prompt, read = self.server.turn(fixed, items, results)
        number = self.server.requests
        item = {"type": "message", "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": "Done."}]
        if call and isinstance(call[1], str):
            item = {"type": "custom_tool_call", "name": call[0], "input": call[1]}
        elif call:
            space, _, name = call[0].rpartition(".")
            item = {"type": "function_call", "name": name, "arguments": json.dumps(call[1])}
            item |= {"namespace": space} if space else {}
        item |= {"id": f"item_{number}"} | ({"call_id": f"call_{number}"} if call else {})
        usage = {"input_tokens": prompt, "input_tokens_details": {"cached_tokens": read}}
        usage |= {"output_tokens": OUTPUT_TOKENS, "total_tokens": prompt + OUTPUT_TOKENS}
        yield {"type": "response.created", "response": {"id": f"resp_{number}"}}
        yield {"type": "response.output_item.done", "output_index": 0, "item": item}
        response = {"id": f"resp_{number}", "status": "completed", "output": [item], "usage": usage}
        yield {"type": "response.completed", "response": response}

    def _chat(self, body):
        messages = body["messages"]
        results = [_text(message["content"]) for message in messages if message["role"] == "tool"]
        call, prompt, read = self.server.turn(body.get("tools"), messages, results)
        number = self.server.requests
        delta = {"role": "assistant", "content": "Done."}
        if call:
            function = {"name": call[0], "arguments": json.dumps(call[1])}
            made = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
            delta = {"role": "assistant", "tool_calls": [made]}
        usage = {"prompt_tokens": prompt, "prompt_tokens_details": {"cached_tokens": read}}
        usage |= {"completion_tokens": OUTPUT_TOKENS, "total_tokens": prompt + OUTPUT_TOKENS}
        choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}
        chunk = {"id": f"chatcmpl-{number}", "object": "chat.completion.chunk", "created": 1}
        yield chunk | {"model": body["model"], "choices": [choice], "usage": usage}

    def _gemini(self, body, model):
        parts = [part for turn in body["contents"] for part in turn["parts"]]
        answers = [p["functionResponse"]["response"] for p in parts if "functionResponse" in p]
        results = [answer.get("output") or f"ERROR {answer}" for answer in answers]
        fixed = [body.get("systemInstruction"), body.get("tools")]
        call, prompt, read = self.server.turn(fixed, parts, results)
        number = self.server.requests
        part = {"text": "Done."}
        if call:
            part = {"functionCall": {"id": f"call_{number}", "name": call[0], "args": call[1]}}
        usage = {"promptTokenCount": prompt, "cachedContentTokenCount": read}
        usage |= {
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": prompt + OUTPUT_TOKENS,
        }
        yield {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": usage,
            "modelVersion": model,
            "responseId": f"resp_{number}",
        }
