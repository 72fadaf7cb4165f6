"""The ledger that an app appends to."""

import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal as D

import pytest

from carrycost import InputError, Usage, tasks
from tests.support.ledgers import MODEL, document, worked_example

THOUSAND = Usage(1000)  # $0.003
START = {"type": "message_start", "message": {"model": MODEL, "usage": {"input_tokens": 1000}}}
END = {"type": "message_delta", "usage": {"output_tokens": 100}}
WRITER = """
import sys
from carrycost import Usage, tasks
ledger = tasks.Ledger("ledger.jsonl")
for number in range(int(sys.argv[2])):
    with ledger.task(f"{sys.argv[1]}-{number}") as task:
        task.record(Usage(1000), cost=1)
        task.accept("x" * 20_000 * (number % 3))  # longer than any buffer
    print(task.id, flush=True)
"""


@pytest.fixture
def ledger():
    return tasks.Ledger("ledger.jsonl")


def verdicts(ledger):
    return {line.id: line.accepted for line in tasks.report(ledger.path).tasks}


def test_tasks_retries_probes_and_other_money(ledger):
    with ledger.task("a") as task:
        task.record(THOUSAND, model=MODEL)
        task.record(THOUSAND, model=MODEL, retry=True, tier="batch")
        task.add_cost("search", 0.1)
        task.accept()
    with ledger.task("ping", kind="healthcheck") as probe:
        probe.record(THOUSAND, model=MODEL)
        with pytest.raises(InputError, match="never accepted"):
            probe.accept()
    ledger.add_cost("server", "2")
    ledger.add_deposit("credit", 50)
    report = tasks.report(ledger.path)
    assert (report.cost_per_accepted, report.retry_cost) == (D("0.0045"), D("0.0015"))
    assert (report.probe_cost, report.other_cost, report.deposited) == (D("0.003"), D("2.1"), 50)


def test_an_exception_keeps_the_cost_as_rejected_work(ledger):
    def work(id, *, accept):
        with ledger.task(id) as task:
            task.record(THOUSAND, model=MODEL)
            if accept:
                task.accept()
            raise TimeoutError

    for id in "ab":
        with pytest.raises(TimeoutError):
            work(id, accept=id == "b")
    assert verdicts(ledger) == {"a": False, "b": True}
    assert tasks.report(ledger.path).cost_per_accepted == D("0.006")


def test_a_verdict_may_come_later_and_be_taken_back(ledger, cli):
    with ledger.task("a", label="new") as task:
        task.record(THOUSAND, model=MODEL)
    assert verdicts(ledger) == {"a": None}
    for verb, expected in (("reject", False), ("accept", True), ("reopen", None)):
        assert cli("tasks", verb, "a", "--ledger", ledger.path).exit_code == 0
        assert verdicts(ledger) == {"a": expected}


def test_a_verdict_needs_one_known_task(ledger):
    for label in ("old", "new"):
        with ledger.task("a", label=label) as task:
            task.record(THOUSAND, model=MODEL)
    with pytest.raises(InputError) as caught:
        tasks.accept("a", "typo", ledger=ledger.path)
    assert "pass --label" in caught.value.faults[0]
    assert "no task 'typo'" in caught.value.faults[1]
    tasks.accept("a", ledger=ledger.path, label="old")
    assert [line.accepted for line in tasks.report(ledger.path).tasks] == [True, None]


def test_a_ledger_named_in_place_of_a_task_is_refused(cli):
    result = cli("tasks", "accept", document(worked_example()), "code-review-b")
    assert (result.exit_code, "--ledger" in result.stderr) == (2, True)


def test_answers_that_a_gateway_gives_one_id_all_count(ledger):
    with ledger.task("a") as task:
        for _ in range(2):
            task.record({"id": "same", **START["message"]}, "anthropic")
    assert tasks.report(ledger.path).pending_cost == D("0.006")


