"""What `verify` returns, and the four conditions of a finished replacement."""

from decimal import Decimal

from msgspec import Struct

from carrycost.analysis.adoption import Adoption
from carrycost.analysis.digest_saving import DigestSaving
from carrycost.analysis.hook_savings import HookSavings
from carrycost.analysis.ranking import Source


class Condition(Struct, frozen=True):
    """`name` is listed, measured, guarded or ruled."""

    name: str
    passed: bool
    detail: str


class SampleSaving(Struct, frozen=True):
    """A sample file and its digest, each cached once and carried by `requests` to `model`."""

    path: str
    tokens_before: int
    tokens_after: int
    model: str
    requests: int
    cost_before: Decimal | None
    cost_after: Decimal | None


class RatioCheck(Struct, frozen=True):
    """Tokens of 60 made-up records, of their digest, and of their digest with the caps off."""

    tokens: int
    capped: int
    uncapped: int
    max_ratio: float


class RuleLine(Struct, frozen=True):
    """Where a rule stands, and the figures that it quotes."""

    path: str
    line: int
    tokens_before: int | None
    tokens_after: int | None


class Verification(Struct, frozen=True):
    """`passed` is whether all four conditions hold. Adoption is not one of them."""

    passed: bool
    conditions: list[Condition]
    source: Source | None
    digest: DigestSaving | None
    sample: SampleSaving | None
    ratio: RatioCheck
    rules: list[RuleLine]
    adoption: Adoption | None
    hook: HookSavings | None  # None if the hook and the proxy have recorded nothing
    warnings: list[str]


def listed(source: Source | None, sources: list[Source], hook: HookSavings | None) -> Condition:
    if source is None and hook and hook.results:
        return Condition("listed", True, "no bulk source is left; the hook's sources are below")
    if source is None:
        why = "the profile has no bulk source" if sources else "no log was read"
        return Condition("listed", False, f"{why}; name the logs, or a row with --source")
    peers = [other for other in sources if other.bulk] if source.bulk else sources
    place = f"number {peers.index(source) + 1:,} of {len(peers):,} {'bulk ' * bool(source.bulk)}"
    return Condition("listed", True, f"{source.id} is {place}sources by carried cost")


def measured(
    saving: DigestSaving | None, sample: SampleSaving | None, hook: HookSavings | None
) -> Condition:
    sizes = sample or (saving if saving and saving.measured else None)
    if not (sizes or saving) and hook and hook.results:
        return Condition("measured", True, "by the hook or the proxy, with the same estimator")
    if sizes is None:
        why = "the source's text is not at hand" if saving else "there is nothing to measure"
        return Condition("measured", False, f"{why}; pass --sample FILE")
    if sizes.tokens_after >= sizes.tokens_before:
        detail = "the digest leaves it as it is: it is small, source code or prose"
        return Condition("measured", False, detail)
    return Condition("measured", True, "before and after, with the same estimator")


def guarded(check: RatioCheck) -> Condition:
    capped, uncapped = check.capped / check.tokens, check.uncapped / check.tokens
    limit = f"{check.max_ratio:.0%}"
    if capped >= check.max_ratio:
        detail = (
            f"60 records digest to {capped:.1%}, not under {limit}; "
            "lower max_chars, item_cap or latest under [digest]"
        )
    elif uncapped < check.max_ratio:
        detail = f"with the caps off they are still {uncapped:.1%}, so the check guards nothing"
    else:
        detail = (
            f"60 records digest to {capped:.1%}, under {limit}; "
            f"with the caps off to {uncapped:.1%}, which fails the check as it should"
        )
    return Condition("guarded", capped < check.max_ratio <= uncapped, detail)


def ruled(rules: list[RuleLine]) -> Condition:
    for rule in rules:
        if rule.tokens_before and rule.tokens_after:
            figures = f"{rule.tokens_before:,} -> {rule.tokens_after:,} tokens"
            return Condition("ruled", True, f"{rule.path}:{rule.line} quotes {figures}")
    if rules:
        place = f"{rules[0].path}:{rules[0].line}"
        return Condition("ruled", False, f"the rule at {place} quotes no measured figures")
    return Condition("ruled", False, "no rule file sends bulk reading to the digest")
