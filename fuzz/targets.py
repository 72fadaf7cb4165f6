"""What each target runs on a case, and what must hold. Any other error than InputError is a fault.

A check runs in an empty folder that holds the case, and gets the files' contents too.
"""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from carrycost.agents.reader import ReadOptions
from carrycost.agents.registry import AGENTS
from carrycost.agents.signature import call_signature
from carrycost.agents.value_limit import has_too_many, thinned
from carrycost.attribution.sizing import size_session
from carrycost.budget import FetchTool
from carrycost.content.shape import judge
from carrycost.content.since_until import parse_period, time_zone
from carrycost.digest import Query, digest
from carrycost.errors import InputError
from carrycost.files.git import repository_name
from carrycost.history.discovery import discover
from carrycost.history.entry import read_entries
from carrycost.history.projects import find_repository
from carrycost.live.alerts import alert
from carrycost.replace.rule import block as rule_block
from carrycost.settings.hook import hook_settings
from carrycost.tools.auditing.sources import Sources
from carrycost.trials.plan import read_plan
from carrycost.trials.suites import tests_named
from carrycost.wire.stream import StreamMeter
from carrycost.wire.usage import FORMATS, usage_of
from fuzz import clients, seeds, stored
from fuzz.calls import GOOD_LOG, chance_of, command, either_format, json_of, text_of
from tests.support.agents.plain import MAPPING, OwnLog
from tests.support.agents.story import SHELL, compact
from tests.support.apps import Chat
from tests.support.claude_log import table

_AFTER_PROFILE = (
    "profile . --by tool", "usage . --misses", "usage .", "doctor {file}", "export . -o ../team",
    "whatif . --digest bulk --compact-at 2000 --ttl 1h", "whatif . --policy default", "advise .",
    "tasks report . --by session", "report . -o ../report.html", "tools audit .", "limits . --all",
)  # fmt: skip
_VERDICTS = ("task,accepted,label\ns1,yes,a\ns2,no,\n", '{"task": "s1", "accepted": true}\n')
_PERIODS = (
    "2026-12",
    "2026-12-03T10:00+09:00",
    "Dec 3 2026",
    "7d",
    "5h",
    "today",
)
_OWN_LOG = OwnLog().user().step(1000, call=SHELL, result="a").step(1100, read=1000)
_OWN_FILES = {"log.jsonl": "".join(compact(one) + "\n" for one in _OWN_LOG.records).encode()}


class Target(NamedTuple):
    seeds: Callable[[], list[dict[str, bytes]]]
    check: Callable[[dict[str, bytes]], None]


def logs(files, mapping=MAPPING):
    """Reading and sizing are quick, so every case gets them, and some get whole commands."""
    mapping, chance = str(mapping) * ("log.jsonl" in files), chance_of(files)
    found = discover(["."], mapped=bool(mapping))
    for entry in read_entries(found.files, ReadOptions(mapping=mapping)):
        assert not isinstance(entry, str), f"one value cost the whole log: {entry}"
        for session in entry.log().sessions:
            layout = size_session(session)
            for request, top in zip(session.requests, layout.top, strict=True):
                billed = request.usage and request.usage.prompt
                assert not billed or layout.end[top] == billed, "a prompt is not its billed size"
    if chance.random() < 0.2:
        _commands(files, ["--no-store", *["--mapping", mapping] * bool(mapping)], chance)


def overfull(files):
    """A small limit stands for the real one, which no case reaches."""
    for line in text_of(files).encode("utf-8", "replace").splitlines():
        if has_too_many(line, 12) and (kept := thinned(line, 12)):
            assert not has_too_many(kept, 12), "a thinned line is still too full"


def _commands(files, flags, chance):
    if printed := command("profile", ".", "--json", *flags):
        profile = json.loads(printed)
        costs = [Decimal(source["cost"] or 0) for source in profile["sources"]]
        assert sum(costs) == Decimal(profile["totals"]["cost"] or 0), "sources miss the total"
        assert all(source["tokens"] >= 0 for source in profile["sources"]), "a negative size"
        totals = json.loads(command("usage", ".", "--json", *flags))["totals"]
        assert totals == profile["totals"], "totals alone differ from the whole reading's"
    file = chance.choice([name for name in files if not name.endswith(".schema")])
    words = [word.format(file=file) for word in chance.choice(_AFTER_PROFILE).split()]
    command(*words, *flags, *either_format(files))


