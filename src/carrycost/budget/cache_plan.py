"""Place cache breakpoints, within the provider's limit and around the caller's own."""

from bisect import bisect_left
from typing import NamedTuple

from carrycost.budget.cache import LOOKBACK
from carrycost.budget.cache_rules import CacheRules, cache_rules
from carrycost.budget.conversation import Conversation
from carrycost.budget.history import Sent
from carrycost.budget.record import Change
from carrycost.model.session import Kind
from carrycost.wire.form import Form
from carrycost.wire.parts import Json

_ANY_CLAUDE = "claude-sonnet-4"  # stands in for a deployment's own name or an ARN
_LONG_TTLS = ("1h", "12h")


class Places(NamedTuple):
    """Where breakpoints pay, as numbers of history's messages before them. 0 follows the system."""

    wanted: list[int]  # the most useful first
    end: int


def rules_for(form: Form, model: str) -> CacheRules:
    """Return the model's rules, as far as this API lets a request use them."""
    rules = cache_rules(model)
    if form.is_claude and not rules.breakpoints:
        rules = cache_rules(_ANY_CLAUDE)
    ttls = tuple(ttl for ttl in rules.ttls if ttl.name in form.ttls)
    return rules._replace(ttls=ttls) if ttls else CacheRules(rules.ttls[:1], rules.minimum, 0)


def choose_places(conversation: Conversation, sent: list[Sent], *, continues: bool) -> Places:
    """`continues` is false where no later request is expected to read this one's messages."""
    end = len(sent)
    stable = int(sent[0].kind is Kind.MEMORY)
    if not continues:
        return Places([1, 0] if stable else [0], end)
    memory = next((at for at in range(1, end) if sent[at].kind is Kind.MEMORY), None)
    wanted, earlier = [end], conversation.requests
    if memory is not None:  # it moves on with the next turn, and is read only in a tool loop
        in_loop = conversation.turn < len(conversation.steps) - 1
        wanted = [end, memory] if in_loop else [memory]
        if not in_loop:
            turns = conversation.steps[: conversation.turn]
            earlier = [step.end for step in turns if step.opens_turn]
    if earlier and conversation.form.is_claude:  # the last entry may be out of a read's reach
        last = next((at for at in range(end, 0, -1) if 0 <= sent[at - 1].index < earlier[-1]), 0)
        if sum(one.blocks for one in sent[last:]) >= LOOKBACK - 1:
            wanted.append(last)
    wanted += [stable, 0]
    # The next trim begins where this one's stubs end.
    stubs = (at for at in range(end, 0, -1) if sent[at - 1].id < 0)
    wanted.append(next(stubs, 0))
    return Places(list(dict.fromkeys(wanted)), end)


def with_breakpoints(
    conversation: Conversation, body: Json, sent: list[Sent], places: Places, ttl: str
) -> tuple[Json, list[Change]]:
    """Return the body, which holds the system messages and then `sent`, with our breakpoints."""
    form, start = conversation.form, conversation.start
    messages = list(body[form.messages_key])
    top = [mark for facts in conversation.facts[:start] for mark in facts.marks]
    own = [(0, mark) for mark in (*form.opening_marks(body), *top)]
    own += [(at, mark) for at, one in enumerate(sent, 1) for mark in one.marks]
    body = form.with_cache_options(body, ttl, mark_end=places.end in places.wanted)
    if (automatic := form.automatic_mark(body)) is not None:
        own.append((places.end, automatic))
    taken = {at for at, _ in own if at or top}
    free = rules_for(form, conversation.model).breakpoints - len(own)
    changes: list[Change] = []
    for at in places.wanted:
        if len(changes) >= free:
            break
        if at in taken:
            continue
        allowed = _in_order(ttl, at, own, form)
        if at == start == 0:
            if not (with_mark := form.with_opening_mark(body, allowed)):
                continue
            body = with_mark
        elif marked := form.marked(messages[start + at - 1], allowed):
            messages[start + at - 1] = marked
        else:
            continue
        given = sent[at - 1].index if at else start - 1
        changes.append(Change("breakpoint", (given,) if given >= 0 else (), 0, allowed))
    return {**body, form.messages_key: messages}, changes


def _in_order(ttl: str, at: int, own: list[tuple[int, str]], form: Form) -> str:
    """On Claude no long-lived breakpoint may follow a short-lived one."""
    if not form.is_claude:
        return ttl
    after = bisect_left(own, at + 1, key=lambda mark: mark[0])
    if any(mark in _LONG_TTLS for _, mark in own[after:]):
        return form.ttls[-1]
    return ttl if all(mark in _LONG_TTLS for _, mark in own[:after]) else form.ttls[0]