def test_a_json_document_is_never_appended_to():
    path = document(worked_example())
    before = path.read_bytes()
    with pytest.raises(InputError, match="only a JSON Lines ledger"):
        tasks.accept("code-review-b", ledger=path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "arguments",
    [
        ({"usage": {"input_tokens": 5, "input_tokens_details": {"cached_tokens": 9}}}, "anthropic"),
        ({"usage": {"input_tokens": 5}},),
        (Usage(-1),),
        (Usage(1.5),),
        (Usage(cache_write_1h=1),),
    ],
)
def test_a_bad_usage_raises_and_leaves_a_sound_ledger_with_the_attempt(ledger, arguments):
    with ledger.task("a") as task, pytest.raises(InputError):
        task.record(*arguments)
    assert [doubt.reason for doubt in tasks.report(ledger.path).to_check] == ["no usage"]


def test_server_side_passes_are_billed_and_are_not_requests(ledger):
    passes = [
        {"type": "advisor_message", "model": "claude-haiku-4-5", "input_tokens": 1000},
        {"type": "message", "input_tokens": 1000},
    ]
    with ledger.task("a") as task:
        task.record(
            {"model": MODEL, "usage": {"input_tokens": 9, "iterations": passes}}, "anthropic"
        )
    (line,) = tasks.report(ledger.path).tasks
    assert (line.cost, line.requests) == (D("0.004"), 1)


def test_a_stream_counts_once_and_an_abandoned_one_is_a_lower_bound(ledger):
    with ledger.task("whole") as task:
        assert list(task.watch([START, END], "anthropic")) == [START, END]
    with ledger.task("left") as task:
        events = iter(task.watch([START, END], "anthropic"))
        next(events)
    costs = [(line.cost, line.requests, line.complete) for line in tasks.report(ledger.path).tasks]
    assert costs == [(D("0.0045"), 1, True), (D("0.003"), 1, False)]


def test_concurrent_coroutines_keep_their_own_tasks(ledger):
    async def events():
        for event in (START, END):
            await asyncio.sleep(0)
            yield event

    async def work(id):
        with ledger.task(id) as task:
            async for _ in task.watch(events(), "anthropic"):
                pass
            task.accept()

    async def both():
        await asyncio.gather(work("a"), work("b"))

    asyncio.run(both())
    assert [line.cost for line in tasks.report(ledger.path).tasks] == [D("0.0045")] * 2


def test_threads_share_a_task(ledger):
    with ledger.task("a") as task, ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: task.record(THOUSAND, model=MODEL), range(400)))
    assert tasks.report(ledger.path).pending_cost == D("1.2")


def test_a_writer_killed_at_any_byte_spoils_no_other_record(ledger, home):
    with ledger.task("a") as task:
        task.record(THOUSAND, cost=1)
    line = (home / "ledger.jsonl").read_bytes()
    for end in range(1, len(line) - 1):
        with open(ledger.path, "ab") as file:
            file.write(line[:end])
        with ledger.task("a") as task:
            task.record(THOUSAND, cost=1)
    report = tasks.report(ledger.path)
    assert (report.pending_cost, report.complete) == (len(line) - 1, False)
    assert sum("torn" in warning for warning in report.warnings) == len(line) - 2


def test_four_processes_one_killed_lose_no_finished_record():
    def start(name, count):
        command = [sys.executable, "-c", WRITER, name, str(count)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    victim, others = start("victim", 10**5), [start(name, 200) for name in "abc"]
    try:
        finished = [writer.stdout.readline().strip() for writer in (*others, victim)]
    finally:
        victim.kill()
    for writer in (victim, *others):
        with writer:
            finished += writer.stdout.read().split()
    accepted = {line.id: line.cost for line in tasks.report("ledger.jsonl").tasks if line.accepted}
    assert [writer.returncode for writer in others] == [0, 0, 0]
    assert 600 < len(finished) < 10**5
    assert [accepted.get(id) for id in finished] == [1] * len(finished)
    assert len(accepted) <= len(finished) + 1