def signature(files):
    for key in ("command", "file_path", "url", "input", "query"):
        call_signature({key: text_of(files)})


def summary(files):
    text = text_of(files)
    result = digest(text, min_chars=0, max_chars=chance_of(files).choice((1000, 6000)))
    assert len(result.text) <= len(text), "the digest is longer than its input"
    assert 0 <= result.shown <= result.total or not result.changed
    result.text.encode()


def drill_down(files):
    text, chance = text_of(files), chance_of(files)
    names = [field.name for field in digest(text, min_chars=0).fields] or ["id"]
    one, other = chance.choice(names), chance.choice(names)
    value = chance.choice(text.replace(",", " ").split() or [""])[:100]
    asks = {
        "since": "2026-11-02", "until": value, "grep": "a", "limit": 3, "fields": (one, other),
        "where": (one + chance.choice(("=", "<", ">=", "!=")) + value,), "rows": "2:9",
        "group_by": one, "sum": other, "highest": other, "record": 2,
    }  # fmt: skip
    query = Query(**dict(chance.sample(sorted(asks.items()), chance.randint(1, 3))))
    digest(text, query=query).text.encode()


def ledger(files):
    path = next(iter(files)) if len(files) == 1 else "."
    if command("tasks", "report", path, *either_format(files)) and chance_of(files).random() < 0.1:
        command("tasks", "compare", path, path)


def bill(files):
    if printed := command("reconcile", *files, GOOD_LOG.save("logs"), "--no-store", "--json"):
        result = json.loads(printed)
        gap = sum(Fraction(row["difference"]) for row in result["rows"])
        assert gap == Fraction(result["difference"]), "the rows miss the difference"
        command("reconcile", *files, "logs", "--no-store", "--write-prices", "logs/rates.toml")


def usage(files):
    lines, chance = files["input"].splitlines(), chance_of(files)
    stream = b"".join(b"data: " + line + b"\r\n\r\n" for line in lines)
    for format in FORMATS:
        meter, step = StreamMeter(format), chance.randint(50, 5000)
        for at in range(0, len(stream), step):
            meter.feed_bytes(stream[at : at + step])
        with suppress(InputError):
            meter.result()
        for line in lines:
            if (response := json_of(line)) is not None:
                with suppress(InputError):
                    assert (found := usage_of(response, format)) is None or found.prompt >= 0


def with_log(*words):
    """Return a check that runs a command on a good log, with the case's file as the last word."""
    return lambda files: command(*words, *files, GOOD_LOG.save("logs"), "--no-store")


def period(files):
    for zone in (None, time_zone("Pacific/Kiritimati")):
        parse_period(text_of(files), "--since", zone)


def checkout(files):
    """A repository's own files, by which its sessions are named."""
    find_repository(os.path.abspath("shop"), text_of(files))
    repository_name(os.path.abspath("shop"))


def fetch(files):
    messages = Chat("anthropic").say("hi").messages
    assert FetchTool("anthropic")(messages, text_of(files))


def settings(files):
    with open("carrycost.toml", "wb") as file:
        file.writelines(files.values())
    with open("orders.csv", "w") as file:
        file.write(table())
    command("tasks", "report", GOOD_LOG.save("logs"))
    command("digest", "orders.csv")
    hook_settings()
    json.dumps(alert({"transcript_path": str(GOOD_LOG.save("logs"))}))


def policy(files):
    command("budget", "allocate", "--policy", *files)
    with_log("whatif", "--policy")(files)


def trial_plan(files):
    """Reading alone, since running a plan would run its commands."""
    for task in read_plan(*files, []).tasks:
        tests_named(task.check)


def tools(files):
    command("tools", "audit", "tools.json", *either_format(files))
    budget = chance_of(files).choice(([], ["--budget", 50]))
    command("tools", "trim", "tools.json", "-o", "out.json", "--calls", "calls", *budget)


