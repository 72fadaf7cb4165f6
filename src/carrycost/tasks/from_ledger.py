"""Price a ledger's attempts and add them up by task."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from datetime import tzinfo
from typing import NamedTuple

from msgspec import UNSET

from carrycost.content.apportion import split
from carrycost.history.totals import no_rates
from carrycost.model.money import to_units
from carrycost.model.task import COST_PLACES, NO_TASK, Attempt, Task
from carrycost.model.usage import STANDARD, Terms, Usage
from carrycost.pricing.book import PriceBook
from carrycost.pricing.names import model_name
from carrycost.pricing.rates import USUAL_RATES, Period, Rates
from carrycost.tasks.ledger_files.file import ANY_MODEL, LedgerFile
from carrycost.tasks.tally import (
    NO_USAGE,
    UNFINISHED_USAGE,
    AttemptToCheck,
    Spend,
    Tallies,
    TaskSet,
    TaskTally,
    milliseconds,
)

MAX_TO_CHECK = 10_000

Tables = Mapping[str, list[Period]]


class PricedAttempt(NamedTuple):
    attempt: Attempt
    model: str
    time: int  # Unix milliseconds; 0 where the ledger has none
    terms: Terms
    book: PriceBook
    usage: Usage | None = None
    rates: Rates | None = None
    cost: int | None = None  # money units


Watch = Callable[[PricedAttempt], None]


class _Prices:
    """The price file's rates for a model, else the ledger's, on top of the published ones."""

    def __init__(self, from_file: PriceBook, from_ledger: Tables) -> None:
        self._file, self.ledger = from_file, from_ledger
        self.books: dict[str, PriceBook] = {}
        self.general: set[str] = set()  # the models that took the ledger's rates for any model

    def book(self, model: str) -> PriceBook:
        name = model_name(model)
        own = self._file.own.get(name) or self.ledger.get(name)
        if not own and (own := self.ledger.get(ANY_MODEL)):
            self.general.add(name)
        self._file.card(model)
        published = {model: self._file.published[model]}
        book = self.books[model] = PriceBook({name: own} if own else None, published)
        return book


class LedgerTally:
    """Adds up any number of ledgers. A task may be spread over several."""

    def __init__(self, prices: PriceBook, model: str | None, zone: tzinfo | None) -> None:
        self._prices = PriceBook(prices.own, prices.published | {ANY_MODEL: None})
        self._model, self._zone = model or ANY_MODEL, zone
        self.watch: Watch | None = None  # is shown each attempt
        self._tasks = Tallies()
        self._files: list[LedgerFile] = []
        self._to_check: list[AttemptToCheck] = []
        self._unpriced: Counter[tuple[str, str]] = Counter()  # by model and missing rates
        self._lacking: Counter[tuple[str, str]] = Counter()  # by model and what has no rate
        self._left_out: Counter[tuple[str, str]] = Counter()  # the same, where no cost is known
        self._background: dict[tuple[str, str], bool] = {}  # by task and response: has usage
        self._warnings: list[str] = []
        self._unassigned: list[TaskTally] = []

    @property
    def models(self) -> set[str]:
        """Those whose published prices are known by now."""
        return self._prices.published.keys() - {ANY_MODEL}

    def add(self, file: LedgerFile, records: Iterable[Task]) -> None:
        prices, record = _Prices(self._prices, file.prices), None
        # Rows without a task, and their labels, until a task's row has their id.
        unclaimed: dict[str, tuple[Attempt, str]] = {}
        for record in records:
            if file.prices is not prices.ledger:
                prices = _Prices(self._prices, file.prices)
            if record.id == NO_TASK:
                for one in record.attempts:
                    unclaimed[one.id or f"#{len(unclaimed)}"] = one, record.label or ""
                continue
            for attempt in record.attempts if unclaimed else ():
                unclaimed.pop(attempt.id, None)
            task = self._tasks.open(record.id, record.label)
            if record.kind:
                task.kind = record.kind
            if record.accepted is not UNSET:
                task.accepted = record.verdict_after(task.accepted)
            if record.case:
                task.case = record.case
            if record.attempts:
                self._add_attempts(task, record.attempts, prices, file)
        for attempt, label in unclaimed.values():
            self._unassigned.append(task := TaskTally(id=NO_TASK, label=label))
            self._add_attempts(task, [attempt], prices, file)
        if unclaimed:
            self._warnings.append(
                f"{file.path}: {len(unclaimed):,} of the calls are in no task, as in a thread "
                "pool or a stream left open, so the tasks' cost is a lower bound; send them with "
                "carrycost.bind(client, task=task), or with a label if they belong to no task"
            )
        self._files.append(file)
        self._warnings += file.warnings
        if record is None:
            self._warnings.append(f"{file.path}: it holds no tasks")
        if len(prices.general) > 1:
            self._warnings.append(
                f"{file.path}: its one table of prices was applied to several models "
                f"({', '.join(sorted(prices.general)[:5])}); give each a table under its name"
            )

    def result(self) -> TaskSet:
        unpriced = [no_price(*key, count) for key, count in sorted(self._unpriced.items())]
        unpriced += [*no_rates(self._left_out, left_out=True), *no_rates(self._lacking)]
        return TaskSet(
            self._tasks,
            [*self._warnings, *unpriced],
            [
                one
                for one in self._to_check
                if not self._background.get((one.task, one.response_id or ""))
            ],
            [expense for file in self._files for expense in file.other_costs],
            [expense for file in self._files for expense in file.deposits],
            {},
            self._unassigned,
            bool(self._unassigned) or any(file.torn for file in self._files),
        )

    def _add_attempts(
        self, task: TaskTally, attempts: list[Attempt], prices: _Prices, file: LedgerFile
    ) -> None:
        for index, one in enumerate(attempts):
            if one.background and self._is_repeat(task, one):
                continue
            time, uncached, output = 0, one.uncached_input, one.output
            if one.time:
                task.saw(time := milliseconds(one.time, self._zone))
            if (requests := one.requests) is None:
                task.uncounted += 1
            else:
                task.requests += requests
            usage = Usage(
                uncached or 0,
                one.cache_write,
                one.cache_read,
                output or 0,
                one.cache_write_1h,
                one.cache_write_12h,
                0,
                one.web_searches,
                tuple(one.itemized.items()) if one.itemized else (),
            )
            model = one.model or self._model
            book = prices.books.get(model) or prices.book(model)
            if one.partial or ((uncached is None or output is None) and one.cost is None):
                is_missing = (uncached, output, one.cost) == (None, None, None) and not usage.prompt
                self._list_to_check(task, one, file.at(file.place(index)), is_missing)
                if is_missing:
                    if self.watch:
                        self.watch(PricedAttempt(one, model, time, STANDARD, book))
                    continue
            is_standard = one.tier == "standard" and not (one.fast or one.regional or one.host)
            terms = STANDARD if is_standard else Terms(one.tier, one.fast, one.regional, one.host)
            if requests == 1:
                rates = book.rates(model, time, usage, terms)
            else:
                rates = _rates_of_several(book, model, time, usage, terms, requests)
            if one.cost is not None:
                cost = to_units(round(one.cost, COST_PLACES))
                _charge_stated(task, usage, rates or USUAL_RATES, cost)
            else:
                cost = task.charge(usage, rates)
                if rates is None and (lacks := book.lacks(model, time, terms)):
                    self._left_out[model_name(model), lacks] += 1
                elif rates is None:
                    card = book.card(model)
                    has_some = card and (card.periods or card.own)
                    known = card.rates(time, usage.prompt, terms) if card and has_some else None
                    missing = known.missing(usage) if known else []
                    self._unpriced[model_name(model), " and ".join(missing)] += 1
                elif rates.lacks:
                    self._lacking[model_name(model), rates.lacks] += 1
            if one.retry:
                task.retry_cost += cost
            if self.watch:
                paid = cost if rates or one.cost is not None else None
                self.watch(PricedAttempt(one, model, time, terms, book, usage, rates, paid))

    def _is_repeat(self, task: TaskTally, attempt: Attempt) -> bool:
        """The first row with a background response's usage takes the place of the one without."""
        key, has_usage = (task.id, attempt.response_id), attempt.output is not None
        had_usage = self._background.get(key)
        if had_usage or (had_usage is False and not has_usage):
            return True
        if had_usage is False:
            task.requests, task.unmetered = task.requests - 1, task.unmetered - 1
        self._background[key] = has_usage
        return False

    def _list_to_check(
        self, task: TaskTally, attempt: Attempt, place: str, is_missing: bool
    ) -> None:
        task.unmetered += is_missing
        task.partial += not is_missing
        if len(self._to_check) < MAX_TO_CHECK:
            reason = NO_USAGE if is_missing else UNFINISHED_USAGE
            self._to_check.append(
                AttemptToCheck(
                    task=task.id,
                    place=place,
                    model=attempt.model or None,
                    time=attempt.time,
                    response_id=attempt.response_id or attempt.id or None,
                    reason=reason,
                )
            )


