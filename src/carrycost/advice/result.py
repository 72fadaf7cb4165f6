"""What `advise` and `whatif` return."""

from decimal import Decimal

from msgspec import Struct

from carrycost.history.totals import Totals


class Recommendation(Struct, frozen=True, kw_only=True):
    """One change. Its saving is on top of those before it, so that savings never overlap.

    `lever` is the lever's name, such as compact_at. `action` leads in to `command`, which is a
    command or a setting to copy, and is empty where an earlier one covers it. `whatif` is the
    arguments that replay this change alone, saving `saving_alone`.
    """

    lever: str
    lever_class: str  # lossless, unused or lossy
    changes_answers: bool  # effort or a model: its saving stands alone, and is in no total
    is_setting: bool  # `carrycost apply` can make it
    agent: str
    title: str
    saving: Decimal  # over the whole history
    saving_alone: Decimal
    saving_share: float  # of the bill
    monthly_saving: Decimal
    monthly_low: Decimal
    monthly_high: Decimal
    evidence: str
    risk: str
    action: str
    command: str
    whatif: list[str]
    source: str | None  # its id, where the change is to one source
    saving_low: Decimal
    saving_high: Decimal
    # On a subscription: the monthly saving as a share of one window of the plan, and its length.
    plan_share: float | None = None
    plan_window_minutes: int | None = None


class PersonalAdvice(Struct, frozen=True, kw_only=True):
    """Where one person of a team does better with another setting than the recommendations.

    The saving is on top of those, and `saving_share` is of this person's own bill.
    """

    person: str
    lever: str
    agent: str
    title: str
    saving: Decimal
    saving_share: float
    action: str
    command: str


class PassedOver(Struct, frozen=True, kw_only=True):
    """A change that saves too little. Later recommendations may overlap with its saving."""

    lever: str
    agent: str
    title: str
    monthly_saving: Decimal
    saving: Decimal  # over the whole history


class Advice(Struct, frozen=True, kw_only=True):
    """The recommendations, best first. `saving` is that of all of them together.

    Those that change the answers come last, and are not in it. `safe_saving` is that of the
    settings that `apply` makes by default, if they are the only changes.

    A monthly figure is that of the history's last 30 days. A period that `since` names is scaled
    from its `days` to 30, unless it is a month long. `policy` is a policy file that fits the
    demand of an app on the budget library.
    """

    totals: Totals
    days: int
    monthly_cost: Decimal | None
    saving: Decimal
    monthly_saving: Decimal
    saving_share: float | None
    safe_saving: Decimal
    recommendations: list[Recommendation]
    people: list[PersonalAdvice]
    passed_over: list[PassedOver]
    policy: str | None
    replay_error: float | None
    model_error: float | None  # before any logged miss is copied into the replay
    notes: list[str]
    warnings: list[str]
    active_days: int  # those of the `days` that have a request
    is_last_month: bool = False  # the monthly figures are those of a longer history's last 30 days


class Prediction(Struct, frozen=True, kw_only=True):
    """The bill, its replay with the policy unchanged, and its replay with the levers applied.

    `replayed_cost` is `modelled_cost`, from sizes, times, models and TTLs, plus
    `carried_over_cost` for logged misses and hits that those do not explain. `saving` is
    `replayed_cost` less `predicted_cost`, so that the replay's error mostly cancels; below zero it
    is a loss. The range spans the `assumptions` and that error. Costs are None if nothing has a
    price.
    """

    billed_cost: Decimal | None
    replayed_cost: Decimal | None
    predicted_cost: Decimal | None
    predicted_low: Decimal | None
    predicted_high: Decimal | None
    saving: Decimal | None
    saving_low: Decimal | None
    saving_high: Decimal | None
    saving_share: float | None  # of the replayed cost
    modelled_cost: Decimal | None
    carried_over_cost: Decimal | None
    replay_error: float | None  # replayed over billed, less one
    model_error: float | None  # modelled over billed, less one
    median_session_error: float | None  # without its sign
    requests: int
    complete: bool  # False: the billed cost is a lower bound, and so are the others
    changes: list[str]  # what each lever did
    assumptions: list[str]
    caveat: str
    warnings: list[str]