def rule(files):
    rule_block.find_rule(text := text_of(files), "AGENTS.md")
    figures = rule_block.RuleFigures(1000, 10)
    once = rule_block.with_block(text, "AGENTS.md", figures)
    assert rule_block.find_block(once, "AGENTS.md").figures == figures
    assert rule_block.with_block(once, "AGENTS.md", figures) == once


def _mapped():
    return [_OWN_FILES, *seeds.written("log.jsonl", holding=b'"event"')]


def _mappings():
    found = seeds.written("*.toml", holding=b"[request]")
    return [{"mapping.toml": data, **_OWN_FILES} for files in found for data in files.values()]


TARGETS = {
    **{agent: Target(partial(seeds.logs, agent), logs) for agent in AGENTS},
    "overfull": Target(partial(seeds.written, "*.jsonl"), overfull),
    "mapped": Target(_mapped, logs),
    "mapping": Target(_mappings, partial(logs, mapping="mapping.toml")),
    "signature": Target(seeds.commands, signature),
    "shape": Target(seeds.bulk, lambda files: judge(text_of(files), 0)),
    "digest": Target(seeds.bulk, summary),
    "drill-down": Target(seeds.bulk, drill_down),
    "ledger-json": Target(partial(seeds.written, "ledger*.json"), ledger),
    "ledger-lines": Target(partial(seeds.written, "ledger*.jsonl"), ledger),
    "ledger-csv": Target(partial(seeds.written, "*.csv"), ledger),
    "bill": Target(partial(seeds.written, "bill.*", "costs.csv", "tokens.csv"), bill),
    "harbor": Target(partial(seeds.folders, "result.json", "*trajectory.json"), ledger),
    "verdicts": Target(
        lambda: seeds.texts(_VERDICTS, "verdicts"),
        with_log("tasks", "report", "--verdicts"),
    ),
    "usage": Target(seeds.responses, usage),
    "prices": Target(partial(seeds.written, "prices*"), with_log("profile", "--prices")),
    "settings": Target(partial(seeds.written, "settings-*", "carrycost.toml"), settings),
    "policy": Target(partial(seeds.written, "policy*"), policy),
    "trial-plan": Target(partial(seeds.written, "trial-plan-*"), trial_plan),
    "tools": Target(seeds.tool_sets, tools),
    "mcp-config": Target(seeds.mcp_configs, lambda files: Sources().add_config(*files)),
    "request": Target(seeds.requests, lambda files: command("budget", "check", *files)),
    "hook": Target(seeds.hook_payloads, clients.hook),
    "live": Target(lambda: seeds.logs("claude-code") + seeds.logs("codex"), clients.live),
    "limits": Target(partial(seeds.written, "limits*.jsonl"), stored.limits),
    "settings-editor": Target(seeds.client_settings, clients.settings_editor),
    "apply-json": Target(seeds.client_settings, partial(clients.applied_settings, "settings.json")),
    "apply-toml": Target(
        partial(seeds.written, "settings-*"), partial(clients.applied_settings, "config.toml")
    ),
    **{
        f"{agent}-settings": Target(
            partial(seeds.own_settings, agent), partial(clients.own_settings, agent)
        )
        for agent in clients.HEADLESS
    },
    "status-payload": Target(seeds.status_payloads, clients.status_payload),
    "alert-payload": Target(seeds.status_payloads, clients.alert_payload),
    "client-output": Target(seeds.client_output, clients.output),
    "proxy": Target(seeds.mcp_messages, clients.proxied),
    "journal": Target(seeds.journals, stored.journal),
    "hook-records": Target(partial(seeds.samples, "hook-v*"), stored.hook_records),
    "trial-state": Target(partial(seeds.samples, "trial-v*"), stored.trial_state),
    "export": Target(seeds.export_rows, stored.export),
    "kept": Target(lambda: seeds.texts(["Any text picks the damage."]), stored.kept),
    "period": Target(lambda: seeds.texts(_PERIODS), period),
    "checkout": Target(seeds.checkouts, checkout),
    "fetch": Target(lambda: seeds.texts([{"id": "a1b2", "offset": 5}]), fetch),
    "rule": Target(partial(seeds.written, "rule-*"), rule),
}
