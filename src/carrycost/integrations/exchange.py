"""One attempt at a call, from the app's request to the line in the log. It knows no SDK."""

import os
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeVar

from msgspec import structs

from carrycost.budget.budget import Budget
from carrycost.budget.call import Call, Wait
from carrycost.budget.conversation import Conversation
from carrycost.budget.errors import warn
from carrycost.budget.exact import Counter
from carrycost.budget.policy_file import PolicySource
from carrycost.budget.state import Recent
from carrycost.errors import InputError
from carrycost.integrations.app_log import AppLog, LogPlace
from carrycost.readers.app_record import FORMAT, Record
from carrycost.wire.form import Form
from carrycost.wire.open_task import OPEN_TASK
from carrycost.wire.parts import Json
from carrycost.wire.scope import current_scope
from carrycost.wire.usage_fields import Billed

T = TypeVar("T")

_FAILURES = 1000
# These end a call before the provider has it.
_NEVER_SENT = ("ConnectError", "ConnectTimeout", "PoolTimeout", "ProxyError", "UnsupportedProtocol")


class Setup(NamedTuple):
    """What `wrap` was told."""

    budget: Budget
    observe: bool
    log: AppLog | None
    failures: Recent[int]  # by request: attempts since the last that was answered
    counter: Callable[[Wait | None], Counter] | None = None

    @staticmethod
    def of(budget: Budget | PolicySource, observe: bool, log: LogPlace) -> "Setup":
        budget = budget if isinstance(budget, Budget) else Budget(budget)
        return Setup(
            budget,
            observe,
            AppLog(None if log is True else log) if log else None,
            Recent(_FAILURES),
        )


class Exchange:
    """`body` is what to send. A request that cannot be read is sent as it is, with a warning."""

    def __init__(
        self,
        setup: Setup,
        form: Form | None,
        body: Json,
        *,
        model: str = "",
        retry: int = 0,
        wait: Wait | None = None,
    ) -> None:
        self._setup, self._retry = setup, retry
        self._scope, self._task = current_scope(), OPEN_TASK.get()
        self._model = model or str(body.get("model") or "")
        self._time = round(setup.budget._clock() * 1000)
        self.may_change = not (setup.observe or self._scope.label)
        self.body, self._call, self._has_recovered = body, None, False
        name = "/".join(filter(None, (self._scope.conversation, self._scope.label)))
        try:
            conversation = form and Conversation(form, body, model, name)
        except InputError as error:
            warn(f"a request was sent as it is, because {error}")
            return
        if conversation:
            # Not every SDK says that it is retrying, and an app may retry on its own.
            self._retry = max(retry, setup.failures.get(conversation.chain[-1]) or 0)
            counter = setup.counter and setup.counter(wait)
            self._call = Call(
                setup.budget, conversation, observe=setup.observe, counter=counter, wait=wait
            )
            self.body = self._call.draft.fitted.request

    def refused(self, status: int, reason: str) -> bool:
        """Record an HTTP error, and say whether to try once more with the new `body`."""
        self._record(Billed(), status=status, billed=False)
        if self._has_recovered or status != 400 or not (self._call and self._call.recover(reason)):
            return False
        self._has_recovered, self._retry = True, self._retry + 1
        self.body = self._call.draft.fitted.request
        return True

    def failed(self, error: BaseException) -> None:
        """Record a call that got no response. The provider may still have billed it."""
        causes = [one for one in (error, error.__cause__) if one]
        never_sent = any(type(one).__name__ in _NEVER_SENT for one in causes)
        name = type(causes[-1]).__name__
        self._record(Billed(final=False), status=0, billed=not never_sent, error=name)

    def finish(self, bill: Billed, error: str = "") -> None:
        if self._call:
            self._call.learn(bill)
        self._record(bill, billed=not bill.free, error=error)

    def _record(self, bill: Billed, **outcome: Any) -> None:
        bill = structs.replace(bill, model=bill.model or self._model)
        call, scope, task = self._call, self._scope, self._task
        record = Record(
            carrycost_app=FORMAT,
            id=os.urandom(8).hex(),
            time=self._time,
            conversation=scope.conversation or (call.conversation.id if call else "unread"),
            model=bill.model,
            label=scope.label,
            task=scope.task or (task.id if task else ""),
            retry=self._retry,
            response=bill.id,
            usage=bill.usage,
            partial=bill.usage is not None and not bill.final,
            terms=bill.terms,
            passes=bill.passes,
            **outcome,
        )
        if call:
            has_failed = record.error or record.status != 200
            key = call.conversation.chain[-1]
            if has_failed or self._retry:
                self._setup.failures[key] = self._retry + 1 if has_failed else 0
            fitted = call.draft.fitted
            record.api, record.sizes = call.conversation.form.name, structs.asdict(fitted.after)
            record.changes = {one.kind: one.tokens for one in fitted.changes if one.tokens}
        if self._setup.log:
            self._setup.log.write(call, record)
        if task and (record.billed or bill.free):
            try:
                task._metered(bill, retry=self._retry > 0)
            except OSError as error:
                warn(f"a call was not written to the ledger: {error}")


async def off_loop(work: Callable[[Wait], T]) -> T:
    """Fit in a thread, since callbacks and a shared store may block. Coroutines run in the loop."""
    from anyio import CapacityLimiter, from_thread, to_thread

    async def finished(awaitable: Awaitable[Any]) -> Any:
        return await awaitable

    def wait(awaitable: Awaitable[Any]) -> Any:
        return from_thread.run(finished, awaitable)

    # A callback may need a thread of its own, and would wait for ever in a full shared pool.
    return await to_thread.run_sync(work, wait, limiter=CapacityLimiter(1))
