"""`carrycost usage --by person --json` on the exports of 50 simulated people. Each has copies of
151 public Claude Code logs under new ids, with all their items, and also exports one file of the
next person's sessions. The expected total is that of the logs themselves times the copies. Memory
is the largest sum over all the command's processes, sampled ten times a second. Each size is run
once.
"""

import json
import threading
from decimal import Decimal
from pathlib import Path

import duckdb
import psutil

from benchmarks.history import build_history
from benchmarks.measure import CARRYCOST, Figure, Run, at_most, scratch_environment, timed
from carrycost.advice.profile import profile
from carrycost.history.export import export
from carrycost.history.exports import checksum, schema
from carrycost.history.totals import Totals

PEOPLE = 50
REQUESTS = 10_000_000
_FILES_EACH = 17
_METADATA = f"{{carrycost_export: '{schema.VERSION}', {checksum.KEY}: '{checksum.BLANK}'}}"
_COUNTS = ("requests", "uncached_input", "cache_write", "cache_read", "output")


def build_team(scratch: Path, people: int) -> tuple[Path, Totals, int]:
    """Return the folder, the totals of one copy of the logs, and the copies that a person has."""
    logs, seed, team = build_history(scratch / "logs", 1), scratch / "seed", scratch / "team"
    one = profile(logs, no_store=True).totals
    export(logs, output=seed, person="seed", no_store=True)
    per_file = -(-REQUESTS // (PEOPLE * _FILES_EACH * one.requests))
    db = duckdb.connect()
    db.execute(f"""
        CREATE TABLE seed AS
        SELECT * REPLACE (
            dense_rank() OVER (ORDER BY copy, filename, session_number)::INTEGER AS session_number)
        FROM read_parquet('{seed}/*.parquet', filename = true), range({per_file}) AS copies(copy)
        ORDER BY copy, filename, session_number, position
    """)
    for person in range(people):
        (folder := team / f"{person:02}").mkdir(parents=True)
        for file in range(person * _FILES_EACH, (person + 1) * _FILES_EACH + 1):
            path = folder / f"{file}.parquet"
            salt = f"'-{file % (PEOPLE * _FILES_EACH)}-' || copy"
            db.execute(f"""
                COPY (
                    SELECT * EXCLUDE (copy, filename) REPLACE (
                        'person {person:02}' AS person, session || {salt} AS session,
                        md5(request_id || {salt})::UUID AS request_id)
                    FROM seed
                ) TO '{path}' (KV_METADATA {_METADATA})
            """)
            path.write_bytes(checksum.sealed(path.read_bytes()))
    return team, one, per_file * _FILES_EACH


def with_peak_memory(command: list[str | Path], scratch: Path) -> tuple[Run, float]:
    done, peaks = threading.Event(), [0]

    def watch() -> None:
        while not done.wait(0.1):
            try:
                family = psutil.Process().children(recursive=True)
                peaks.append(sum(process.memory_info().rss for process in family))
            except psutil.NoSuchProcess:
                continue

    threading.Thread(target=watch, daemon=True).start()
    try:
        return timed(command, scratch_environment(scratch)), max(peaks) / 1e6
    finally:
        done.set()


def run(scratch: Path) -> list[Figure]:
    team, one, copies_each = build_team(scratch, PEOPLE)
    command = [CARRYCOST, "usage", "--by", "person", "--json", "--no-store"]
    tenth, _ = with_peak_memory([*command, *sorted(team.iterdir())[: PEOPLE // 10]], scratch)
    whole, peak_mb = with_peak_memory([*command, team], scratch)
    report, copies = json.loads(whole.stdout), copies_each * PEOPLE
    totals, in_tenth = report["totals"], json.loads(tenth.stdout)["totals"]["requests"]
    is_exact = all(totals[name] == copies * getattr(one, name) for name in _COUNTS)
    is_exact &= Decimal(totals["cost"]) == copies * one.cost
    growth = (whole.seconds / totals["requests"]) / (tenth.seconds / in_tenth)
    size = sum(file.stat().st_size for file in team.rglob("*.parquet"))
    return [
        Figure(
            f"{len(report['rows'])} people, {totals['requests']:,} requests, {size / 1e9:.1f} GB",
            f"{whole.seconds:.0f} s",
        ),
        Figure("Tokens and dollars", "exact" if is_exact else "wrong", "exact", is_exact),
        at_most("Memory, all processes together", peak_mb, 2000, " MB"),
        at_most("Time per request, against the exports of five people", growth, 1.2),
    ]
