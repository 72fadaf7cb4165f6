import io
import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from carrycost.cli.hook_run import main
from carrycost.errors import InputError
from carrycost.history.store import hook_records
from carrycost.history.store.hook_records import Fault, Installed, Replaced
from carrycost.replace import digests
from carrycost.replace.faults import hook_faults
from tests.replace.hook.payloads import bash, gemini_shell, mcp
from tests.support.shop import orders_csv

TABLE = orders_csv(500)
FORMATS = Path(__file__).parents[2] / "formats"
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=5) | st.just(TABLE),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["stdout", "text", "type", "llmContent"]), inner)
    ),
    max_leaves=5,
)


@pytest.fixture
def run(monkeypatch, capsys):
    def run(payload, agent="claude-code"):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(json.dumps(payload).encode())))
        assert main(["--agent", agent]) == 0
        return capsys.readouterr().out

    return run


def reasons():
    return [fault.reason for fault in hook_faults()]


@pytest.mark.parametrize(
    ("payload", "arguments", "reason"),
    [
        (b"", ["--agent", "claude-code"], "is not JSON"),
        (b'{"tool_response": "\xff', ["--agent=gemini-cli"], "is not JSON"),
        (b"[" * 100_000, ["--agent", "claude-code"], "unknown form"),
        (b"{}", ["--agent", "claude-code"], "unknown form"),
        (b"{}", ["--agent", "codex"], "use one of claude-code, gemini-cli"),
        (b"{}", ["--nonsense"], "must be `carrycost hook run --agent NAME`"),
    ],
    ids=range(6),
)
def test_bad_payload_or_flag_prints_nothing_and_exits_0(hook_process, payload, arguments, reason):
    done = hook_process(payload, arguments)

    assert (done.returncode, done.stdout) == (0, b"")
    assert reason in reasons()[0]


@hypothesis_settings(max_examples=60)
@given(
    st.sampled_from(["tool_response", "tool_input", "tool_name", "cwd"]), JSON, st.integers(0, 2)
)
def test_any_payload_gets_a_whole_reply_or_none(run, field, value, kind):
    payload = (bash, mcp, gemini_shell)[kind](TABLE) | {field: value}
    out = run(payload, "gemini-cli" if kind == 2 else "claude-code")

    assert not out or list(json.loads(out)) == ["hookSpecificOutput"]


@pytest.mark.parametrize("fields", [{"cwd": 7}, {"tool_input": ["x"]}])
def test_field_of_the_wrong_type_is_the_payloads_fault(run, fields):
    assert run(bash(TABLE) | fields) == ""
    assert "unknown form" in reasons()[0]


def test_disk_that_takes_no_byte_lets_the_output_through_and_doctor_says_so(hook_process, cli):
    resource = pytest.importorskip("resource")
    done = hook_process(
        bash(TABLE), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    )

    assert (done.returncode, done.stdout) == (0, b"")
    assert "could not write" in reasons()[0]
    assert "could not write" in cli("doctor").stdout


def test_home_that_cannot_be_made_lets_the_output_through(run, home, monkeypatch):
    (home / "file").touch()
    monkeypatch.setenv("CARRYCOST_HOME", str(home / "file" / "home"))

    assert run(bash(TABLE)) == ""


