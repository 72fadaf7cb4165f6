"""Anthropic's, OpenAI's and Gemini's endpoints on a loopback port, for the makers' real SDKs.

with ProviderServer() as server:
    client = anthropic.Anthropic(base_url=server.url, api_key="test")  # OpenAI: url + "/v1"
    server.script += [Reply(calls=[("search", {"q": "x"})]), 529, Broken(), Reply("Found.")]
"""

import gzip
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support.provider import Billed, Provider, Reply
from tests.support.provider_rules import Refused, blocks_of

_APIS = {
    "/messages": "anthropic",
    "/chat/completions": "openai-chat",
    "/responses": "openai-responses",
    "/models/": "gemini",
}


class Broken(NamedTuple):
    """In a script: the request is billed, and the connection ends before the final usage."""

    reply: Reply = Reply()


class Received(NamedTuple):
    api: str
    body: dict
    billed: Billed


class ProviderServer(Provider):
    """Answers from `script` (a Reply, a Broken or an HTTP status), then with `reply(body)`."""

    def __init__(self, window=200_000, reply=lambda body: Reply()):
        super().__init__(window)
        self.reply = reply
        self.script = []
        self.received = []  # the requests that were billed
        self.refused = []  # the reasons for each 400
        self.paths = []
        self.counted = []  # the bodies sent to a count endpoint
        self.lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.provider = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._json({"object": "list", "data": [], "has_more": False})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        api = next(api for path, api in _APIS.items() if path in self.path)
        self.server.provider.paths.append(self.path)
        if named := re.search(r"/models/([^:]+)", self.path):
            body = {**body.get("generateContentRequest", body), "model": named[1]}
        with self.server.provider.lock:
            if re.search("count_tokens|input_tokens|countTokens", self.path):
                self._count(self.server.provider, api, body)
            else:
                self._generate(self.server.provider, api, body)

    def _count(self, server, api, body):
        server.counted.append(body)
        tokens = sum(block.tokens for block in blocks_of(api, body))
        self._json({"totalTokens" if api == "gemini" else "input_tokens": tokens})

    def _generate(self, server, api, body):
        if server.script and isinstance(server.script[0], int):
            return self._error(server.script.pop(0), "try again")
        try:
            billed = server.bill(api, body)
        except Refused as refusal:
            server.refused.append(str(refusal))
            return self._error(400, str(refusal))
        server.received.append(Received(api, body, billed))
        step = server.script.pop(0) if server.script else server.reply(body)
        broken = isinstance(step, Broken)
        answer = server.answer(api, body, billed, step.reply if broken else step)
        if not (body.get("stream") or "streamGenerate" in self.path):
            return self._json(answer, missing=broken)
        events = [_event(data, api) for data in _STREAMS[api](answer, body)]
        sent = events[: max(1, len(events) - 3)] if broken else events
        return self._send(200, "text/event-stream", b"".join(sent), missing=broken)

    def _error(self, status, message):
        error = {"type": "invalid_request_error", "code": status, "message": message}
        self._json({"type": "error", "error": error}, status)

    def _json(self, value, status=200, missing=False):
        self._send(status, "application/json", json.dumps(value).encode(), missing)

    def _send(self, status, content_type, content, missing=False):
        self.send_response(status)
        if not missing and "gzip" in self.headers.get("accept-encoding", ""):
            content = gzip.compress(content, 1)
            self.send_header("content-encoding", "gzip")
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(content) + missing))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(content)


def _event(data, api):
    name = f"event: {data['type']}\n" if api in ("anthropic", "openai-responses") else ""
    return f"{name}data: {data if isinstance(data, str) else json.dumps(data)}\n\n".encode()


def _claude_stream(answer, body):
    usage = {**answer["usage"], "output_tokens": 1, "output_tokens_details": None}
    start = {**answer, "content": [], "stop_reason": None, "usage": usage}
    yield {"type": "message_start", "message": start}
    for index, block in enumerate(answer["content"]):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        elif block["type"] == "tool_use":
            arguments = json.dumps(block["input"])
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": arguments}
        else:
            empty = {"signature": ""}
            delta = {"type": "signature_delta", "signature": block["signature"]}
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    final = {key: answer["usage"][key] for key in ("output_tokens", "output_tokens_details")}
    yield {"type": "message_delta", "delta": {"stop_reason": answer["stop_reason"]}, "usage": final}
    yield {"type": "message_stop"}


def _chat_stream(answer, body):
    chunk = {**answer, "object": "chat.completion.chunk", "usage": None}
    delta, finish = answer["choices"][0]["message"], answer["choices"][0]["finish_reason"]
    for index, call in enumerate(delta.get("tool_calls", [])):
        call["index"] = index
    yield {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}
    if (body.get("stream_options") or {}).get("include_usage"):
        yield {**chunk, "choices": [], "usage": answer["usage"]}
    yield "[DONE]"


def _responses_stream(answer, body):
    start = {**answer, "status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": start}
    for index, item in enumerate(answer["output"]):
        for stage in ("added", "done"):
            yield {"type": f"response.output_item.{stage}", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": answer}


def _gemini_stream(answer, body):
    opening = [{"content": {"role": "model", "parts": [{"text": ""}]}}]
    so_far = {"promptTokenCount": answer["usageMetadata"]["promptTokenCount"]}
    yield {**answer, "candidates": opening, "usageMetadata": so_far}
    yield answer


_STREAMS = {
    "anthropic": _claude_stream,
    "openai-chat": _chat_stream,
    "openai-responses": _responses_stream,
    "gemini": _gemini_stream,
}
