"""What a new user is likely to get wrong is named, with its remedy."""

import pytest

from carrycost import InputError
from carrycost.budget import Budget, Policy, check, fit
from carrycost.memory import Memory

HI = [{"role": "user", "content": "Hi"}]


@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [
        (lambda: Budget(50_000), r"Policy\(history=50_000\)"),
        (lambda: Budget(state="redis://localhost"), "give a Redis client"),
        (lambda: Policy(max_history=10**400), "max_history is too large"),
        (lambda: fit(HI), "its whole body"),
        (lambda: fit({"messages": HI}, memory=Memory()), r"memory\.of\(user\)"),
        (lambda: fit({"contents": "Hi", "config": {"tools": []}}), "systemInstruction"),
        (lambda: check("request.json"), "its whole body"),
        (lambda: check({"messages": HI, "max_tokens": 10**400}), "max_tokens is too large"),
        (lambda: check({"messages": [{"role": "tool", "tool_call_id": []}]}), "id .* is not text"),
    ],
)
def test_mistake_names_its_remedy(mistake, remedy):
    with pytest.raises(InputError, match=remedy):
        mistake()
