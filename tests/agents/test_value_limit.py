"""A line within the limit on size may still hold more values than memory does."""

import json
import sys

import pytest

import carrycost
from carrycost.agents.value_limit import has_too_many, thinned
from tests.agents.test_conformance import LINED, MAPPED, requests_in, story
from tests.support.claude_log import ClaudeLog
from tests.support.oversized import Oversized


def test_marks_inside_strings_are_no_values():
    text = json.dumps({"rows": 'a,[{",\\' * 50, "more": [1, 2]}).encode()
    assert (has_too_many(text, 4), has_too_many(text, 3)) == (False, True)


@pytest.mark.parametrize(
    ("whole", "kept"),
    [
        ({"a": {"rows": [{}] * 20, "n": 7}, "b": [1]}, {"a": {"rows": [], "n": 7}, "b": [1]}),
        ({"a": dict.fromkeys(map(str, range(2000)), 0), "n": 7}, {"a": {}, "n": 7}),
        ({name: [0] * 6 for name in "abc"}, None),
        ([{}] * 20, None),
    ],
)
def test_only_the_overfull_part_goes(whole, kept):
    assert json.loads(thinned(json.dumps(whole).encode(), 10) or "null") == kept


@pytest.mark.parametrize("layout", LINED, ids=lambda one: one.writer.__name__)
def test_every_reader_names_the_line_and_reads_the_rest(layout, home):
    path = story(layout).save(home)
    first, *rest = path.read_text().splitlines(keepends=True)
    path.write_text("".join([first, f"[{'{},' * 500_000}{{}}]\n", *rest]))
    checkup = carrycost.doctor(path, **MAPPED)
    assert requests_in(checkup.totals) == 4
    assert [(s.reason, s.lines) for s in checkup.skipped] == [("more than 1,000,000 values", [2])]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
@pytest.mark.parametrize("flags", ["", "--no-store"])
def test_60_mb_of_empty_objects_cost_neither_the_memory_nor_the_lines_usage(flags, home):
    log = ClaudeLog().user().ask(write=1000).user().ask(["@"], read=1000).text()
    case = Oversized(f"usage {{}} --json {flags}", "a.jsonl", "", 0, "", 0)
    (home / case.file).write_text(log.replace('"@"', "{}," * 20_000_000 + "{}"))
    done = case.run(home)
    report = json.loads(done.stdout)
    assert (report["totals"]["requests"], report["totals"]["cache_read"]) == (2, 1000)
    assert report["warnings"] == [
        f"skipped {home / case.file}:4: a part with more than 1,000,000 values"
    ]
