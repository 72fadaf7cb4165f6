"""Ledgers as people save them, and ledgers that are wrong."""

import json
from decimal import Decimal as D
from unittest import mock

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from carrycost import InputError, tasks
from carrycost.content.cells import moment
from carrycost.tasks.ledger_files import LedgerFile, as_csv, read_ledger
from tests.support.ledgers import (
    HEADER,
    MODEL,
    PRICES,
    attempt,
    document,
    lines,
    save,
    task,
    worked_example,
)

ROWS = f"""\
code-review-a,work,true,{MODEL},10000,40000,0,1000
code-review-a,work,true,{MODEL},5000,0,45000,500
code-review-b,work,false,{MODEL},10000,0,40000,1000
healthcheck-a,healthcheck,false,{MODEL},8,0,0,1
"""
CSV = f"{HEADER}\n{ROWS}"
SEMICOLONS = CSV.replace(",", ";")
JSON = json.dumps({"prices_usd_per_million": PRICES, "tasks": worked_example()}, indent=1)
LINES = "".join(json.dumps(r) + "\n" for r in [{"prices": PRICES}, *worked_example()])
SAVED = {
    "plain.csv": CSV,
    "model-in-words.csv": CSV.replace(MODEL, "Claude Sonnet 4.6"),
    "excel.csv": "\ufeffsep=;\r\n" + SEMICOLONS.replace("\n", "\r\n").replace("true", "WAHR"),
    "tabs.txt": CSV.replace(",", "\t"),
    "title.csv": f"Costs, December\n\n{HEADER}\n,,,,tokens,tokens,tokens,tokens\n{ROWS},,,\nNote\n",
    "words.csv": "Task ID,Kind,Accepted?,Model,Uncached input (tokens),Cache Write,cacheRead,"
    f"Output tokens\n{ROWS}",
    "texts.csv": "task,prompt,task_id"
    + HEADER.removeprefix("task")
    + "".join(f"\nReview,Be brief,{row}" for row in ROWS.splitlines()),
    "total.csv": f"{CSV}Total,,,,25008,40000,85000,2501\n",
    "header-again.csv": CSV.replace("code-review-b", f"{HEADER}\ncode-review-b"),
    "commas.csv": CSV.replace("10000", '"10,000"').replace("45000", "4.5E+04"),
    "points.csv": SEMICOLONS.replace("10000", "10.000").replace("45000", "45\u00a0000,0"),
    "blanks.csv": CSV.replace(",0,", ",,").replace(f"work,true,{MODEL},5", f",,{MODEL},5"),
    "spaces.csv": CSV.replace(",", " , "),
    "indented.json": "\ufeff" + JSON.replace("\n", "\r\n"),
    "texts.json": JSON.replace("10000", '"10000"').replace("40000", "40000.0"),
    "case.json": JSON.replace('"tasks"', '"Tasks"').replace('"work"', '" Work"'),
    "extra.json": JSON.replace('"output": 1000', '"output": 1000, "note": [1]'),
    "document.jsonl": JSON,
    "lines.jsonl": LINES,
    "lines.json": LINES,
    "returns.jsonl": LINES.replace("\n", "\r"),
    "array.json": json.dumps([{"prices": PRICES}, *worked_example()]),
}


def faults(path, **options):
    with pytest.raises(InputError) as caught:
        tasks.report(path, **options)
    return list(caught.value.faults)


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_same_result(name):
    report = tasks.report(save(name, SAVED[name]))
    assert (report.cost_per_accepted, report.probe_cost) == (D("0.288"), D("0.000039"))
    assert (report.work_requests, report.complete, len(report.tasks)) == (3, True, 3)


def test_one_task_in_two_spellings_is_one():
    rows = "café 1,yes,1\ncafe\u0301\u00a01 ,,2\n"
    assert tasks.report(save("a.csv", f"task,accepted,cost\n{rows}")).cost_per_accepted == 3