def _rates_of_several(
    book: PriceBook, model: str, time: int, usage: Usage, terms: Terms, requests: int | None
) -> Rates | None:
    """Totals are not one long prompt: they take the tier of their mean request."""
    prompt = 0 if requests is None else usage.prompt // max(1, requests)
    rates = book.rates(model, time, Usage(prompt, itemized=usage.itemized), terms)
    return None if rates is None or rates.missing(usage) else rates


def _charge_stated(task: Spend, usage: Usage, rates: Rates, cost: int) -> None:
    """Share a stated cost among the buckets as the rates would, for a comparison's sake."""
    part = Spend()
    part.charge(usage, rates)
    weights = [part.input_cost, part.write_cost, part.read_cost, part.output_cost]
    if any(weights):
        part.input_cost, part.write_cost, part.read_cost, part.output_cost = split(cost, weights)
    part.cost, part.underpriced = cost, 0
    task.merge(part)


def no_price(model: str, missing: str, count: int) -> str:
    left_out = f"so the cost leaves out {count:,} of the attempts"
    if missing:
        named = "" if model == ANY_MODEL else f" for {model}"
        return f"no {missing} rate{named}, {left_out}; add it to the prices"
    if model == ANY_MODEL:
        return (
            f"no model and no prices, {left_out}; pass --model, "
            f"or --prices with a file of rates under [models.{ANY_MODEL}]"
        )
    return (
        f"no price for {model}, {left_out}; "
        f'give its rates under [models."{model}"] in a file passed with --prices'
    )
