import subprocess
import sys
from pathlib import Path

import pytest

import carrycost
from carrycost.history import batches, cache
from carrycost.history.store import results
from tests.support.claude_log import ClaudeLog, table
from tests.support.stored import files_under, grow, session, store_file, usual


@pytest.fixture(autouse=True)
def _a_batch_for_each_log(monkeypatch):
    monkeypatch.setattr(batches, "_BATCH_BYTES", 1)


def reckoned_anew(reckoned, **options):
    """Check a run against a fresh read, and return the sessions that it had to reckon."""
    fresh = carrycost.profile(no_store=True, **options)
    reckoned.clear()
    assert carrycost.profile(**options) == fresh
    return sorted(reckoned)


def test_only_the_log_that_grew_is_reckoned_again(reckoned):
    growing = session("s1")
    growing.save(usual()), session("s2").save(usual())
    assert (reckoned_anew(reckoned), reckoned_anew(reckoned)) == (["s1", "s2"], [])
    grow(growing).save(usual())
    assert reckoned_anew(reckoned) == ["s1"]


def test_an_unchanged_log_is_reckoned_again_when_another_takes_its_requests(reckoned):
    first = session("s1")
    grow(first.resumed("s2")).save(usual()), session("s3").save(usual())
    reckoned_anew(reckoned)
    first.save(usual())
    assert reckoned_anew(reckoned) == ["s1", "s2"]


def test_an_unchanged_log_is_reckoned_again_when_a_copy_has_more_usage(reckoned):
    first = ClaudeLog().user().ask(id="m", write=100, output=1)
    first.save(usual())
    copy = first.resumed("s2").user()
    for output in (50, 60):
        copy.records[1]["message"]["usage"]["output_tokens"] = output
        copy.save(usual())
        assert reckoned_anew(reckoned) == ["s1"]
        assert carrycost.profile().totals.output == output


def test_each_view_filter_and_price_has_results_of_its_own(reckoned):
    grow(session().wait(days=2)).save(usual())
    for rate in (1, 2):
        Path("rates.toml").write_text(f"[models.claude-sonnet-4-6]\noutput = {rate}\n")
        assert reckoned_anew(reckoned, prices="rates.toml") == ["s1"]
    views = [{}, {"by": "model"}, {"since": "2026-12-02"}, {"until": "2026-12-02"}]
    assert [reckoned_anew(reckoned, **view) for view in views * 2] == [["s1"]] * 4 + [[]] * 4


@pytest.mark.parametrize("stamp", ["code_stamp", "catalog_stamp", "local_zone"])
def test_new_code_prices_or_time_zone_discard_the_results(reckoned, monkeypatch, stamp):
    session().save(usual())
    reckoned_anew(reckoned)
    monkeypatch.setattr(results, stamp, lambda *_: "another")
    assert reckoned_anew(reckoned) == ["s1"]


def test_another_bulk_threshold_has_the_logs_read_again(monkeypatch):
    ClaudeLog().user().tool("Bash", {}, table(), write=10).ask(write=2000).save(usual())
    assert carrycost.profile(bulk=True).sources
    monkeypatch.setenv("CARRYCOST_LOGS_BULK_MIN_CHARS", "100000")
    assert not carrycost.profile(bulk=True).sources


def test_the_code_stamp_follows_the_source(tmp_path, monkeypatch):
    module = tmp_path / "room" / "inner" / "module.py"
    module.parent.mkdir(parents=True)
    monkeypatch.setattr(cache, "_PACKAGE", str(tmp_path))
    seen = []
    for text in ("a = 1", "a = 22", "a = 1"):
        module.write_text(text)
        cache._source_stamp.cache_clear()
        cache.code_stamp.cache_clear()
        seen.append(cache.code_stamp())
        cache.remember_code_stamp()
    cache.code_stamp.cache_clear()
    assert seen[0] == seen[2] != seen[1]
    before = cache.catalog_stamp()
    module.write_text("a = 10")
    cache._source_stamp.cache_clear()
    assert cache.catalog_stamp() != before


def test_the_catalog_stamp_follows_the_installed_package(tmp_path, monkeypatch):
    package = tmp_path / "genai_prices"
    package.mkdir()
    (package / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    before = cache.catalog_stamp()
    (package / "data.py").write_text("new prices")
    assert cache.catalog_stamp() != before


def test_a_repeat_run_does_not_load_the_catalog():
    session().save(usual())
    cost = carrycost.profile().totals.cost
    script = (
        "import carrycost as c, sys; print(c.usage().totals.cost, 'genai_prices' in sys.modules)"
    )
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert shown.split() == [str(cost), "False"]


def test_cached_rates_go_with_the_catalog_that_gave_them(monkeypatch):
    session().save(usual())
    cache.remember("rates", cache.catalog_stamp(), b'{"claude-sonnet-4-6": null}')
    assert carrycost.profile(by="model").totals.cost is None
    monkeypatch.setattr(results, "catalog_stamp", lambda: "upgraded")
    assert str(carrycost.profile().totals.cost) == "0.0084"


@pytest.mark.parametrize("harm", [lambda data: data[:-9], lambda data: data[:-9] + b"123456789"])
def test_a_damaged_cache_is_only_a_miss(harm):
    session().save(usual())
    before = carrycost.profile()
    for path, data in files_under(store_file().parent / "cache").items():
        path.write_bytes(harm(data))
    assert carrycost.profile() == before


def test_the_cache_does_not_grow_without_end():
    for number in range(300):
        cache.remember("results", str(number), b"x")
    assert len(files_under(store_file().parent)) == 100


def test_large_results_push_older_ones_out(monkeypatch):
    monkeypatch.setattr(cache, "_KEPT_BYTES", 2500)
    for number in range(10):
        cache.remember("results", str(number), b"x" * 1000)
    assert len(files_under(store_file().parent)) == 2


def test_a_batch_that_changed_is_from_then_on_reckoned_in_pieces(reckoned, monkeypatch):
    monkeypatch.setattr(batches, "_BATCH_BYTES", 10**6)
    monkeypatch.setattr(batches, "_PIECES", 10**6)
    growing = session("s1")
    growing.save(usual()), session("s2").save(usual())
    reckoned_anew(reckoned)
    seen = [(grow(growing).save(usual()), reckoned_anew(reckoned))[1] for _ in range(2)]
    assert seen == [["s1", "s2"], ["s1"]]


def test_a_log_among_the_merged_results_can_still_grow(reckoned):
    logs = [grow(session(f"s{day}").wait(days=day)) for day in range(20)]
    for log in logs:
        log.save(usual())
    reckoned_anew(reckoned)
    for day in (0, 19, 0, 7):
        grow(logs[day]).save(usual())
        assert reckoned_anew(reckoned) == [f"s{day}"]


def test_the_time_zones_stamp_outlasts_a_week(monkeypatch):
    stamps = []
    for now in (1_800_000_000, 1_801_000_000):
        monkeypatch.setattr(results.time, "time", lambda now=now: now)
        stamps.append(results.local_zone())
    assert stamps[0] == stamps[1]