@pytest.mark.parametrize(
    ("separator", "costs", "total"),
    [
        (",", ["1.234"], "1.234"),
        (",", [" $ -   ", " $ 2.50 "], "2.5"),
        (",", ['"$1,234.50"', '"1,000"'], "2234.5"),
        (";", ["1,234", "0,5"], "1.734"),
        (";", ["1.234", "0,5"], "1234.5"),
        (";", ["1.234", "0.5 USD"], "1.734"),
    ],
)
def test_a_mark_is_read_as_the_other_cells_show(separator, costs, total):
    rows = "".join(f"a{separator}{cost}\n" for cost in costs)
    assert tasks.report(save("a.csv", f"task{separator}cost\n{rows}")).pending_cost == D(total)


@pytest.mark.parametrize(
    "text",
    [
        "2026/12/3 14:05",
        "2026年12月3日 14:05",
        "03.12.2026 14:05:00",
        "3 Dec 2026, 2:05 PM",
        "December 3, 2026 14:05",
        "46359.5868055556",
        "1796306700",
    ],
)
def test_dates_as_spreadsheets_write_them(text):
    assert moment(text, str).isoformat()[:16] == "2026-12-03T14:05"


def test_day_or_month_first_is_proven_or_told_but_never_guessed():
    path = save("a.csv", "task,accepted,date,cost\na,yes,01/02/2026,1\n")
    february = {"since": "2026-02-01", "until": "2026-02-01"}
    assert "row 2: time is '01/02/2026'; day or month first?" in faults(path)[0]
    assert tasks.report(path, date_order="dmy", **february).accepted == 1
    assert tasks.report(path, date_order="mdy", **february).accepted == 0
    proven = save("b.csv", path.read_text() + "b,yes,25/02/2026,1\n")
    assert tasks.report(proven, **february).accepted == 1


def test_input_beside_cached_tokens_needs_its_format():
    path = save("a.csv", "task,input_tokens,cached_tokens,output_tokens\na,1000,900,0\n")
    assert "--usage-format" in faults(path)[0]
    costs = [
        tasks.report(path, model=MODEL, usage_format=name).pending_cost
        for name in ("openai-chat", "anthropic")
    ]
    assert costs == [D("0.00057"), D("0.00327")]
    path.write_text(path.read_text().replace("900", "1001"))
    assert "cached input (1,001) is more than input" in faults(path, usage_format="gemini")[0]


def test_every_fault_is_listed_with_its_path_and_no_total(cli):
    bad = [attempt(-1), attempt(1.5), attempt(True), attempt(cost=-2), attempt(cache_write_1h=1)]
    work = [task("a", True, *bad), task("a", "maybe", attempt()), task("b", True)]
    work += [task("p", True, attempt(id="x"), attempt(id="x"), kind="healthcheck"), 7]
    result = cli("tasks", "report", document(work, prices={"output": "NaN"}), "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert [line.split(";")[0] for line in result.stderr.splitlines()] == [
        f"error: ledger.json, {fault}"
        for fault in (
            "prices_usd_per_million: output is NaN",
            "tasks[0].attempts[0]: uncached_input is -1",
            "tasks[0].attempts[1]: uncached_input is 1.5",
            "tasks[0].attempts[2]: uncached_input is true",
            "tasks[0].attempts[3]: cost is -2",
            "tasks[0].attempts[4]: cache_write is 0, less than its parts cache_write_1h and "
            "cache_write_12h",
            "tasks[1]: accepted is 'maybe'",
            "tasks[1]: duplicate id 'a'",
            "tasks[2]: task 'b' has no attempts",
            "tasks[3]: a healthcheck is never accepted",
            "tasks[3]: duplicate attempt id 'x' in task 'p'",
            "tasks[4]: it is 7",
        )
    ]


