"""What would this history have cost under another policy?"""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from inspect import Parameter, signature
from typing import Any

from carrycost.advice.levers import LEVERS
from carrycost.advice.levers.lever import Lever, as_money
from carrycost.advice.replay.batch import BASELINE, Scenario
from carrycost.advice.replay.effect import Case
from carrycost.advice.replay.loop import ReplayOutcome
from carrycost.advice.replay.scenarios import Replays
from carrycost.advice.replay.shared_prefix import prefix_uses
from carrycost.advice.result import Prediction
from carrycost.attribution.profile import tally_of
from carrycost.attribution.sources import Tally
from carrycost.history.history import History, Paths, open_history
from carrycost.model.money import dollars

_CAVEAT = (
    "A replay sends the same requests again. It cannot know how the agent would have behaved: "
    "with less in its context, or another model, it may take more steps or fail more often. "
    "Confirm a change with `carrycost tasks compare --split DAY --git`."
)


def whatif(paths: Paths = None, **options: Any) -> Prediction:
    """Replay the logs with these levers, all together. With none, measure the replay's error.

    Each flag of `carrycost whatif` is a keyword argument: `compact_at=100_000`, `ttl="1h"`. One
    that can be repeated takes a name or a list of them. `drop_tools` and the `unused_` levers also
    take True for all that were never used, `drop_tools` a number of tokens, and `policy` a Policy.
    """
    asked = [(lever, values) for lever in LEVERS if (values := lever.take_values(options))]
    with open_history(paths, **options) as history:
        tally = tally_of(history)
        levers = [lever.requested(values, history, tally) for lever, values in asked]
        return _predict(history, tally, levers)


def _show_levers_in_signature() -> None:
    paths, options = (plain := signature(whatif)).parameters.values()
    flags = [flag for lever in LEVERS for flag in lever.flags]
    keywords = [Parameter(f.name, Parameter.KEYWORD_ONLY, default=f.default) for f in flags]
    vars(whatif)["__signature__"] = plain.replace(parameters=[paths, *keywords, options])


def _predict(history: History, tally: Tally, levers: Sequence[Lever]) -> Prediction:
    scenarios = [Scenario(tuple(levers), case) for case in Case]
    with Replays(history, prefix_uses(history)) as results:
        results.run(scenarios)
    before, after = results.outcomes[BASELINE], results.outcomes[scenarios[Case.EXPECTED]]
    totals, saving = tally.meter.totals(), before.cost - after.cost
    low, high = results.saving_range([before.cost - results.outcomes[s].cost for s in scenarios])
    warnings = [line for lever in levers for line in lever.warnings(after, tally)]

    def money(units: int) -> Decimal | None:
        return None if totals.cost is None else dollars(units)

    return Prediction(
        billed_cost=totals.cost,
        replayed_cost=money(before.cost),
        predicted_cost=money(after.cost),
        predicted_low=money(max(0, before.cost - high)),
        predicted_high=money(before.cost - low),
        saving=money(saving),
        saving_low=money(low),
        saving_high=money(min(high, before.cost)),
        saving_share=round(saving / before.cost, 6) if before.cost else None,
        modelled_cost=money(before.modelled),
        carried_over_cost=money(before.carried_over),
        replay_error=results.error,
        model_error=results.model_error,
        median_session_error=results.median_error,
        requests=totals.requests,
        complete=totals.complete,
        changes=[line for lever in levers for line in lever.changes(after)],
        assumptions=list(dict.fromkeys(_assumptions(levers, after))),
        caveat=_CAVEAT,
        warnings=[*history.warnings(), *tally.meter.warnings(), *warnings],
    )


def _assumptions(levers: Sequence[Lever], outcome: ReplayOutcome) -> Iterator[str]:
    for lever in levers:
        yield from lever.assumptions(outcome)
    if outcome.carried_over > 0:
        yield (
            "The carried-over misses that no lever removes happen again, to the same share of "
            f"each prompt. They are {as_money(outcome.carried_over)} of the prediction."
        )


_show_levers_in_signature()
