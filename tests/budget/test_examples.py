import io
import json
import runpy
import sys

import pytest

import carrycost
from tests.conftest import REPOSITORY
from tests.support.apps import words
from tests.support.provider import Reply

pytestmark = pytest.mark.usefixtures("sdk_environment")


def run(name, monkeypatch, stdin=""):
    monkeypatch.setattr(sys, "stdin", io.StringIO(stdin))
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(str(REPOSITORY / "examples" / name), run_name="__main__")


def test_chat_outgrows_its_history_and_goes_on_with_a_summary(server, monkeypatch, capsys):
    server.reply = lambda body: (
        Reply("They talked of boxes.") if "haiku" in body["model"] else Reply("Yes.", thinking=50)
    )
    run("chat.py", monkeypatch, "".join(f"{words(4000, n)}\n" for n in range(12)))

    assert capsys.readouterr().out.count("Yes.\n") == 12
    assert not server.refused
    chats = [one for one in server.received if "sonnet" in one.body["model"]]
    assert max(one.billed.prompt for one in chats) < 41_000
    assert "They talked of boxes." in json.dumps(chats[-1].body)


def test_tool_loop_reads_a_year_of_orders_inside_its_budget(server, monkeypatch, capsys):
    server.script += [Reply("", [("list_orders", {"month": m})], 30) for m in range(1, 13)]
    server.script.append(Reply("March."))
    run("tool_loop.py", monkeypatch)

    assert capsys.readouterr().out == "March.\n"
    assert not server.refused
    assert max(one.billed.prompt for one in server.received) < 22_000
    assert "[carrycost digest]" in json.dumps(server.received[-1].body)
    top = carrycost.profile(agent="app").sources[0]
    assert (top.tool, top.bulk, top.count) == ("list_orders", "csv", 12)