def test_every_bad_row_is_listed_by_the_spreadsheets_number():
    rows = "a,yes,5,-200\n\na,no,5,5\nb,yes,1,000,5\n,yes,5,5\nc,yes\nd,yes,1.500,5\n"
    found = faults(save("runs.csv", f"Title\ntask,accepted,output,cache_read\n{rows}"))
    assert found[0] == "runs.csv, row 3: cache_read is -200; a count cannot be negative"
    starts = ["5: task 'a' is both", "6: it has 5 cells", "7: the task has no id", "8: it has 2"]
    for fault, start in zip(found[1:], [*starts, "9: output is '1.500'"], strict=True):
        assert fault.startswith(f"runs.csv, row {start}")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", "", "empty"),
        ("a.json", JSON[:200], "not valid JSON"),
        ("a.json", '{"tasks": [],\n}', "not valid JSON: remove the comma"),
        ("a.json", '{"tasks": []\n]', "line 2, column 1: not valid JSON"),
        ("a.json", '{"tasks": ' + "[" * 100_000, "nested too deeply"),
        ("a.json", '{"tasks": 3}', "it must be a list"),
        ("a.json", '{\n"rows": []}', 'no "tasks"'),
        ("a.json", '{"version": 2, "tasks": [{"new": 1}]}', "version 2 is not 1; upgrade"),
        ("a.jsonl", '{"version":2,"task":"a","output":1}\n', "line 1: version 2 is not 1"),
        ("a.jsonl", '{"task": "a", "output": 1e999999}\n', "a count is at most"),
        ("a.jsonl", '{"task": "a", "output": 1, "cost": "NaN"}\n', "finite number"),
        ("a.jsonl", '{"task": "a", "output": 1, "cache_raed": 9}\n', "did you mean cache_read?"),
        ("a.jsonl", '{"task": "a", "out\n{"task": "a", "output": 1}\n', "line 1: not valid JSON"),
        ("a.jsonl", LINES + LINES.splitlines()[1], "line 5: duplicate id"),
        ("a.csv", "task,Cost (EUR)\nx,1\n", "EUR)' is not a count of tokens"),
        ("a.csv", "name,age\nx,1\n", "found no header"),
        ("a.csv", "task,output,output tokens\na,1,2\n", "output is given twice"),
        ("a.csv", 'task,output\na,"1\nb,2\n', "row 2: not valid CSV"),
        ("a.csv", "task;cost\na;1,234\n", "thousands or decimals"),
        ("a.csv", "task,output\n" + "a,1\n" * 300 + 'a,"1', "row 302: not valid CSV"),
        ("a.csv", "task,output\n" + "a,1\n" * 300 + "a,-1", "row 302: output is -1"),
        ("a.csv", "task,output\na," + "1," * 2**21, "a line has at most"),
        ("a.csv", "task,cost\na,($1.50)\n", "cannot be negative"),
        ("a.csv", "task,cost\na,1.50 €\n", "dollars"),
        ("a.csv", "task,input,cached,output\n" + "a,9,5,1\n" * 9, "--usage-format"),
        ("a.csv", "task,date,cost\na,01/02/2026,1\nb,03/02/2026 9:30,1\n", "--date-order"),
        ("a.jsonl", '{"task": "a", "cost": 1e999999999999999999999}\n', "too long"),
        ("a.json", '{"tasks": [], "x": 1e999999999999999999999}', "too long"),
        ("a.jsonl", "{" + "\n" * 65_000 + '"x', "not valid JSON"),
        ("a.xlsx", "PK\x03\x04", "save the sheet as CSV"),
    ],
    ids=range(30),
)
def test_a_broken_file_gets_one_message_with_the_cause(name, text, cause):
    (fault,) = faults(save(name, text))
    assert cause in fault


COUNT = ["0", "7", "1200", '"1,200"', "007", "", "n/a"]
CELLS = {
    "accepted": ["yes", "TRUE", "", "pending", "-", "no"],
    "kind": ["work", "", "Work", "probe", "other"],
    "label": ["", "x"],
    "model": ["", MODEL],
    "date": ["", "2026-12-01", "12/25/2026 9:30"],
    "cost": ["$1.50", "0", ""],
    "format": ["anthropic", "gemini", ""],
    "attempt": ["", "1", "2"],
    "retry": ["", "x"],
    "remark": ["", "9"],
    **dict.fromkeys(("input", "uncached", "cache_write", "cache_write_1h", "cached"), COUNT),
    "requests": ["", "3"],
}


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data(), st.lists(st.sampled_from(sorted(CELLS)), unique=True, max_size=6))
def test_reading_by_columns_gives_what_reading_by_rows_does(data, names):
    cells = [["a", "b", " c ", "d", "Total", ""], ["1", "20", "3.0", ""], *map(CELLS.get, names)]
    rows = data.draw(st.lists(st.tuples(*map(st.sampled_from, cells)), min_size=1, max_size=3))
    save("a.csv", "\n".join(map(",".join, [["task", "output", *names], *rows])))

    def read():
        file = LedgerFile("a.csv")
        return list(read_ledger(file)), vars(file)

    with mock.patch.object(as_csv, "plain_tasks", return_value=None):
        by_rows = read()
    assert read() == by_rows


