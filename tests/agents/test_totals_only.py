"""A reader that is asked for totals alone gives the report that the whole reading gives."""

from random import Random

import pytest

import carrycost
from carrycost.agents.registry import agent_named
from carrycost.attribution.usage import usage_of
from carrycost.errors import InputError
from carrycost.history.history import open_history
from carrycost.model.session import Kind
from fuzz.mutation import Mutator
from tests.agents.test_conformance import LAYOUTS, MAPPED, OPTIONS, layouts, story
from tests.support.agents.story import MCP, READ, SHELL, START
from tests.support.claude_log import ClaudeLog, prose, table

BY = ("day", "session", "model", "branch", "subagent", "project")


def reports(path):
    """Return the report from totals alone, and that from the whole reading."""

    def whole():
        with open_history(path, no_store=True, **MAPPED) as history:
            return usage_of(history, *BY)

    def outcome(report):
        try:
            return report()
        except InputError as error:
            return str(error)

    return outcome(lambda: carrycost.usage(path, by=BY, no_store=True, **MAPPED)), outcome(whole)


def random_story(layout, chance):
    log, prompt = layout.writer(f"s{chance.randrange(3)}", START).user(), 0
    for _ in range(chance.randint(1, 8)):
        read, prompt = chance.choice((0, prompt)), prompt + chance.randint(1, 3000)
        call = chance.choice((None, SHELL, READ, MCP))
        result = chance.choice((table(), prose(chance.randrange(900)), "日本語"))
        log.step(prompt, read=read, **({"call": call, "result": result} if call else {}))
        if not call:
            log.user(prose(chance.randint(1, 50)))
    return log


def random_claude_log(chance):
    """Placeholders, rewinds, compactions and a gateway, which all bear on totals or warnings."""
    log, prompt = ClaudeLog().user(), 1000
    gateway = chance.choice(({}, {}, {"id": "same", "fields": {"requestId": None}}))
    holds_cache = chance.random() < 0.3
    for _ in range(chance.randint(2, 12)):
        grown = chance.randint(1, 900)
        counts = {"read": prompt, "uncached": grown + prompt * holds_cache, **gateway}
        counts |= {"output": chance.choice((1, 30, 900)), "stop": chance.choice((None, "end_turn"))}
        prompt += grown
        match chance.randrange(6):
            case 0:
                log.compact()
            case 1:
                log.tip = chance.choice(log.records)["uuid"]
                log.user("rather this")
            case 2:
                thinking = {"type": "thinking", "thinking": prose(90), "signature": "x" * 900}
                log.ask([thinking, {"type": "text", "text": prose(50)}], **counts).user()
            case _:
                log.tool("Write", {"content": prose(chance.randrange(99))}, prose(grown), **counts)
    return log


def damage(path, chance):
    files = {path.name: path.read_bytes()}
    path.write_bytes(Mutator([files], lambda data: data).mutate(files, chance)[path.name])


@layouts()
def test_any_story_gives_the_same_report(layout, home):
    chance = Random(layout.writer.__name__)
    for turn in range(6):
        for _ in range(2):
            path = random_story(layout, chance).save(home / str(turn) / str(chance.random()))
        if turn > 1 and path.suffix in (".json", ".jsonl"):
            damage(path, chance)
        alone, whole = reports(home / str(turn))
        assert alone == whole
        assert turn > 1 or whole.totals.requests + whole.totals.requests_without_usage


@pytest.mark.parametrize("seed", range(5))
def test_any_claude_code_log_gives_the_same_report(seed, home):
    chance = Random(seed)
    for turn in range(30):
        path = random_claude_log(chance).save(home)
        if turn % 2:
            damage(path, chance)
        alone, whole = reports(path)
        assert alone == whole


@pytest.mark.parametrize("seed", range(3))
def test_exports_give_the_same_report(seed, home):
    chance = Random(seed)
    for number in range(10):
        random_claude_log(chance).save(home / "logs" / str(number))
        random_story(chance.choice(LAYOUTS), chance).save(home / "logs" / f"{number}b")
    carrycost.export(home / "logs", output=home / "team", no_store=True, **MAPPED)
    alone, whole = reports(home / "team")
    assert alone == whole
    assert whole.totals == reports(home / "logs")[1].totals
    assert any("was never logged" in warning for warning in whole.warnings)


def test_real_logs_give_the_same_report(real_data):
    for folder in (real_data / "logs").iterdir():
        alone, whole = reports(folder)
        assert alone == whole
        assert whole.rows


@layouts("results", "text")
def test_nothing_is_worked_out_about_a_result(layout, home):
    options = OPTIONS._replace(totals_only=True)
    (session,) = agent_named(layout.agent).read(story(layout).save(home), options).sessions
    results = [item for item in session.items if item.kind is Kind.TOOL_RESULT]
    assert not any(item.shape or item.checksum for item in results)


def test_usage_reads_for_the_store_all_that_a_profile_needs(home):
    path = story(LAYOUTS[0]).save(home)
    expected = carrycost.profile(no_store=True).sources
    carrycost.usage()
    path.unlink()
    assert carrycost.profile().sources == expected
