import json
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

import carrycost
from carrycost.display.warnings import folded
from carrycost.history.entry import Owned
from carrycost.history.export import export
from carrycost.history.exports import checksum, schema, writing
from carrycost.history.exports.engine import engine
from carrycost.history.exports.reading import open_exports
from carrycost.history.exports.records import ExportBatch
from carrycost.history.redaction import Pseudonyms
from carrycost.model.session import Item, Kind, Request, Role, Session
from carrycost.model.usage import Pass, Terms, Usage
from carrycost.pricing.book import PriceBook
from tests.support.claude_log import ClaudeLog, table
from tests.support.pages import FORMATS
from tests.support.reckoning import buckets
from tests.support.stored import files_under, grow, session, usual

duckdb = pytest.importorskip("duckdb")
REPOSITORY = Path(__file__).parents[2]


def exported(person, *logs, output="team", **options):
    for log in logs:
        log.save(person)
    return export(person, output=output, person=person, no_store=True, **options)


def by_person(*paths, **options):
    rows = carrycost.usage(paths or "team", by="person", **options).rows
    return {row.name: row.requests for row in rows}


def rewrite(path, select, version=schema.VERSION):
    """Write what a faulty or a later carrycost might, with a checksum that fits."""
    metadata = f"KV_METADATA {{carrycost_export: '{version}', {checksum.KEY}: '{checksum.BLANK}'}}"
    duckdb.sql(f"COPY ({select.format(repr(str(path)))}) TO 'new' (FORMAT parquet, {metadata})")
    path.write_bytes(checksum.sealed(Path("new").read_bytes()))


def test_every_field_of_the_model_comes_back():
    usage = Usage(1, 20, 3, 4, 5, 6, 2, 8, (("audio_input", 9), ("file_search", 1)))
    item = Item(
        Kind.TOOL_RESULT, 1, 2, 3, "Bash", "ls '表'\n\"", "csv", "a.py", 4, 2**32 - 1, "c", 1, True
    )
    key = "#00000000-0000-0000-0000-00000000000"
    first = Request(f"{key}1", 0, "m", None, -1, [], [], 1)
    second = Request(
        *(f"{key}2", 1_790_000_000_123, "m", usage, 0, [1], [2], 9, Role.SIDE, "main"),
        *(
            Terms("flex", True, True, "groq"),
            (0,),
            ((1, 5),),
            0,
            (Pass("advisor", "n", usage),),
            "tools",
        ),
        *(True, True, 1, "task", "label", True, True, True, "2.1.7", "Explore"),
    )
    whole = Session(
        "s", "pi", "/p", 5, [first, second], [item] * 4, "a#1", "bo", {"m": usage}, "x", True
    )
    whole.repository, whole.checksum = "shop", 7
    for struct in (
        item,
        second,
        whole,
        usage,
        second.terms,
    ):  # a new field needs a column, and a value here
        assert all(getattr(struct, f.name) != f.default for f in structs.fields(struct))
    with engine("test") as duck:
        writer = writing.ExportWriter(duck, str(Path.cwd()))
        writer.add(Owned(["/a", "/b"], whole, frozenset([0])))
        files = [written.path for written in writer.finish()]
    with open_exports(files, [], None, None, None) as exports:
        (back,) = (owned for batch in exports.batches() for owned in batch.sessions())
    whole.checksum = 0  # it is of this machine's database, and stays here
    assert back == (["export:bo:/a", "export:bo:/b"], whole, {0})


def test_real_logs_of_every_agent_give_the_same_profile_from_their_export(real_data):
    direct = carrycost.profile(real_data / "logs", no_store=True)
    assert export(real_data / "logs", output="team", no_store=True).totals == direct.totals
    read_back = carrycost.profile("team")
    assert (read_back.totals, read_back.sources) == (direct.totals, direct.sources)


@pytest.mark.parametrize("command", ["profile", "usage", "usage --misses", "doctor", "advise"])
def test_commands_read_a_folder_of_exports(cli, command):
    exported("alice", session())
    result = cli(*command.split(), "team", "--json")
    assert (result.exit_code, json.loads(result.stdout)["schema"]) == (0, 1)