def test_the_next_step_is_one_that_judges_this_ledger(cli):
    sheet = cli("tasks", "report", save("a.csv", "task,status,cost\na,Done,1\n"))
    assert "call their column `accepted`" in sheet.stderr
    assert "tasks accept" not in sheet.stdout
    shown = cli("tasks", "report", lines([{"task": "a", "cost": 1}])).stdout
    assert "accept ID --ledger ledger.jsonl" in shown


def test_a_flag_that_can_do_nothing_says_so():
    path = save("a.csv", "task,label,accepted,cost\na,old,,1\n")
    assert faults(path, label="odl") == ["no task has the label 'odl'; there are old"]
    assert "which have no time" in tasks.report(path, reject_after=1).warnings[0]


def test_an_absurd_exponent_costs_no_time():
    text = '{"task": "a", "accepted": true, "output": 1, "cost": 1e-999999999}\n'
    assert tasks.report(save("a.jsonl", text)).work_cost == 0


def test_another_encoding_is_named(home):
    (home / "a.csv").write_text(CSV + "é", "cp1252")
    assert "save it as UTF-8" in faults("a.csv")[0]


def test_a_column_that_may_hold_usage_is_not_dropped_in_silence():
    report = tasks.report(save("a.csv", "task,accepted,cost,audio_tokens,who\na,yes,1,5,me\n"))
    assert report.warnings == [
        "a.csv: 'audio_tokens', 'who' are not a ledger's fields, and are ignored"
    ]


def test_a_last_line_torn_anywhere_is_reported_and_the_rest_kept(home):
    whole = lines([{"task": "a", "accepted": True, "cost": 1}]).read_bytes()
    last = '{"task": "é\\u00e9", "retry": true, "cost": 1.5e-1, "usage": null}'.encode()
    for end in range(1, len(last)):
        (home / "a.jsonl").write_bytes(whole + last[:end])
        report = tasks.report("a.jsonl")
        assert (report.work_cost, report.complete) == (1, False)
        assert report.warnings[0].startswith("a.jsonl, line 2: this line is torn")


def test_flags_for_logs_are_refused_on_a_ledger():
    assert "--by is for agents' logs" in faults(save("a.csv", CSV), by="branch")[0]


@pytest.mark.parametrize("name", ["spend", "Total cost (USD)", "amount_value"])
def test_an_exports_name_for_the_cost_replaces_pricing(name):
    text = (
        f"task,accepted,model,prompt_tokens,completion_tokens,{name}\na,yes,{MODEL},9000,5,0.0123"
    )
    assert str(tasks.report(save("a.csv", text)).work_cost) == "0.0123"


def test_the_ledgers_own_name_wins_over_an_exports():
    report = tasks.report(save("a.csv", "task,accepted,total_cost,cost\na,yes,9,2\n"))
    assert report.work_cost == 2
    assert "'total_cost' is not a ledger's field" in report.warnings[0]


@pytest.mark.parametrize("name", ["num_model_requests", "Request count", "API calls"])
@pytest.mark.parametrize(("batch", "cost"), [("False", 3), ("True", 1.5)])
def test_an_exports_row_of_many_requests_is_no_long_prompt(name, batch, cost):
    row = f"a,yes,claude-sonnet-4-5,1000000,0,100,{batch}"
    report = tasks.report(save("a.csv", f"task,accepted,model,input,output,{name},batch\n{row}\n"))
    assert (report.work_requests, report.work_cost) == (100, cost)


def test_csv_in_utf_16(home):
    (home / "a.csv").write_text(CSV, "utf-16")
    assert tasks.report("a.csv").work_cost == tasks.report(save("b.csv", CSV)).work_cost


