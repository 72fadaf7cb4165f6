"""Reconcile a provider's bill with agents' logs, or with ledgers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any, Unpack

from msgspec import structs

from carrycost.bills.billed import ALL_MODELS, Cell
from carrycost.bills.compare import compare
from carrycost.bills.difference import Gap
from carrycost.bills.effective_rates import prices_text
from carrycost.bills.lines import Statement, read_bills
from carrycost.bills.logged import Logged, Served, logged_in, plain_rates, served
from carrycost.bills.result import Reconciliation, UnsettledAttempt
from carrycost.content.dates import EPOCH
from carrycost.content.since_until import parse_range, time_zone
from carrycost.display.figures import some
from carrycost.errors import InputError, require_keywords
from carrycost.files.atomic import write_file
from carrycost.history.gaps import require_readable
from carrycost.history.history import LogOptions, PathName, Paths, open_even_if_empty, path_names
from carrycost.model.money import dollars
from carrycost.pricing.book import PriceBook
from carrycost.pricing.names import base_model
from carrycost.pricing.rates import DAY_MS
from carrycost.settings.sections import log_settings
from carrycost.tasks.from_ledger import PricedAttempt
from carrycost.tasks.sources import from_ledgers, ledgers_among
from carrycost.tasks.tally import NO_USAGE, AttemptToCheck, milliseconds


def reconcile(
    bill: PathName | Sequence[PathName],
    paths: Paths = None,
    *,
    write_prices: PathName | None = None,
    **options: Unpack[LogOptions],
) -> Reconciliation:
    """Compare a provider's bill with logs or ledgers, by UTC day and model.

    `bill` is a CSV or a saved API reply, or several, or a folder of them. `since` and `until` are
    UTC days, by default the bill's first and last. `write_prices` is a new file for the rates
    that the bill charged.
    """
    require_keywords(set(options), LogOptions.__optional_keys__)
    output = None if write_prices is None else Path(write_prices).expanduser()
    if output and output.is_file():
        raise InputError(f"{output} exists; give --write-prices the name of a new file")
    statement = _in_period(read_bills(path_names(bill)), options)
    undated: Any = {name: one for name, one in options.items() if name not in ("since", "until")}
    found: dict[Served, Logged] = defaultdict(Logged)
    to_check, zone = list[AttemptToCheck](), time_zone(options.get("timezone"))
    if ledgers := ledgers_among(path_names(paths), undated):
        opened = from_ledgers(
            ledgers, undated, lambda attempt: _add(found, attempt, statement.days)
        )
        to_check, zone, warnings = opened.found.to_check, opened.zone, opened.found.warnings
        prices = PriceBook.load(options.get("prices") or log_settings().prices_file)
    else:
        with open_even_if_empty(paths, **undated) as history:
            require_readable(history.found, history.entries)
            for part in history.map(logged_in, cache=True):
                for place, logged in part.items():
                    found[place].merge(logged)
            prices, warnings = history.prices, history.warnings()
            if not (history.entries or history.found.exports):
                warnings.append("no logs were found, so nothing of the bill is accounted for")
    result, gaps = compare(statement, found, prices)
    result.warnings[:0] = warnings
    if output:
        text, without_rates = prices_text(gaps, prices, statement.days[-1])
        if "[models." not in text:
            raise InputError(
                "--write-prices: this bill shows no rates; that takes costs and token counts, "
                "so add the provider's other file with --bill, or logs of the same requests"
            )
        write_file(output, text.encode())
        if without_rates:
            result.warnings.append(f"the bill does not show the rates of {some(without_rates)}")
    unsettled = [one for one in to_check if one.reason == NO_USAGE]
    result = structs.replace(result, prices_file=output)
    return _with_attempts(result, unsettled, gaps, statement.days, zone) if unsettled else result


def _in_period(statement: Statement, options: LogOptions) -> Statement:
    since, until = parse_range(options.get("since"), options.get("until"), UTC)
    first = since.milliseconds(UTC)[0] // DAY_MS if since else statement.days[0]
    last = (until.milliseconds(UTC)[1] - 1) // DAY_MS if until else statement.days[-1]
    if first > statement.days[-1] or last < statement.days[0]:
        raise InputError("--since and --until leave none of the bill's days")
    return statement._replace(days=range(first, last + 1))


def _add(found: dict[Served, Logged], one: PricedAttempt, days: range) -> None:
    attempt, usage = one.attempt, one.usage
    logged = found[served(_time(attempt.time, one.time, days), one.model, attempt.host)]
    is_one = usage and attempt.requests == 1
    plain = (
        plain_rates(one.book, one.model, one.time, usage, one.terms) if usage and is_one else None
    )
    logged.add(usage, one.cost, one.rates, plain)
    logged.requests += (attempt.requests or 0) if usage else 0
    logged.unfinished += bool(usage) and (attempt.partial or attempt.output is None)


def _time(written: datetime | None, time: int, days: range) -> int:
    """A local date alone lies on two UTC days, so it only tells whether it is in the period."""
    if written and not written.tzinfo and written.time() == datetime.min.time() and time % DAY_MS:
        day = (written - EPOCH).days
        return 0 if day in days else day * DAY_MS
    return time


def _with_attempts(
    result: Reconciliation,
    attempts: list[AttemptToCheck],
    gaps: Mapping[Cell, Gap],
    days: range,
    zone: tzinfo | None,
) -> Reconciliation:
    """An attempt can have cost no more than what no log accounts for, on its day and its model."""
    # Where the bill does not show its rate, a discount may hide the attempt in any of its amount.
    unexplained = {
        at: (gap.paid if gap.unsplit else gap.unlogged).total() for at, gap in gaps.items()
    }
    unexplained = {cell: units for cell, units in unexplained.items() if units}
    listed, touched = [], set[Cell]()
    for one in attempts:
        day = _time(one.time, milliseconds(one.time, zone), days) // DAY_MS
        cells = [
            cell
            for cell in unexplained
            if (not day or cell.day in (day, None))
            and (not one.model or cell.model in (base_model(one.model), ALL_MODELS))
        ]
        touched.update(cells)
        at_most = dollars(sum(map(unexplained.__getitem__, cells)))
        known = {name: value for name, value in structs.asdict(one).items() if name != "reason"}
        listed.append(
            UnsettledAttempt(**known, at_most=at_most if not day or day in days else None)
        )
    together = dollars(sum(map(unexplained.__getitem__, touched)))
    return structs.replace(result, attempts=listed, attempts_at_most=together)