def test_a_request_counts_once_however_many_exports_hold_it():
    shared = session("shared", 3)
    exported("alice", shared, session("a", 1))
    exported("bob", grow(shared.resumed("b")), redact=True)
    shutil.copytree("team", "team/backup")
    assert by_person() == {"alice": 4, "bob": 1}
    assert buckets(carrycost.profile("team", by="person").totals) == (5, 0, 5000, 6000, 100)


def test_logs_and_exports_deduplicate_together_and_logs_keep_their_evidence(cli):
    log = session()
    exported("alice", log)
    assert "exports hold no text" in " ".join(cli("explain", "make test", "team").stdout.split())
    grow(log).save("logs")
    assert by_person("team", "logs") == {"(no person)": 3}
    assert "ok ok ok" in cli("explain", "make test", "team", "logs").stdout


REQUEST = st.tuples(st.integers(0, 7), st.integers(1, 3))
SESSION = st.tuples(st.integers(1, 3), st.lists(REQUEST, min_size=1, unique_by=lambda r: r[0]))


@settings(max_examples=5)
@given(st.lists(SESSION, min_size=3, max_size=5))
def test_duckdb_picks_the_same_owners_and_usage_as_a_run_on_the_logs(sessions):
    for folder in ("logs", "team"):
        shutil.rmtree(folder, ignore_errors=True)
    for number, (day, requests) in enumerate(sessions):
        log = ClaudeLog(f"s{number}", f"2026-12-0{day}T10:00:00Z")
        for key, output in requests:
            log.user().ask(id=f"m{key}", write=100 + key, output=output * 10)
        export(log.save("logs"), output="team", person=f"p{9 - number}", no_store=True)
    assert carrycost.usage("team", by="session") == carrycost.usage("logs", by="session")


def test_a_secondhand_copy_gives_way_to_the_original_in_a_later_session():
    with engine("test") as duck:
        writer = writing.ExportWriter(duck, str(Path.cwd()))
        for began, person in enumerate(("copier", "author"), 1):
            request = Request("k", 5, "m", Usage(output=10 - began), -1, [], [], 1)
            request.secondhand = person == "copier"
            one = Session("s", "pi", "/p", began, [request], [], person=person)
            writer.add(Owned(["/log"], one, frozenset()))
        writer.finish()
    (row,) = carrycost.usage(".", by="person").rows
    assert (row.name, row.requests, row.output) == ("author", 1, 9)


def test_periods_that_are_exported_apart_add_up_to_the_whole():
    log = grow(grow(session(requests=1).wait(days=1)).wait(days=1))
    late = exported("alice", log, since="2026-12-02", until="2026-12-02", timezone="UTC")
    assert buckets(late.totals) == buckets(carrycost.usage("team").totals) == (1, 0, 1000, 1000, 20)
    assert duckdb.sql("SELECT billed FROM 'team/*.parquet'").fetchall() == [(False,), (True,)]
    exported("alice", until="2026-12-01", timezone="UTC")
    exported("alice", since="2026-12-03", timezone="UTC")
    costs = [[s.cost for s in carrycost.profile(path).sources] for path in ("team", "alice")]
    assert costs[0] == costs[1]


def test_filters_apply_to_exports():
    exported("alice", session("a", 1), session("b", 2, "2026-12-05T10:00:00Z", cwd="/other"))
    views = {"since": "2026-12-03", "until": "2026-12-03", "project": "shop", "session": "b"}
    assert [by_person(**{name: value})["alice"] for name, value in views.items()] == [2, 1, 1, 2]
    assert by_person(agent="codex") == {}


def test_a_second_export_adds_only_the_months_that_changed():
    december = session("dec")
    assert exported("alice", session("nov", 2, "2026-11-01T10:00:00Z"), december).new_files == 2
    before = files_under("team")
    again = exported("alice", grow(december))
    assert (len(again.files), again.new_files, by_person()) == (2, 1, {"alice": 5})
    assert before.items() < files_under("team").items()


def test_exports_can_be_exported_again_and_keep_their_people(monkeypatch):
    monkeypatch.setattr(writing, "_FILE_ROWS", 3)
    exported("alice", *(session(f"a{n}") for n in range(4))), exported("bob", session("b"))
    assert len(export("team", output="merged").files) == 3
    assert by_person("merged") == by_person("merged", "team") == {"alice": 8, "bob": 2}


