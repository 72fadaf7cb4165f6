"""Keep an app's requests inside a context budget. `carrycost.wrap` applies one to a client."""

from typing import TYPE_CHECKING

from carrycost import _load

if TYPE_CHECKING:
    from carrycost.budget.allocator import allocate
    from carrycost.budget.budget import Budget, Turn
    from carrycost.budget.checking import check
    from carrycost.budget.errors import BudgetError, BudgetWarning
    from carrycost.budget.fetching import FetchTool
    from carrycost.budget.fitted import Fitted
    from carrycost.budget.fitting import fit
    from carrycost.budget.policy import Policy
    from carrycost.budget.policy_file import load_policy
    from carrycost.wire.scope import scope

# Names load on first use: whatever replays logs needs only the cache rules from here.
_NAMES = {
    "budget.allocator": "allocate",
    "budget.budget": "Budget Turn",
    "budget.checking": "check",
    "budget.errors": "BudgetError BudgetWarning",
    "budget.fetching": "FetchTool",
    "budget.fitted": "Fitted",
    "budget.fitting": "fit",
    "budget.policy": "Policy",
    "budget.policy_file": "load_policy",
    "wire.scope": "scope",
}

__all__ = [
    "Budget",
    "BudgetError",
    "BudgetWarning",
    "FetchTool",
    "Fitted",
    "Policy",
    "Turn",
    "allocate",
    "check",
    "fit",
    "load_policy",
    "scope",
]


def __getattr__(name: str) -> object:
    return _load(__name__, _NAMES, name)


def __dir__() -> list[str]:
    return __all__