def test_task_that_needed_no_request_has_no_attempt():
    rows = f"task,accepted,model,uncached_input,output\na,yes,{MODEL},1000,100\nb,yes,,,\n"
    records = [{"task": "a", "accepted": True, "model": MODEL, **attempt(1000, output=100)}]
    for path in (save("a.csv", rows), lines([*records, {"task": "b", "accepted": True}])):
        report = tasks.report(path)
        assert (report.accepted, report.work_requests, report.complete) == (2, 1, True)


def test_empty_cost_without_a_model_column_is_unknown():
    assert not tasks.report(save("a.csv", "task,accepted,cost\na,yes,1\nb,yes,\n")).complete


TOKENS = "task,accepted,model,time,uncached_input,output"
OPUS = "a,yes,claude-opus-4-6,2026-04-10,100000,1000"  # $0.525 at the standard rates


def report_of(tmp_path, text, name="runs.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tasks.report(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "task,accepted,cost,currency\na,yes,1,USD\nb,yes,1250,XOF\n"),
        ("a.csv", "task,accepted,amount_value,amount_currency\na,yes,1250,jpy\n"),
        ("a.csv", "task,accepted,cost,Währung\na,yes,12,€\n"),
        ("a.jsonl", '{"task":"a","accepted":true,"cost":1250,"paid_in":"Yen"}\n'),
        ("a.json", '{"currency":"EUR","tasks":[{"id":"a","attempts":[{"cost":1}]}]}'),
    ],
)
def test_cost_in_another_currency_is_refused(tmp_path, name, text):
    with pytest.raises(InputError, match="costs are in US dollars"):
        report_of(tmp_path, text, name)


@pytest.mark.parametrize("dollars", ["usd", "US$", "$", "US Dollar", ""])
def test_cost_in_dollars_may_say_so(tmp_path, dollars):
    assert report_of(tmp_path, f"task,accepted,cost,currency\na,yes,2,{dollars}\n").work_cost == 2


@pytest.mark.parametrize(
    ("column", "value", "cost"),
    [
        ("speed", "fast", "3.15"),
        ("speed", "standard", "0.525"),
        ("inference_geo", "us", "0.5775"),
        ("inference_geo", "global", "0.525"),
        ("is_batch", "true", "0.2625"),
        ("provider", "anthropic", "0.525"),
    ],
)
def test_providers_own_columns_decide_the_price(tmp_path, column, value, cost):
    assert report_of(tmp_path, f"{TOKENS},{column}\n{OPUS},{value}\n").work_cost == D(cost)


@pytest.mark.parametrize(
    ("column", "value", "remedy"),
    [
        ("lane", "flex", "tier"),
        ("turns", "40", "requests"),
        ("cache_hit_tokens", "900", "cache_read"),
    ],
)
def test_unknown_column_that_could_change_the_price_is_refused(tmp_path, column, value, remedy):
    with pytest.raises(InputError, match=f"row 2: '{column}' is .*call it `{remedy}`"):
        report_of(tmp_path, f"{TOKENS},{column}\n{OPUS},{value}\n")


def test_every_ignored_column_is_named_in_one_warning(tmp_path):
    [warning] = report_of(tmp_path, f"{TOKENS},Kosten,owner\n{OPUS},0.4,ann\n").warnings
    assert "'Kosten', 'owner' are not a ledger's fields" in warning


@pytest.mark.parametrize("label", ["", "Razem", "Yhteensä"])
def test_last_row_that_adds_up_the_others_is_no_task(tmp_path, label):
    rows = "task,accepted,cost\na,yes,1\nb,yes,2\nc,yes,4\n"
    report = report_of(tmp_path, f"{rows}{label},,7\n\n")
    assert (report.work_cost, report.pending) == (7, 0)
    assert report_of(tmp_path, f"{rows}d,,6\n").pending == 1


def test_row_of_no_requests_costs_nothing(tmp_path):
    report = report_of(tmp_path, f"{TOKENS},requests\n{OPUS},1\nb,yes,,,0,0,0\n")
    assert (report.work_cost, report.complete) == (D("0.525"), True)
