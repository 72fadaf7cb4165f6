import json
from decimal import Decimal as D

import pytest

from carrycost import InputError, tasks
from tests.support.ledgers import MODEL, save


def step(prompt, cached=0, written=0, **more):
    metrics = {"prompt_tokens": prompt, "cached_tokens": cached, "completion_tokens": 0}
    extra = {"cache_creation_input_tokens": written}
    return {"source": "agent", "metrics": {**metrics, "extra": extra}, **more}


def trial(name, reward, *steps, job="job", totals=None, trajectory=None, **more):
    result = {
        "task_name": name.partition("__")[0],
        "trial_name": name,
        "config": {"agent": {"name": "bot", "model_name": f"anthropic/{MODEL}"}},
        "agent_result": totals,
        "verifier_result": None if reward is None else {"rewards": {"reward": reward}},
    }
    save(f"{job}/{name}/result.json", json.dumps(result | more))
    if steps:
        run = {"steps": steps, **(trajectory or {})}
        save(f"{job}/{name}/agent/trajectory.json", json.dumps(run))


def test_steps_are_priced_with_the_cache_inside_the_input():
    copied, continued = step(9999, is_copied_context=True), {"source": "agent"}
    trial("a__1", 1.0, step(3000, 1000, 1000), continued, copied)
    save("job/result.json", json.dumps({"id": "the job's own", "stats": {}}))
    (line,) = tasks.report("job").tasks
    assert (line.cost, line.requests, line.accepted) == (D("0.00705"), 1, True)
    assert line.label == f"bot/{MODEL}"


def test_subagents_and_continuations_count_once():
    reference = {"results": [{"subagent_trajectory_ref": [{"trajectory_path": "sub.json"}]}]}
    more = {
        "continued_trajectory_ref": "sub.json",
        "subagent_trajectories": [{"steps": [step(2000)]}],
    }
    trial("a__1", 1, step(1000, observation=reference), trajectory=more)
    back = {"steps": [step(4000)], "continued_trajectory_ref": "trajectory.json"}
    save("job/a__1/agent/sub.json", json.dumps(back))
    assert tasks.report("job").work_cost == D("0.021")


def test_totals_alone_give_a_cost_and_no_number_of_requests():
    trial("a__1", 1, totals={"n_input_tokens": 1000, "n_output_tokens": 0, "cost_usd": 0.25})
    trial("a__2", 0, totals={"n_input_tokens": 1000, "n_output_tokens": 0, "cost_usd": 0})
    report = tasks.report("job")
    assert (report.cost_per_accepted, report.complete) == (D("0.253"), True)
    assert (report.work_requests, report.cost_per_request) == (None, None)


def test_a_trial_in_several_steps_adds_them_up():
    trial("a__1", 1, step_results=[{"agent_result": {"cost_usd": cost}} for cost in (0.1, 0.2)])
    assert tasks.report("job").work_cost == D("0.3")


def test_a_crash_is_rejected_and_an_unverified_trial_is_pending():
    trial("a__1", None, exception_info={"exception_type": "AgentTimeoutError"})
    trial("a__2", None, step(1000))
    trial("a__3", 0.5, step(1000))
    trial("a__4", None, step(1000))
    save("job/a__4/verifier/reward.txt", "1\n")
    report = tasks.report("job")
    assert [line.accepted for line in report.tasks] == [False, None, False, True]
    assert [doubt.task for doubt in report.to_check] == ["a__1"]
    assert "part of the reward" in report.warnings[0]


def test_steps_that_fall_short_of_the_totals_are_a_lower_bound():
    trial("a__1", 1, step(1000), trajectory={"final_metrics": {"total_prompt_tokens": 5000}})
    report = tasks.report("job")
    assert (report.work_cost, report.complete) == (D("0.003"), False)
    assert "its totals say 5,000" in report.warnings[0]


def test_damaged_trials_are_all_named():
    trial("a__1", 1, step(10, cached=20))
    trial("a__2", 1, step(-1))
    trial("a__3", 1, step(1))
    save("job/a__3/result.json", "{")
    save("job/a__3/verifier/reward.txt", "1")
    with pytest.raises(InputError) as caught:
        tasks.report("job")
    assert [fault.partition("result.json")[0][-5:-1] for fault in caught.value.faults] == [
        "a__1",
        "a__2",
        "a__3",
    ]
    assert "$.steps[0].metrics.prompt_tokens" in caught.value.faults[1]


def test_jobs_pair_by_task_though_trials_have_random_names():
    for number in range(6):
        trial(f"t{number}__x", 1, step(2000 * (number + 1)), job="old")
        trial(f"t{number}__y", 1, step(1000 * (number + 1)), job="new")
    result = tasks.compare("old", "new")
    assert (result.answer, result.change, result.paired) == ("cheaper", -0.5, 6)


def test_real_terminal_bench_trials(real_data):
    expected = json.loads((real_data / "outcomes/expected.json").read_text())["terminal-bench-2.1"]
    report = tasks.report(real_data / "outcomes/terminal-bench-2.1")
    assert (len(report.tasks), report.accepted, report.complete) == (70, 48, True)
    assert round(report.cost_per_accepted, 6) == D("0.020224")
    for line in report.tasks:
        wanted = expected["per_trial"][line.id]
        for bucket in ("uncached_input", "cache_read", "output"):
            assert getattr(line, bucket) == wanted[bucket]
        assert (float(line.cost), line.accepted) == (
            pytest.approx(wanted["cost_usd"]),
            wanted["reward"],
        )


def test_real_harbor_trial(real_data):
    expected = json.loads((real_data / "outcomes/expected.json").read_text())["harbor"]
    (line,) = tasks.report(real_data / "outcomes/harbor").tasks
    for name in ("requests", "uncached_input", "cache_write", "cache_read", "output"):
        assert getattr(line, name) == expected[name]