def test_deleted_logs_are_exported_from_the_store():
    path = session().save(usual())
    carrycost.profile()
    path.unlink()
    assert export(output="team").totals.requests == 2


def secret_log():
    log = ClaudeLog("zebra-id", cwd="/zebra", gitBranch="zebra-fix").user("zebra")
    log.tool("Read", {"file_path": "/zebra/zebra.py"}, "zebra", write=100)
    log.tool("mcp__zebra__zebras", {"id": "zebra"}, table(), read=100, write=100)
    log.tool("zebra_tool", {}, "x", read=200, write=2000)
    return log.ask(read=2200, write=50, model="arn:aws:bedrock:us:zebra:x/claude-sonnet-4-6")


def test_redaction_hides_every_name_and_changes_no_figure():
    exported("alice", secret_log(), redact=True), exported("alice", output="plain")
    text = "SELECT string_agg(to_json(row), ' ') FROM '{}/*.parquet' AS row"
    assert "zebra" in duckdb.sql(text.format("plain")).fetchall()[0][0]
    assert "zebra" not in duckdb.sql(text.format("team")).fetchall()[0][0]
    hidden, plain = carrycost.profile("team"), carrycost.profile("plain")
    assert [s.cost for s in hidden.sources] == [s.cost for s in plain.sources]
    assert "Read" in {source.tool for source in hidden.sources}
    assert len(carrycost.profile("team", by="server").sources) == 2


def test_pseudonyms_last_on_one_machine_and_agree_under_a_shared_secret(monkeypatch):
    def project(home):
        monkeypatch.setenv("CARRYCOST_HOME", home)
        shutil.rmtree("team", ignore_errors=True)
        export(session().save("logs"), output="team", person="p", redact=True)
        return carrycost.usage("team", by="project").rows[0].name

    assert project("one") == project("one") != project("two")
    monkeypatch.setenv("CARRYCOST_REDACT_SECRET", "ours")
    assert project("one") == project("two")


def test_names_stay_names_in_paths_and_queries():
    folder = "it's [a] *=1" if sys.platform != "win32" else "it's [a]=1"
    path = session().save("logs")
    (file,) = export(path, output=folder, person="../o'neil; DROP").files
    export(session("other").save("other"), output="it's a x=1", person="decoy")
    assert (file.parent.name, by_person(folder)) == (folder, {"../o'neil; DROP": 2})


@pytest.mark.parametrize(
    ("select", "version", "message"),
    [
        ("FROM {}", 4, "export version 4 is newer than 3; upgrade carrycost"),
        ("SELECT * EXCLUDE (inputs) FROM {}", 3, "cannot be read"),
        ("SELECT * REPLACE (-5 AS output) FROM {}", 3, "a count is negative"),
        ("SELECT * REPLACE ([99] AS inputs) FROM {}", 3, "an item or a file that is not there"),
        ("SELECT * REPLACE (1 AS parent) FROM {}", 3, "follows a later one"),
        ("SELECT * REPLACE ('boss' AS role) FROM {}", 3, "this export is damaged"),
        (
            "SELECT * REPLACE (cache_write + 1 AS cache_write_1h) FROM {}",
            3,
            "contradict each other",
        ),
        ("FROM {} WHERE position <> 1", 3, "missing or out of order"),
        ("FROM {} WHERE position <> 0", 3, "out of order"),
    ],
)
def test_a_bad_export_is_refused_by_name(cli, select, version, message):
    exported("alice", session("a"))
    (path,) = exported("bob", session("b", 3)).files
    rewrite(path, select, version)
    result = cli("profile", "team")
    assert (result.exit_code, result.stdout) == (2, "")
    assert path.name in result.stderr
    assert message in result.stderr


@pytest.mark.parametrize("person", ["adam", "zoe"])
def test_a_later_carrycost_may_add_columns(person):
    exported("bob", session("b"))
    rewrite(exported(person, session("a")).files[0], "SELECT 1 AS novel, * FROM {}")
    assert by_person() == {person: 2, "bob": 2}


def test_a_half_copied_export_is_named_and_the_rest_is_read(cli):
    exported("alice", session("a"))
    (path,) = exported("bob", session("b")).files
    path.write_bytes(path.read_bytes()[:-100])
    (warning,) = carrycost.usage("team").warnings
    assert f"{path.name}: not a whole Parquet file" in warning


