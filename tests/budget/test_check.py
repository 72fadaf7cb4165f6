import base64
import json
import zlib

import pytest

from carrycost.budget import check, fit
from tests.support.apps import APIS, Chat, words
from tests.support.conversations import image, png
from tests.support.provider import Provider


def sizes(request, **options):
    return {one.name: one.tokens for one in check(request, **options).categories}


def saved(home, request):
    (home / "request.json").write_text(json.dumps(request))
    return "request.json"


def attached(api, block):
    chat = Chat(api).say("")
    chat.messages[0]["parts" if api == "gemini" else "content"] = [block]
    return sizes(chat.body(), ratio=1)["history"]


@pytest.mark.parametrize("api", APIS)
def test_each_format_is_recognised_and_sized_by_category(api):
    request = Chat(api, system=words(1000)).say(words(3000)).body()
    found = check(fit(request, memory=words(2000)).request)
    tokens = {one.name: one.tokens for one in found.categories}
    assert (found.api, found.fits) == (api, True)
    assert tokens["memory"] / tokens["system"] == pytest.approx(2, rel=0.1)
    assert tokens["history"] / tokens["system"] == pytest.approx(3, rel=0.1)
    assert 0 < tokens["tools"] < 500


@pytest.mark.parametrize("api", APIS)
def test_image_is_counted_by_its_pixels(api):
    assert attached(api, image(api, png(280, 560))) == 10 * 20 + 12  # patches, and framing


@pytest.mark.parametrize("compressed", [False, True])
def test_pdf_is_counted_by_its_pages(compressed):
    tree = b"<< /Type /Pages /Kids [3 0 R] /Count 7 >> << /Type /Outlines /Count 40 >>"
    packed = b"<< /Type /ObjStm /Filter /FlateDecode >>\nstream\n" + zlib.compress(tree)
    data = base64.b64encode(
        b"%PDF-1.7\n" + (packed if compressed else tree) + bytes(10**5)
    ).decode()
    source = {"type": "base64", "media_type": "application/pdf", "data": data}
    url = f"data:application/pdf;base64,{data}"
    assert attached("anthropic", {"type": "document", "source": source}) == 7 * 2300 + 12
    assert attached("openai-chat", {"type": "file", "file": {"file_data": url}}) == 7 * 1500 + 12
    assert attached("openai-responses", {"type": "input_file", "file_data": url}) == 7 * 1500 + 12
    inline = {"inline_data": {"mime_type": "application/pdf", "data": data}}
    assert attached("gemini", inline) == 7 * 560 + 12


def test_text_document_is_counted_as_its_text():
    source = {"type": "text", "media_type": "text/plain", "data": words(500)}
    as_text = attached("anthropic", {"type": "text", "text": words(500)})
    assert attached("anthropic", {"type": "document", "source": source}) == as_text


def test_tools_that_load_on_demand_are_not_counted():
    chat = Chat("anthropic").say("Hi")
    before = sizes(chat.body())["tools"]
    chat.tools.append({**chat.tools[0], "description": words(900), "defer_loading": True})
    assert sizes(chat.body())["tools"] == before


def test_command_shows_five_bars_and_passes(cli, home):
    result = cli("budget", "check", saved(home, Chat("anthropic").say(words(9000)).body()))
    assert result.exit_code == 0
    assert result.stdout.startswith("The request fits.")
    bars = [line.split()[0] for line in result.stdout.splitlines() if "░" in line]
    assert bars == ["system", "tools", "memory", "history", "answer"]
    assert max(map(len, result.stdout.splitlines())) <= 80


def test_command_takes_the_api_and_the_model_where_the_request_does_not_tell(cli, home):
    path = saved(home, [{"role": "user", "content": words(1000)}])
    flags = ("--api", "anthropic", "--model", "claude-opus-5-5")
    bare, named = (
        json.loads(cli("budget", "check", path, "--json", *f).stdout) for f in ((), flags)
    )
    assert (bare["api"], named["api"]) == ("openai-chat", "anthropic")
    assert named["tokens"] / bare["tokens"] == pytest.approx(1.8 / 1.1, rel=0.01)


def test_command_fails_and_names_what_is_over(cli, home):
    path = saved(home, Chat("anthropic", system=words(9000), max_tokens=17_000).say("Hi").body())
    result = cli("budget", "check", path)
    assert result.exit_code == 1
    assert "answer by 1,000 tokens" in result.stdout
    document = json.loads(cli("budget", "check", path, "--json").stdout)
    assert [one["name"] for one in document["categories"] if one["excess"]] == ["system", "answer"]
    assert document["categories"][3]["limit"] == 72_000


@pytest.mark.parametrize("api", ["anthropic", "openai-responses", "gemini"])
def test_exact_check_has_the_providers_count(api, cli, home, sdk_environment):
    request = Chat(api, system="a b " * 100).say(words(500)).body()
    document = json.loads(cli("budget", "check", saved(home, request), "--exact", "--json").stdout)
    assert document["tokens"] == Provider().bill(api, request).prompt
    assert document["categories"][0]["tokens"] == pytest.approx(200, abs=5)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_request_on_stdin_in_any_encoding_and_wrapping(encoding, cli):
    request = Chat("openai-chat").say("注文").body()
    for document in (request, {"custom_id": "a", "body": request}):
        data = json.dumps(document, ensure_ascii=False, indent=1).encode(encoding)
        result = cli("budget", "check", "-", "--json", input=data)
        assert json.loads(result.stdout)["tokens"] == check(request).tokens


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("", "line 1 is not JSON"),
        ("7", "holds no request"),
        ('{"model": "m"}', "not a request"),
        ('{"messages": [7]}', "messages[0] is not a message"),
        ('{"messages": [{"content": "x"}]}', "missing or unknown 'role'"),
        ('{"messages": [], "max_tokens": "5"}', "whole number"),
        ('{"messages": [], "tools": [3]}', "not tool definitions"),
        ('{"messages": [], "tools": 3}', "not a request"),
        ('{"messages": [], "system": 3}', "not a request"),
        pytest.param("[" * 10**5, "nested too deeply", id="deep"),
    ],
)
def test_bad_request_file_is_named_with_its_fault(text, fault, cli, home):
    (home / "r.json").write_text(text)
    result = cli("budget", "check", "r.json")
    assert result.exit_code == 2
    assert result.stderr.startswith("error: r.json: ")
    assert fault in result.stderr
