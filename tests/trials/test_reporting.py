import shutil
from decimal import Decimal

import pytest

import carrycost
from carrycost import InputError, trials
from carrycost.diagnosis.demo import write_demo
from carrycost.model.task import Attempt
from carrycost.trials.plan import read_plan
from carrycost.trials.state import Run, Trial
from tests.conftest import REPOSITORY
from tests.support.claude_log import MODEL
from tests.support.trial import SOLVE


def stored(path, outcome_of):
    """Store runs without running them. `outcome_of` gives a job's counts and its verdict."""
    trial = Trial(read_plan(path, []), [])
    trial.begin()
    for number, job in enumerate(trial.jobs):
        counts, outcome = outcome_of(int(job.task.id[1:]), job.arm.name == "low")
        attempts = [Attempt(**{"uncached_input": 0, "output": 0, "model": MODEL} | counts)]
        run = Run(number=number, key=job.key, copy="", began=0, outcome=outcome, attempts=attempts)
        trial.save(run)
    return trials.report(path)


def halved(task, is_low):
    return {"output": 1000 * (task + 1) // (1 + is_low) + 10 * (task % 3)}


def test_a_cheaper_arm_wins_and_the_report_says_how_to_adopt_it(plan, cli):
    result = stored(path := plan(*[SOLVE] * 10), lambda *job: (halved(*job), "accepted"))

    assert (result.winner, result.verdicts[0].verdict) == ("low", "cheaper")
    low = result.arms[1]
    assert low.cost_per_accepted_low < low.cost_per_accepted < low.cost_per_accepted_high
    assert (round(low.acceptance_low, 3), low.acceptance_high) == (0.722, 1)  # Wilson, 10 of 10
    shown = cli("trial", "report", path).stdout
    assert shown.startswith("low wins")
    assert '"low"' in shown.partition("The winner's settings:")[2]
    assert result.apply is None  # there are no logs, so `apply` would write nothing


def test_the_apply_command_is_given_only_if_it_writes_what_was_tried(home, plan):
    write_demo(home / ".claude/projects/demo")
    [change] = carrycost.apply(only="successor_model", write=False).changes

    def report_with(model):
        path = plan(*[SOLVE] * 10, arms={"current": {}, "low": {"successor_model": model}})
        return stored(path, lambda *job: (halved(*job), "accepted"))

    same, other = report_with(change.settings[0].new), report_with("claude-haiku-4-5")
    assert same.apply == "carrycost apply --only successor_model --agent claude-code"
    assert (other.winner, other.apply) == ("low", None)


def test_an_arm_that_is_cheaper_but_finishes_clearly_fewer_tasks_is_no_winner(plan):
    def outcome_of(task, is_low):
        outcome = "rejected" if is_low and task % 4 == 0 else "accepted"
        return {"output": 100 if is_low else 1000}, outcome

    result = stored(plan(*[SOLVE] * 24), outcome_of)
    [verdict] = result.verdicts
    assert (verdict.comparison.answer, verdict.verdict) == ("cheaper", "finishes_fewer")
    assert (result.winner, result.apply) == (None, None)


def test_a_cache_that_another_run_warmed_is_in_the_bill_but_not_in_the_verdict(plan):
    def outcome_of(_, is_low):
        return {"cache_write": 1000 if is_low else 10_000, "cache_read": 9000 * is_low}, "accepted"

    result = stored(plan(*[SOLVE] * 6), outcome_of)
    assert [arm.cost_per_accepted for arm in result.arms] == [Decimal("0.0375"), Decimal("0.00645")]
    assert (result.verdicts[0].comparison.change, result.winner) == (0, None)


def test_a_run_whose_pair_is_unfinished_is_not_compared(plan):
    def outcome_of(task, is_low):
        return {"output": 9000 if task else 1}, "accepted" if task or is_low else None

    [verdict] = stored(plan(*[SOLVE] * 3), outcome_of).verdicts
    assert (verdict.pairs, verdict.comparison.change) == (2, 0)


def test_the_sources_that_moved_and_the_replays_prediction_stand_beside_the_result(plan):
    arms = {"current": {}, "haiku": {"model": "claude-haiku-4-5"}}
    prompt = 'grep -q haiku "$6" && model=claude-haiku-4-5; bill 3000 0 1000; touch done'
    [verdict] = trials.run(plan(prompt, arms=arms)).verdicts

    assert verdict.comparison.change == pytest.approx(-2 / 3, abs=1e-6)  # a third of each rate
    assert verdict.predicted_change == pytest.approx(-2 / 3, abs=1e-6)
    assert sum(source.cost_change for source in verdict.sources) == Decimal("-0.0325")


def test_a_plan_that_never_ran_has_no_report(plan):
    with pytest.raises(InputError, match="has not been run"):
        trials.report(plan(SOLVE))


@pytest.fixture
def version_1(home, shop):
    path = shutil.copy(REPOSITORY / "tests/formats/trial-plan-v1.toml", home)
    folder = Trial(plan := read_plan(path, []), []).folder
    shutil.copytree(REPOSITORY / "tests/formats/trial-v1", folder)
    return plan.path, folder


def test_version_1_of_the_state_opens(version_1, monkeypatch):
    monkeypatch.setattr("carrycost.trials.state.has_path", lambda *_: True)  # of another repository
    result = trials.report(version_1[0])

    assert [(arm.accepted, arm.rejected, arm.broken) for arm in result.arms] == [
        (1, 0, 0),
        (0, 1, 1),
    ]
    assert (result.runs, result.spent) == (8, Decimal("0.045"))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("{", "is damaged"),
        ('{"version": 2}', "upgrade"),
        ('{"number": 1, "key": "", "copy": "", "began": 0, "cost": "sNaN"}', "no amount"),
    ],
)
def test_a_state_that_cannot_be_read_is_refused(version_1, text, said):
    (version_1[1] / "runs/0001/run.json").write_text(text)
    with pytest.raises(InputError, match=said):
        trials.run(version_1[0])