def test_without_duckdb_only_exports_need_the_extra(cli, monkeypatch):
    exported("alice", session())
    duckdb.sql("COPY (SELECT 1) TO 'alice/data.parquet'")
    monkeypatch.setitem(sys.modules, "duckdb", None)
    assert cli("profile", "alice").exit_code == 0
    for words in (["profile", "team"], ["export", "alice", "-o", "out"]):
        assert 'pip install ".[teams]"' in cli(*words).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "out", "--redact"], "give --person a label"),
        (["-o", "out", "--person", " "], "is no label"),
        (["-o", "logs/s1.jsonl"], "-o takes a folder"),
    ],
)
def test_bad_flags_write_nothing(cli, flags, message):
    session().save("logs")
    result = cli("export", "logs", *flags)
    assert (result.exit_code, Path("out").exists()) == (2, False)
    assert message in result.stderr


@pytest.mark.parametrize(
    ("name", "count", "cost"),
    [
        ("export-v1.parquet", 2, "0.0084"),
        ("export-v1-arguments.parquet", 6, "0.02625"),
        ("export-v2.parquet", 6, "0.02625"),
        ("export-v3.parquet", 6, "0.02625"),
    ],
)
def test_every_format_keeps_opening(name, count, cost):
    sample = FORMATS / name
    assert (by_person(sample), str(carrycost.profile(sample).totals.cost)) == ({"ci": count}, cost)


@pytest.mark.parametrize("job", ["profile", "usage", "advise", "doctor"])
def test_an_export_without_a_checksum_is_named(job):
    old, new = (getattr(carrycost, job)(FORMATS / f"export-v{n}.parquet").warnings for n in (1, 2))
    assert any("export-v1.parquet cannot be checked" in warning for warning in old)
    assert not any("checksum" in warning for warning in new)


def test_versions_are_read_together_and_count_each_request_once():
    exported("bob", session("b", 1))
    for name in ("v1", "v1-arguments", "v2", "v3"):
        shutil.copy(FORMATS / f"export-{name}.parquet", "team")
    assert by_person() == {"ci": 8, "bob": 1}


def test_arguments_in_the_first_format_reach_no_report_and_no_new_export(cli):
    sample = FORMATS / "export-v1-arguments.parquet"
    (new,) = export(sample, output="again").files
    rows = [str(duckdb.sql(f"FROM '{path}'").fetchall()) for path in (sample, new)]
    assert ["hunter" in text for text in rows] == [True, False]
    for by in ("source", "file"):
        assert "hunter" not in cli("profile", str(sample), "--by", by, "--json").stdout


def test_no_flipped_bit_passes_the_checksum():
    (path,) = exported("alice", session()).files
    data = path.read_bytes()
    assert checksum.is_intact(path)
    with path.open("r+b", buffering=0) as file:
        for at, byte in enumerate(data):
            file.seek(at), file.write(bytes([byte ^ 1 << at % 8]))
            assert not checksum.is_intact(path)
            file.seek(at), file.write(bytes([byte]))


@pytest.mark.parametrize("near", [b"PAR1", b"carrycost_checksum", b"carrycost_export"])
def test_a_damaged_export_is_refused_until_it_is_exported_again(cli, near):
    exported("bob", session("b"))
    (path,) = exported("alice", session()).files
    data = bytearray(path.read_bytes())
    data[data.index(near) + 12] ^= 1
    path.write_bytes(data)
    result = cli("profile", "team")
    assert (result.exit_code, f"{path.name}: this export is damaged" in result.stderr) == (2, True)
    assert (exported("alice").new_files, by_person()) == (1, {"alice": 2, "bob": 2})


