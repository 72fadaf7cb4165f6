"""The makers' own response and stream objects, from a loopback provider."""

from contextlib import suppress

import pytest

import carrycost
from carrycost import tasks
from tests.support.provider import Reply
from tests.support.provider_server import Broken, ProviderServer

TEXT = "word " * 3000
MESSAGES = [{"role": "user", "content": TEXT}]
CLAUDE = {"model": "claude-sonnet-4-6", "max_tokens": 100, "messages": MESSAGES}


def claude(url):
    return pytest.importorskip("anthropic").Anthropic(base_url=url, api_key="test")


def gpt(url):
    return pytest.importorskip("openai").OpenAI(base_url=f"{url}/v1", api_key="test")


def ask_anthropic(url, stream):
    hour = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
    return claude(url).messages.create(**CLAUDE, extra_body=hour, stream=stream)


def ask_chat(url, stream):
    more = {"stream": True, "stream_options": {"include_usage": True}} if stream else {}
    return gpt(url).chat.completions.create(model="gpt-5.6", messages=MESSAGES, **more)


def ask_responses(url, stream):
    return gpt(url).responses.create(model="gpt-5.6", input=MESSAGES, stream=stream)


def ask_gemini(url, stream):
    genai = pytest.importorskip("google.genai")
    with genai.Client(api_key="test", http_options={"base_url": url}) as client:
        request = {"model": "gemini-2.5-flash", "contents": TEXT}
        if stream:
            return list(client.models.generate_content_stream(**request))
        return client.models.generate_content(**request)


ASK = {
    "anthropic": ask_anthropic,
    "openai-chat": ask_chat,
    "openai-responses": ask_responses,
    "gemini": ask_gemini,
}


@pytest.fixture
def server():
    with ProviderServer(reply=lambda body: Reply("Done.", thinking=40)) as running:
        yield running


@pytest.mark.parametrize("format", ASK)
def test_responses_and_streams_give_what_the_provider_billed(server, format, home):
    ledger = tasks.Ledger("ledger.jsonl")
    for name, stream in (("cold", False), ("streamed", True), ("warm", False)):
        with ledger.task(name) as task:
            answer = ASK[format](server.url, stream)
            list(task.watch(answer, format)) if stream else task.record(answer, format)
    lines = tasks.report(ledger.path).tasks
    for line, (_, _, billed) in zip(lines, server.received, strict=True):
        counts = line.uncached_input, line.cache_write, line.cache_read
        assert (counts, line.complete) == ((billed.uncached, billed.write, billed.read), True)
    assert lines[0].output == lines[1].output > 40
    assert lines[0].cost > lines[1].cost == lines[2].cost
    assert "word" not in (home / "ledger.jsonl").read_text()


@pytest.mark.parametrize("format", ASK)
def test_a_responses_usage_alone_gives_the_same_counts(server, format):
    response = ASK[format](server.url, False)
    usage = response.usage_metadata if format == "gemini" else response.usage
    assert tasks.usage_of(usage, format) == tasks.usage_of(response, format)
    assert tasks.usage_of(usage, format).output > 40


def test_what_holds_no_usage_is_refused_and_the_call_still_listed(server):
    messages = claude(server.url).messages
    with tasks.Ledger("ledger.jsonl").task("a") as task:
        for wrong in (
            messages.create(**CLAUDE, stream=True),
            messages.with_raw_response.create(**CLAUDE),
        ):
            with pytest.raises(carrycost.InputError, match="is not a response"):
                task.record(wrong, "anthropic")
        with messages.stream(**CLAUDE) as stream, pytest.raises(ValueError, match="got text"):
            list(task.watch(stream.text_stream, "anthropic"))
    assert len(tasks.report("ledger.jsonl").to_check) == 3


def test_openais_stream_helper_is_metered(server):
    request = {"model": "gpt-5.6", "messages": MESSAGES, "stream_options": {"include_usage": True}}
    with (
        tasks.Ledger("ledger.jsonl").task("a") as task,
        gpt(server.url).chat.completions.stream(**request) as stream,
    ):
        list(task.watch(stream, "openai-chat"))
        usage = stream.get_final_completion().usage
    (line,) = tasks.report("ledger.jsonl").tasks
    assert (line.output, line.complete) == (usage.completion_tokens, True)


def test_the_stream_helpers_events_count_once(server):
    with (
        tasks.Ledger("ledger.jsonl").task("a") as task,
        claude(server.url).messages.stream(**CLAUDE) as stream,
    ):
        list(task.watch(stream, "anthropic"))
        final = stream.get_final_message()
    (line,) = tasks.report("ledger.jsonl").tasks
    assert (line.uncached_input, line.output) == (
        final.usage.input_tokens,
        final.usage.output_tokens,
    )


@pytest.mark.parametrize(
    ("format", "reason"), [("anthropic", "unfinished usage"), ("openai-chat", "no usage")]
)
def test_a_broken_stream_is_listed_to_check_against_the_bill(server, format, reason):
    server.script.append(Broken())
    with suppress(Exception), tasks.Ledger("ledger.jsonl").task("a") as task:
        list(task.watch(ASK[format](server.url, True), format))
    report = tasks.report("ledger.jsonl")
    (doubt,) = report.to_check
    assert (report.rejected, report.complete, doubt.reason) == (1, False, reason)
    assert doubt.response_id


def test_a_wrapped_client_records_itself_in_the_ledger_and_names_the_task_in_its_log(server):
    client = carrycost.wrap(claude(server.url), observe=True, log="app.jsonl")
    server.script += [Broken()]
    with tasks.Ledger("ledger.jsonl").task("review") as task:
        task.record(client.messages.create(**CLAUDE), "anthropic")  # not a third attempt
        task.accept()
    client.messages.create(**CLAUDE)
    from_ledger = tasks.report("ledger.jsonl")
    from_log = tasks.report("app.jsonl", verdicts="ledger.jsonl")
    for report in (from_ledger, from_log):
        assert (report.accepted, report.work_requests, report.complete) == (1, 2, False)
        assert report.retry_cost == report.work_cost > 0
    assert (from_log.work_cost, from_log.pending) == (from_ledger.work_cost, 1)
