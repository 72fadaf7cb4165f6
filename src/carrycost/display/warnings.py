"""One line on the screen in place of all the warnings about an incomplete total."""

from collections.abc import Iterable

from carrycost.content.patterns import pattern

SEE_DOCTOR = "`carrycost doctor` says why"  # ends the warning that sums up the others
_WHY_INCOMPLETE = pattern(
    r"^skipped |doctor` lists|lower bound|in no billed total"
    r"|cost (?:leaves|omits)|is left out|leaves out some calls|hold no tool results"
)


def folded(warnings: Iterable[str]) -> list[str]:
    """Without a warning that sums them up, all stay."""
    warnings = list(warnings)
    if any(warning.endswith(SEE_DOCTOR) for warning in warnings):
        return [warning for warning in warnings if not _WHY_INCOMPLETE.search(warning)]
    return warnings
