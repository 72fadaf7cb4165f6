"""The model costs $3.75 written, $0.30 read and $15 of output per million tokens."""

import json
import tomllib
from datetime import datetime
from decimal import Decimal

import pytest

import carrycost
from carrycost.display.terminal import Terminal
from carrycost.history.store import hook_records
from carrycost.replace.hook.proposal import propose_hook
from carrycost.replace.hook.text import print_hook_savings
from carrycost.replace.savings.matching import hook_savings
from tests.replace.hook.payloads import bash, mcp
from tests.support.claude_log import ClaudeLog, prose
from tests.support.shop import orders_csv

SAVED = "0123456789abcdef"
DIGEST = f"[carrycost digest] {SAVED} ".ljust(800, "x")  # 200 tokens, billed as 300
START = int(datetime.fromisoformat("2026-12-01T10:00:02.5Z").timestamp() * 1000)
QUERY = {"command": "psql --csv -c 'select * from orders'"}
DRILL = {"command": f"carrycost digest /home/saved/{SAVED}.txt --rows 1:5"}


def record(**fields):
    sizes = {"chars": 20_800, "tokens": 5200, "digest_tokens": 200, "sent_tokens": 5200}
    about = {"by": "hook", "observed": False, "source": "psql --csv orders", "tool": "Bash"}
    values = {"time": START, "shape": "csv", "saved": [SAVED]} | about | sizes | fields
    hook_records.write(hook_records.Replaced(**values))


def digested(tool="Bash"):
    """The next prompt is 1,320 tokens: 1,000, the call's 20 and the digest's 300."""
    return ClaudeLog().user().tool(tool, QUERY, DIGEST, write=1000)


def carried_twice(log):
    return log.ask(read=1000, write=320).user().ask(read=1320, write=15)


def millionths(amount):
    return amount * 10**6


def test_saving_is_the_difference_written_once_and_read_afterwards(home):
    record()
    savings = hook_savings(carried_twice(digested()).save(home))

    # (5,200 - 200) estimated tokens are 7,500 billed ones, at 3.75 and then at 0.30.
    assert millionths(savings.saving) == millionths(savings.net_saving) == 30_375
    assert (savings.results, savings.unmatched, savings.complete) == (1, 0, True)


def test_a_kept_saving_follows_new_records_and_deleted_logs(home):
    record(time=START - 60_000, saved=["f" * 16])
    log = carried_twice(digested()).save(home / ".claude/projects/shop")
    assert hook_savings().results == 0
    record()
    assert millionths(hook_savings().saving) == 30_375
    record(time=START + 3_600_000, sent_tokens=9000)  # the same data, in a later session
    assert (millionths(hook_savings().saving), hook_savings().unmatched) == (30_375, 2)
    log.unlink()
    assert hook_savings().unmatched == 3


def test_net_is_the_bill_without_the_hook_less_the_bill_with_it(home):
    record()
    hooked = digested().tool("Bash", DRILL, prose(100), read=1000, write=320)
    hooked.ask(read=1320, write=170).user().ask(read=1490, write=15)
    plain = ClaudeLog().user().tool("Bash", QUERY, prose(5200), write=1000)
    plain.ask(read=1000, write=7820).user().ask(read=8820, write=15)
    with_hook, without = (
        carrycost.profile(log.save(home / name)).totals.cost
        for name, log in (("hooked", hooked), ("plain", plain))
    )
    savings = hook_savings(home / "hooked")

    assert savings.net_saving == without - with_hook
    assert (savings.follow_ups, savings.extra_requests) == (1, 1)
    assert millionths(savings.extra_request_cost) == 396  # 1,320 tokens read once more
    assert millionths(savings.follow_up_cost) == Decimal("988.5")  # 20 x 15 + 170 x 4.05


@pytest.mark.parametrize(
    ("tool", "arguments", "counts"),
    [
        ("Read", {"file_path": f"/home/saved/{SAVED}.txt"}, 1),
        ("Bash", {"command": "psql --csv # carrycost:raw"}, 1),
        ("mcp__shop__carrycost_drill", {"id": "mistyped"}, 1),
        ("Bash", {"command": "carrycost digest other.csv"}, 0),
    ],
)
def test_follow_ups_are_the_calls_that_the_digest_caused(home, tool, arguments, counts):
    record()
    log = digested().tool(tool, arguments, DIGEST * counts or "ok", read=1000, write=320)
    savings = hook_savings(log.ask(read=1320, write=320).save(home))

    assert (savings.results, savings.follow_ups, savings.extra_requests) == (1, counts, counts)


@pytest.mark.parametrize(
    ("again", "counts"), [({"command": "psql --csv -f orders.sql"}, (1, 1)), (QUERY, (2, 0))]
)
def test_asking_in_another_way_for_the_same_data_is_no_second_saving(home, again, counts):
    record()
    record()
    log = digested().tool("Bash", again, DIGEST, read=1000, write=320)
    savings = hook_savings(log.ask(read=1320, write=320).save(home))

    assert (savings.results, savings.follow_ups) == counts


def test_request_that_also_did_other_work_is_not_extra(home):
    record()
    calls = [
        {"type": "tool_use", "id": name, "name": "Bash", "input": arguments}
        for name, arguments in (("a", DRILL), ("b", {"command": "ls"}))
    ]
    log = digested().ask(calls, read=1000, write=320, output=60).result("x", "a").result("y", "b")
    savings = hook_savings(log.ask(read=1320, write=80).save(home))

    assert (savings.follow_ups, savings.extra_requests, savings.extra_request_cost) == (1, 0, 0)


