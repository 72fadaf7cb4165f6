import json
from pathlib import Path

import pytest

from carrycost import InputError
from carrycost.agents.claude_code.plugin import plugin_files
from carrycost.budget.clearing import STUB_WEIGHT
from carrycost.content.weight import weigh
from carrycost.replace.hook.run import run_hook
from tests.support.claude_log import prose
from tests.support.compactions import Compaction
from tests.support.pages import FORMATS

LONG = prose(1000)
IMAGE = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}


@pytest.fixture
def talk(home):
    transcript = home / ".claude/projects/-home-ann-shop/3f2a9c1e-77b0-4c55-9d0e-5b1f6a2c8e44.jsonl"
    transcript.parent.mkdir(parents=True)
    transcript.touch()
    return Compaction(transcript)


def rows(talk):
    reply = run_hook("claude-code", json.dumps(talk.payload).encode())
    return reply and json.loads(reply)["rows"]


def test_old_result_is_saved_whole_and_its_stub_names_the_file(talk):
    text = f"größe\r\n{LONG}\n"

    question, call, rebuilt, *rest = rows(talk.step(text).steps(30))

    stub = rebuilt["toolResults"][0]["text"]
    saved = Path(stub.removeprefix("[Cleared; saved in ").removesuffix("]")).expanduser()
    assert (question, call) == (0, 2)  # the thinking between them is gone
    assert (saved.parent, saved.read_bytes()) == (talk.folder, text.encode())
    assert weigh(stub) == pytest.approx(STUB_WEIGHT, rel=0.4)
    assert rest[-1] == len(talk.rows) - 1


def test_the_payload_of_the_first_plugin_is_still_answered(home):
    (home / "s1.jsonl").touch()

    reply = run_hook("claude-code", (FORMATS / "plugin-payload-v1.json").read_bytes())

    cleared = [row for row in json.loads(reply)["rows"] if isinstance(row, dict)]
    assert len(cleared) == len(list(home.glob("s1/tool-results/*"))) == 9  # all but the newest


def test_thinking_stays_for_a_model_that_accepts_it(talk):
    talk.payload["model"] = "claude-sonnet-4-6"

    assert rows(talk.steps(30))[:3] == [0, 1, 2]


def test_what_stood_behind_the_results_is_repeated(talk):
    typed = {"type": "text", "text": "Leave the refunds."}
    talk.step(LONG, "ok", folded="\n\n<system-reminder>Be brief.</system-reminder>", beside=[typed])

    rebuilt = rows(talk.steps(30))[3]

    assert rebuilt["text"] == "<system-reminder>Be brief.</system-reminder>\n\nLeave the refunds."
    assert [result["text"][:8] for result in rebuilt["toolResults"]] == ["[Cleared", "ok"]


@pytest.mark.parametrize(
    "first",
    [
        lambda talk: talk.step(LONG, tool="AskUserQuestion"),
        lambda talk: talk.step(LONG, tool="ExitPlanMode"),
        lambda talk: talk.step(f"To tell you how to proceed, the user said:\n{LONG}"),
        lambda talk: talk.step(LONG, beside=[IMAGE]),
        lambda talk: talk.step(LONG).user("Stop."),
        lambda talk: talk.step("short"),
    ],
    ids=["answer", "plan", "refusal", "image", "interruption", "small"],
)
def test_result_that_stays_whole(talk, first):
    assert rows(first(talk).steps(30))[:3] == [0, 2, 3]


def test_nothing_is_saved_when_the_client_must_summarise(talk):
    assert rows(talk.steps(3)) is None
    assert not talk.folder.exists()


def test_thinking_that_shares_a_row_with_a_call_leaves_it_to_the_client(talk):
    del talk.steps(30).rows[1]

    assert rows(talk) is None


def test_server_tools_blocks_are_never_taken_for_thinking(talk):
    assert rows(talk.step(LONG, opening=[{"type": "server_tool_use"}]).steps(30)) is None


def test_calls_that_share_an_id_leave_it_to_the_client(talk):
    first, *_, last = (result for row in talk.steps(30).rows for result in row["results"])
    last["tool_use_id"] = first["tool_use_id"]

    assert rows(talk) is None


def test_payload_of_another_form_is_named(talk):
    talk.payload["sent"] = {"deny": "no such agent"}

    with pytest.raises(InputError, match="has an unknown form"):
        rows(talk)


def test_plugin_starts_carrycost_as_it_is_told():
    *_, module = plugin_files(["C:\\Program Files\\carrycost.exe"]).values()

    assert 'const CARRYCOST = ["C:\\\\Program Files\\\\carrycost.exe"];' in module
