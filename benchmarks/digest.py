"""`carrycost digest FILE` on made-up orders of six fields, saving included. The time for 100 KB is
the best of 15 turns, beside `python -c pass`. The chat export is 100 made-up messages in Japanese,
digested with `--max-tokens 774`. The facts are the known answers about nine public files.
"""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from random import Random

from benchmarks.measure import (
    BARE_PYTHON,
    CARRYCOST,
    REAL_DATA,
    Figure,
    Run,
    at_most,
    fastest,
    scratch_environment,
    timed,
)
from tests.support.bulk_facts import known_facts
from tests.support.bulk_samples import chat_export

MEGABYTE = 1_000_000


def _orders() -> Iterator[dict[str, object]]:
    chance = Random(0)
    for n in count():
        yield {
            "id": n,
            "created_at": f"2026-{n // 2419200 % 12 + 1:02}-{n // 86400 % 28 + 1:02}"
            f"T{n // 3600 % 24:02}:{n // 60 % 60:02}:{n % 60:02}Z",
            "customer": f"customer-{chance.randrange(500)}",
            "status": "failed" if n % 997 == 0 else "paid",
            "amount": chance.randrange(100_000) / 100,
            "note": f"parcel {chance.randrange(10**6)} goes to the north depot",
        }


def _csv_line(order: dict[str, object]) -> str:
    header = "" if order["id"] else ",".join(order) + "\n"
    return header + ",".join(map(str, order.values()))


_FORMS: dict[str, Callable[[dict[str, object]], str]] = {"CSV": _csv_line, "JSON Lines": json.dumps}


def _write(path: Path, form: str, size: int) -> Path:
    with path.open("w", encoding="utf-8") as file:
        for order in _orders():
            if (size := size - file.write(_FORMS[form](order) + "\n")) <= 0:
                break
    return path


def run(scratch: Path) -> list[Figure]:
    environment = scratch_environment(scratch)

    def digest(*arguments: str | Path) -> Run:
        return timed([CARRYCOST, "digest", *arguments], environment)

    figures = []
    for form in _FORMS:
        small = _write(scratch / "small", form, MEGABYTE // 10)
        bare, ours = fastest(
            partial(timed, BARE_PYTHON, environment), partial(digest, small), rounds=15
        )
        tenth = digest(_write(scratch / "tenth", form, 10 * MEGABYTE))
        whole = digest(_write(scratch / "whole", form, 100 * MEGABYTE))
        assert all(b": 10 shown" in one.stdout for one in (ours, tenth, whole))
        figures += [
            at_most(f"100 KB of {form} against a bare start", ours.seconds / bare.seconds, 12),
            Figure(f"100 MB of {form}, CPU time", f"{whole.cpu_seconds:.1f} s"),
            at_most("That against 10 MB", whole.cpu_seconds / tenth.cpu_seconds, 12),
            at_most(f"Memory for 100 MB of {form}", whole.peak_mb, 500, " MB"),
        ]
    (chat := scratch / "chat.json").write_text(chat_export(), "utf-8")
    made = json.loads(digest(chat, "--max-tokens", "774", "--json").stdout)
    what = f"A chat export of {made['tokens_before']:,} tokens, {made['shown']} messages shown"
    figures.append(at_most(what, made["tokens_after"], 774, " tokens"))
    return figures + _facts()


def _facts() -> list[Figure]:
    if not (REAL_DATA / "bulk").is_dir():
        return []
    facts = list(known_facts(REAL_DATA / "bulk"))
    at_once = sum(fact.in_default for fact in facts)
    in_reach = sum(fact.in_default or fact.in_drill_down for fact in facts)
    total = len(facts)
    return [
        Figure(
            "Facts in the default digest", f"{at_once} of {total}", "80%", at_once >= 0.8 * total
        ),
        Figure("Facts within one drill-down", f"{in_reach} of {total}", "all", in_reach == total),
    ]
