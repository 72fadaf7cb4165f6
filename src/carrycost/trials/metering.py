"""What a run has cost so far, from the logs that its client writes."""

import os
import threading
import time
from contextlib import suppress
from datetime import UTC
from pathlib import Path
from typing import Any

from carrycost.agents.headless import Ending
from carrycost.content.since_until import moment
from carrycost.errors import NoLogsError
from carrycost.history.bill import Bill, has_placeholder_output
from carrycost.history.history import LogOptions, PathName, open_history
from carrycost.history.selection import TRIAL_FOLDER
from carrycost.model.money import dollars
from carrycost.model.task import Attempt
from carrycost.model.usage import Usage
from carrycost.pricing.book import PriceBook
from carrycost.trials.arms import headless_of
from carrycost.trials.state import Run
from carrycost.wire.attempts import attempts_of
from carrycost.wire.fields import Billed

_ONE_AT_A_TIME = threading.Lock()  # the readers are not made for threads
_MAX_REST_SECONDS = 1  # after a look it rests as long again, to leave the machine to the run


def log_options(agent: str, prices: PathName | None) -> LogOptions:
    """Return how to read the logs of a trial's runs."""
    return LogOptions(agent=agent, project=TRIAL_FOLDER, prices=prices, workers=1)


class RunMeter:
    """Keeps the cost, the attempts and the logs of a `Run` up to date."""

    def __init__(self, run: Run, agent: str, prices: PathName | None) -> None:
        self.last_request = dollars(0)  # its cost, as a guess at that of the next
        self.unpriced: list[str] = []
        self._run, self._agent, self._options = run, agent, log_options(agent, prices)
        self._options["no_store"] = True  # the logs grow, and are read many times a minute
        self._sizes: object = None
        self._due = 0.0

    def look(self) -> None:
        """Read the logs if they have grown."""
        if (start := time.monotonic()) >= self._due:
            with suppress(OSError):  # the client may be renaming a file
                logs = self._logs()
                files = (file for log in logs for file in (Path(log), *Path(log).rglob("*")))
                if (sizes := [os.path.getsize(file) for file in files]) != self._sizes:
                    self._read(logs, {})
                    self._sizes = sizes
            self._due = (now := time.monotonic()) + min(_MAX_REST_SECONDS, now - start)

    def finish(self, ending: Ending | None) -> None:
        """Read the logs, and add the calls that the client only counted in what it printed."""
        self._read(self._logs(), headless_of(self._agent).totals(ending) if ending else {})

    def _logs(self) -> list[str]:
        run = self._run
        return sorted(map(str, headless_of(self._agent).logs(Path(run.copy), run.began)))

    def _read(self, logs: list[str], totals: dict[str, Usage]) -> None:
        if not logs:
            return
        with _ONE_AT_A_TIME, suppress(NoLogsError), open_history(logs, **self._options) as history:
            bills, meter = list(history.bills()), history.meter()
            for bill in bills:
                meter.add_bill(bill)
            charges = [(c.request.time, c.cost or 0) for bill in bills for c in bill.charges()]
            attempts = [attempt for bill in bills for attempt in _attempts(bill)]
            run = self._run
            run.attempts = sorted(attempts, key=lambda a: a.time.timestamp() if a.time else 0)
            run.cost, run.logs, run.warnings = dollars(meter.cost), logs, sorted(meter.unlogged)
            self.last_request = dollars(max(charges, default=(0, 0))[1])
            self.unpriced = sorted(meter.unpriced)
            if totals and totals.keys() >= {
                attempt.model for attempt in attempts if attempt.output
            }:
                run.warnings = []
                for model, total in totals.items():
                    self._add_unlogged(model, total, history.prices)

    def _add_unlogged(self, model: str, total: Usage, prices: PriceBook) -> None:
        run, buckets = self._run, ("uncached_input", "cache_read", "output")
        logged = [attempt for attempt in run.attempts if attempt.model == model]
        rest: dict[str, Any] = {
            bucket: max(0, getattr(total, bucket) - sum(getattr(a, bucket) or 0 for a in logged))
            for bucket in buckets
        }
        if any(rest.values()):
            began = round(run.began * 1000)
            run.attempts.append(
                Attempt(model=model, time=moment(began, UTC), requests=None, **rest)
            )
            if rates := prices.rates(model, began, Usage(1, output=1)):
                run.cost += dollars(rates.cost(Usage(**rest)))
            else:
                self.unpriced.append(model)


def _attempts(bill: Bill) -> list[Attempt]:
    attempts = []
    for request in (bill.session.requests[index] for index in bill.paying):
        billed = Billed(
            request.model,
            usage=request.usage,
            terms=request.terms,
            passes=request.passes,
            final=not has_placeholder_output(request, bill.session.items),
        )
        attempts += attempts_of(billed, moment(request.time, UTC), retry=request.retry)
    return attempts