def test_slow_digest_is_given_up_and_leaves_no_record(run, settings, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(digests, "digest", lambda *_, **__: release.wait())
    settings(time_limit=0.05)

    assert run(bash(TABLE)) == ""
    release.set()
    assert reasons() == ["a digest took longer than [hook] time_limit, 0.05 s"]
    assert not list(hook_records.read(Replaced))


def test_bug_is_recorded_by_its_place_and_not_by_the_text_that_it_quotes(run, monkeypatch, cli):
    monkeypatch.setattr(digests, "digest", lambda text, **_: float(text))

    assert run(bash(TABLE)) == run(bash(TABLE)) == ""
    [fault] = json.loads(cli("doctor", "--json").stdout)["hook_faults"]
    assert fault["count"] == 2
    assert "ValueError in carrycost.replace.digests" in fault["reason"]
    assert "order_id" not in fault["reason"]


@pytest.mark.parametrize(
    "values", [{"mode": "on"}, {"min_chars": 10}, {"source": []}, {"time_limit": 60}]
)
def test_bad_setting_is_named(run, settings, values):
    settings(**values)

    assert run(bash(TABLE)) == ""
    assert f"[hook] {next(iter(values))}" in reasons()[0]


def test_result_over_the_size_limit_passes(run, monkeypatch):
    monkeypatch.setattr(digests, "MAX_CHARS", 5000)

    assert run(bash(TABLE)) == ""
    assert "over the limit of 5,000" in reasons()[0]


@pytest.mark.parametrize(
    ("rows", "absent"),
    [(3, {"json", "re"}), (60, {"carrycost.settings.layers", "carrycost.digest"}), (500, set())],
)
def test_hook_imports_only_what_the_result_needs(rows, absent):
    script = (
        "import sys; before = set(sys.modules); from carrycost.cli.entry import main\n"
        "import os; os._exit = sys.exit\n"
        "try: main()\nfinally: print(*set(sys.modules) - before, file=sys.stderr)"
    )
    command = [sys.executable, "-c", script, "hook", "run", "--agent", "claude-code"]
    payload = json.dumps(bash(orders_csv(rows)))
    done = subprocess.run(command, input=payload, capture_output=True, text=True, check=True)
    loaded = set(done.stderr.split())

    assert bool(done.stdout) == (rows == 500)
    assert not loaded & absent
    assert {name.split(".")[0] for name in loaded} - sys.stdlib_module_names == {"carrycost"}


def test_parallel_calls_each_leave_a_record(hook_process):
    with ThreadPoolExecutor(6) as pool:
        done = list(pool.map(lambda n: hook_process(bash(TABLE, call_id=f"t{n}")), range(6)))

    assert all(one.stdout for one in done)
    assert {one.call_id for one in hook_records.read(Replaced)} == {f"t{n}" for n in range(6)}


def test_old_faults_are_forgotten_and_their_file_stays_small():
    hook_records.write(Fault(1, "hook", "x" * 2**20))
    assert reasons() == []
    hook_records.write_fault("proxy", "new")

    assert reasons() == ["new"]
    assert Path(hook_records.records_file(Fault)).stat().st_size < 200


def test_version_1_files_keep_opening(home):
    shutil.copytree(FORMATS / "hook-v1", home / ".carrycost/hook")
    hook, proxy = hook_records.read(Replaced)

    assert (hook.source, hook.sent_tokens, hook.saved) == ("cat a.csv", 550, ["14c211e9274f80ee"])
    assert (proxy.by, proxy.sent_tokens, proxy.structured_chars) == ("proxy", None, 35152)
    assert [fault.by for fault in hook_records.read(Fault)] == ["hook"]
    assert [one.made_file for one in hook_records.read(Installed)] == [True]


def test_version_2_records_keep_opening(home):
    shutil.copytree(FORMATS / "hook-v2", home / ".carrycost/hook")

    assert [one.source for one in hook_records.read(Replaced)] == ["cat a.csv", "shop:list_orders"]


@pytest.mark.parametrize("use", ["read", "write"])
def test_arguments_in_version_1_records_are_taken_out_of_the_file(home, hook, use):
    shutil.copytree(FORMATS / "hook-v1", home / ".carrycost/hook")
    path = Path(hook_records.records_file(Replaced))
    path.write_text(path.read_text().replace("cat a.csv", "unlock.sh hunter --json"))

    hook(bash(TABLE)) if use == "write" else list(hook_records.read(Replaced))

    assert "hunter" not in path.read_text()
    first, second, *_ = hook_records.read(Replaced)
    assert (first.source, first.chars) == ("unlock.sh --json", 116918)
    assert second.source == "shop:list_orders"


def test_damaged_line_is_marked_and_a_newer_one_is_refused(hook):
    hook(bash(TABLE))
    path = Path(hook_records.records_file(Replaced))
    line = path.read_text()
    path.write_text(line[:40] + "\n" + line.replace('"chars":', '"chars":"x","_":') + "\n" + line)
    assert [bool(record) for record in hook_records.read(Replaced)] == [False, False, True]

    path.write_text(line.replace('"version":2', '"version":3'))
    with pytest.raises(InputError, match="line 1: version 3 is newer than 2; upgrade"):
        list(hook_records.read(Replaced))
