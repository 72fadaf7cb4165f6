"""Write ledgers whose cost is easy to check by hand: a token of plain input costs $0.000003."""

import json
from pathlib import Path

PRICES = {"uncached_input": "3", "cache_write": "3.75", "cache_read": "0.30", "output": "15"}
MODEL = "claude-sonnet-4-6"  # whose published rates are PRICES
HEADER = "task,kind,accepted,model,uncached_input,cache_write,cache_read,output"


def attempt(uncached=0, write=0, read=0, output=0, **more):
    counts = {"uncached_input": uncached, "cache_write": write, "cache_read": read}
    return {**counts, "output": output, **more}


def task(id, accepted, *attempts, **more):
    return {"id": id, "accepted": accepted, "attempts": list(attempts), **more}


def document(tasks, name="ledger.json", prices=PRICES, **more):
    priced = {"prices_usd_per_million": prices} if prices else {}
    return save(name, json.dumps({**priced, "tasks": tasks, **more}))


def lines(records, name="ledger.jsonl"):
    return save(name, "".join(json.dumps(record) + "\n" for record in records))


def save(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def worked_example():
    """Work $0.288 in three requests, one task of two accepted, and a probe of $0.000039."""
    first = attempt(10_000, 40_000, 0, 1000), attempt(5000, 0, 45_000, 500)
    return [
        task("code-review-a", True, *first, kind="work"),
        task("code-review-b", False, attempt(10_000, 0, 40_000, 1000), kind="work"),
        task("healthcheck-a", False, attempt(8, output=1), kind="healthcheck"),
    ]
