"""Bedrock Converse through botocore, which keeps only the fields that its service model has."""

import json
import struct
import threading
from binascii import crc32
from decimal import Decimal as D
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from carrycost import InputError, tasks

MODEL = "global.anthropic.claude-sonnet-4-6"
REQUEST = {"modelId": MODEL, "messages": [{"role": "user", "content": [{"text": "hi"}]}]}
BILLED = {
    "usage": {
        "inputTokens": 1000,
        "outputTokens": 100,
        "totalTokens": 14_100,
        "cacheReadInputTokens": 10_000,
        "cacheWriteInputTokens": 3000,
        "cacheDetails": [{"ttl": "1h", "inputTokens": 2000}, {"ttl": "5m", "inputTokens": 1000}],
    },
    "serviceTier": {"type": "flex"},
    "trace": {"promptRouter": {"invokedModelId": MODEL}},
}
# In thousandths of a dollar: input 3, output 1.5, reads 3, writes 12 + 3.75; flex is half of it.
COST = D("0.011625")


def event(name, payload):
    """One message of AWS's binary event stream."""
    headers = b"".join(
        struct.pack(f">B{len(key)}sBH", len(key), key, 7, len(value)) + value
        for key, value in ((b":message-type", b"event"), (b":event-type", name))
    )
    body = headers + json.dumps(payload).encode()
    lengths = struct.pack(">II", len(body) + 16, len(headers))
    message = lengths + struct.pack(">I", crc32(lengths)) + body
    return message + struct.pack(">I", crc32(message))


class Converse(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        body = json.dumps(BILLED).encode()
        if self.path.endswith("converse-stream"):
            body = event(b"messageStop", {"stopReason": "end_turn"}) + event(b"metadata", BILLED)
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def client(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    session = pytest.importorskip("botocore.session").get_session()
    with HTTPServer(("127.0.0.1", 0), Converse) as server:
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield session.create_client(
            "bedrock-runtime",
            "us-east-1",
            endpoint_url=f"http://127.0.0.1:{server.server_port}",
            aws_access_key_id="test",
            aws_secret_access_key="test",
        )
        server.shutdown()


def test_a_response_and_a_stream_are_priced_by_ttl_tier_and_routed_model(client):
    ledger = tasks.Ledger("ledger.jsonl")
    with ledger.task("whole") as task:
        task.record(client.converse(**REQUEST), "bedrock")
    with ledger.task("streamed") as task:
        list(task.watch(client.converse_stream(**REQUEST)["stream"], "bedrock"))
    report = tasks.report(ledger.path)
    assert ([line.cost for line in report.tasks], report.complete) == ([COST, COST], True)


def test_watching_the_response_and_not_its_stream_names_the_remedy(client):
    with tasks.Ledger("a.jsonl").task("a") as task, pytest.raises(InputError, match='"stream"'):
        list(task.watch(client.converse_stream(**REQUEST), "bedrock"))