@pytest.mark.parametrize(
    "model",
    [
        "ft:gpt-4o-2024-08-06:zebra:zebra-bot:9abc",
        "openai/ft:gpt-4o-mini:Zebra::9abc",
        "curie:ft-zebra-2023-01-01",
        "gpt-4o-mini.ft-0ab3-zebra",
        "accounts/zebra/models/llama-tuned",
        "accounts/fireworks/models/deepseek-v3p1",
        "fireworks_ai/accounts/zebra/models/kimi-k2-instruct",
        "projects/zebra/locations/us/publishers/anthropic/models/claude-sonnet-4-6",
        "arn:aws:bedrock:us-east-1:zebra:inference-profile/us.anthropic.claude-sonnet-4-6",
        "zebra/claude-sonnet-4-6",
        "groq/zebra/claude-sonnet-4-6",
        "openrouter/moonshotai/kimi-k2",
    ],
)
def test_redaction_hides_a_models_owner_and_keeps_its_price(model):
    hidden = exported("alice", ClaudeLog().user().ask(model=model, uncached=900), redact=True)
    assert "zebra" not in str(duckdb.sql("FROM 'team/*.parquet'").fetchall()).lower()
    assert carrycost.usage("team").totals == hidden.totals
    page = carrycost.report("alice", output="page.html", redact=True).path
    assert "zebra" not in page.read_text("utf-8").lower()


@pytest.mark.parametrize("host", ["zebra-gateway", "openai-zebra", "groq-zebra", "openrouter"])
@pytest.mark.parametrize("model", ["claude-sonnet-4-6", "groq/llama-3.3-70b-versatile"])
def test_redaction_hides_a_host_that_the_user_named_and_keeps_its_price(host, model):
    request = Request("k", 5, model, Usage(900), -1, [], [], 1, terms=Terms(host=host))
    (hidden,) = Pseudonyms(b"x").session(Session("s", "pi", "/p", 1, [request], [])).requests
    rates = [PriceBook().rates(one.model, 0, one.usage, one.terms) for one in (request, hidden)]
    assert len({one and (one.cost(request.usage), bool(one.lacks)) for one in rates}) == 1
    assert "zebra" not in repr(hidden)


def test_the_docs_name_every_column_and_their_queries_run():
    page = (REPOSITORY / "docs" / "teams.md").read_text("utf-8")
    assert [name for name in (*schema.COLUMNS, *schema.ITEM) if f"`{name}`" not in page] == []
    shared = session("shared")
    exported("alice", shared), exported("bob", grow(shared.resumed("b")))
    view, *queries = [block.split("```")[0] for block in page.split("```sql\n")[1:]]
    with duckdb.connect() as db:
        db.execute(view)
        people, *others = [db.execute(query).fetchall() for query in queries]
    assert people == [("alice", 2, 3000, 40), ("bob", 1, 3000, 20)]
    assert len(others) >= 2
    assert all(others)


def test_what_several_agents_leave_unlogged_is_one_warning_until_doctor_is_asked():
    with engine("test") as duck:
        writer = writing.ExportWriter(duck, str(Path.cwd()))
        for name in "ab":
            request = Request(name, 5, "claude-sonnet-4-6", Usage(1), -1, [], [], 1)
            one = Session(name, "pi", "/p", 1, [request], [], unlogged=f"{name} is left out")
            writer.add(Owned(["/log"], one, frozenset()))
        writer.finish()
    assert carrycost.usage(".", session="a").warnings == ["a is left out"]
    *reasons, summary = warnings = carrycost.usage(".").warnings
    assert reasons == ["a is left out", "b is left out"]
    assert folded(warnings) == [summary]
    assert summary == "the total leaves out some charges; `carrycost doctor` says why"
    assert carrycost.doctor(".").warnings == ["a is left out", "b is left out"]


def test_a_repeat_works_out_only_the_files_whose_bills_changed(monkeypatch):
    worked_out, sessions = [], ExportBatch.sessions

    def watched(batch):
        worked_out.append(Path(batch.path).name.partition("-")[0])
        return sessions(batch)

    def output_by_person():
        worked_out.clear()
        rows = carrycost.usage("team", by="person", workers=1).rows
        return {row.name: row.output for row in rows}

    monkeypatch.setattr(ExportBatch, "sessions", watched)
    exported("ann", ClaudeLog("a").user().ask(write=100, output=10))
    exported("bob", ClaudeLog("b").user().ask(write=100, output=20))
    assert (output_by_person(), worked_out) == ({"ann": 10, "bob": 20}, ["ann", "bob"])
    assert (output_by_person(), worked_out) == ({"ann": 10, "bob": 20}, [])
    # A larger copy of a request changes its owner's bill, though the owner's file is the same.
    exported("cat", ClaudeLog("b").user().ask(write=100, output=50))
    assert (output_by_person(), worked_out) == ({"ann": 10, "bob": 50}, ["bob"])