def test_loss_is_called_a_loss(home, capsys):
    record(sent_tokens=550)
    log = digested().tool("Bash", DRILL, prose(5000), read=1000, write=320)
    savings = hook_savings(log.ask(read=1320, write=7000).save(home))
    print_hook_savings(Terminal(), savings)

    assert savings.net_saving < 0 < savings.saving
    assert "more than they saved" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("sizes", "sent"),
    [
        ({"chars": 40_000, "tokens": 10_000}, 10_000),
        ({"chars": 80_000, "tokens": 20_000}, 550),
        ({"chars": 800_000, "tokens": 200_000}, 350),
        ({"structured_chars": 12_000, "structured_tokens": 3000}, 3000),
    ],
)
def test_proxys_saving_is_against_what_the_logs_client_would_have_sent(home, sizes, sent):
    record(by="proxy", source=":rows", tool="rows", sent_tokens=None, **sizes)
    [source] = hook_savings(carried_twice(digested("mcp__shop__rows")).save(home)).sources

    assert (source.source, source.sent_tokens) == ("rows", sent)
    assert millionths(source.saving) == (sent - 200) * Decimal("1.5") * Decimal("4.05")


def test_report_that_quotes_a_digest_is_no_saving(home):
    record()

    assert hook_savings(carried_twice(digested("Agent")).save(home)).results == 0


def test_digest_that_the_client_ignored_saves_nothing(home):
    record()
    log = ClaudeLog().user().tool("Bash", QUERY, orders_csv(500), write=1000)
    savings = hook_savings(log.ask(read=1000, write=6000).save(home))

    assert (savings.results, savings.net_saving, savings.unmatched) == (0, 0, 1)


def test_resumed_session_adds_its_carrying_and_no_second_result(home):
    record()
    first = carried_twice(digested())
    first.save(home / "logs")
    first.resumed("s2").user().ask(read=1335, write=15).save(home / "logs")
    savings = hook_savings(home / "logs")

    assert (savings.results, millionths(savings.saving)) == (1, 30_375 + 2250)
    assert (
        millionths(hook_savings(home / "logs", since="2026-12-02", timezone="UTC").saving) == 2250
    )


@pytest.mark.parametrize("named", [True, False])
def test_observed_result_is_priced_from_the_original_in_the_log(home, named):
    log = ClaudeLog().user().tool("Bash", QUERY, prose(5200), write=1000)
    record(observed=True, saved=[], call_id=log.calls[0] * named)
    savings = hook_savings(log.ask(read=1000, write=7820).save(home))

    assert (savings.results, savings.net_saving, savings.observed_results) == (0, 0, 1)
    assert millionths(savings.observed_saving) == 7500 * Decimal("3.75")


def test_unpriced_model_makes_the_figures_incomplete(home):
    record()
    log = digested().ask(read=1000, write=320, model="acme-1")

    assert not hook_savings(log.save(home)).complete


def test_with_no_record_there_is_nothing_to_report(home):
    assert hook_savings(carried_twice(digested()).save(home)) is None


def test_verify_reports_the_savings(home, cli):
    record()
    path = carried_twice(digested()).save(home)

    assert json.loads(cli("verify", path, "--json").stdout)["hook"]["net_saving"] == "0.030375"
    assert "saved $0.03 net" in cli("verify", path).stdout


def test_proposal_names_the_largest_sources_that_the_hook_then_replaces(home, hook, cli):
    log, prompt = ClaudeLog().user(), 1000
    for tool, arguments, rows in (
        ("Read", {"file_path": "/shop/a.csv"}, 900),
        ("Bash", {"command": "head -900 a.csv"}, 900),
        ("Bash", QUERY, 700),
        ("mcp__shop__rows", {}, 600),
        ("Bash", {"command": "python export.py"}, 100),
    ):
        log.tool(tool, arguments, orders_csv(rows), uncached=prompt)
        prompt += 10 * rows
    path = log.ask(uncached=prompt).save(home / "logs")
    proposal = propose_hook(carrycost.profile(path).sources)

    assert tomllib.loads(proposal.settings) == {"hook": {"sources": proposal.sources}}
    assert proposal.sources == ["psql --csv orders", "shop:rows"]
    assert proposal.settings.splitlines()[1] in cli("profile", path, "--bulk").stdout
    (home / "carrycost.toml").write_text(proposal.settings)
    assert hook(bash(orders_csv(500)))
    assert hook(mcp(orders_csv(500)))
    assert not hook(bash(orders_csv(500), "python export.py"))


def test_proposal_leaves_out_sources_whose_results_the_hook_would_let_through(home):
    policy = json.dumps({"Version": "1", "Statement": [{"Sid": f"rule{n}"} for n in range(3000)]})
    log, prompt = ClaudeLog().user(), 1000
    for command, result in (
        ("aws iam get-policy", policy),
        ("python broken.py", "Exit code 1\n" + orders_csv(2000)),
        ("python raw.py # carrycost:raw", orders_csv(2000)),
        ("python small.py", orders_csv(300)),
        ("python large.py", orders_csv(900)),
    ):
        log.tool("Bash", {"command": command}, result, uncached=prompt)
        prompt += len(result) // 3
    path = log.ask(uncached=prompt).save(home / "logs")
    settings = tomllib.loads(carrycost.profile(path, bulk=True).hook_settings)

    assert settings["hook"]["sources"] == ["python large.py", "python small.py"]
