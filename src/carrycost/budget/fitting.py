"""Fit one request into a policy. Nothing here remembers a request or reaches the network."""

from collections.abc import Callable, Mapping
from math import ceil
from typing import Any, NamedTuple

from msgspec import Struct, structs

from carrycost.budget.allocator import Allocation, allocate
from carrycost.budget.cache_plan import Places, choose_places, rules_for, with_breakpoints
from carrycost.budget.conversation import Conversation, Pin, read_request
from carrycost.budget.counting import Scale, Weight
from carrycost.budget.errors import BudgetError
from carrycost.budget.history import (
    BEFORE_HISTORY,
    NOTE,
    NOTE_TOKENS,
    History,
    Sent,
    as_given,
    given_weight,
    ours,
    total,
)
from carrycost.budget.policy import Policy
from carrycost.budget.policy_file import PolicySource, load_policy
from carrycost.budget.record import Change, Fitted, Sizes
from carrycost.budget.summary import SUMMARY_TOKENS, summarise, within
from carrycost.budget.trimming import Cut
from carrycost.errors import InputError, require_one_of
from carrycost.model.session import Kind
from carrycost.wire.form import Speaker
from carrycost.wire.parts import Json
from carrycost.wire.scope import MemoryText

TTLS = ("auto", "5m", "1h", "30m", "12h")
_REMEDIES = {
    "system": "shorten the system prompt",
    "tools": "drop or shorten tools (`carrycost tools trim`)",
}


class Plan(Struct, frozen=True, kw_only=True):
    """What is known of a request besides its content."""

    scale: Scale
    usual: Scale | None = None  # before any calibration
    exact: tuple[int, int] | None = None  # system and tools, as the provider counts them
    cut: Cut | None = None  # the last request's; None works it out from the conversation
    expired: bool = False  # the cache holds none of this conversation
    unbind: bool = False  # something before the thinking has changed
    squeeze: float = 1.0  # the share of history's limit to use
    memory: tuple[str, str] = ("", "")  # before the history, and after it
    summary: Callable[[int], str] | None = None  # of all steps before this one
    pin: Pin | None = None
    ttl: str | None = None
    continues: bool = True


class Draft(NamedTuple):
    fitted: Fitted
    sent: list[Sent]  # history and memory
    cut: Cut
    places: Places
    weight: Weight  # of the whole request


def fit(
    request: Mapping[str, Any],
    policy: PolicySource = "default",
    *,
    api: str | None = None,
    model: str | None = None,
    memory: MemoryText = "",
    summarize: Callable[[str], str] | None = None,
    pin: Pin | None = None,
    ttl: str | None = "auto",
    ratio: float | None = None,
) -> Fitted:
    """Return a request that fits the policy, with a record of what changed.

    `request` is the body for Anthropic Messages, OpenAI Chat or Responses, or Gemini, with the
    whole conversation; it is not changed. The same arguments give the same result in any
    process. `api` (anthropic, openai-chat, openai-responses or gemini) and `model` are needed
    only where the body does not tell. The other arguments are those of `Budget`.
    Raises `BudgetError` if what must be kept does not fit.
    """
    conversation = read_request(request, api, model)
    if ttl is not None:
        require_one_of("ttl", ttl, TTLS)
    plan = Plan(
        scale=Scale.usual(conversation.model, ratio),
        memory=memory_texts(memory),
        summary=(lambda end: summarise(summarize, conversation, range(1, end)))
        if summarize
        else None,
        pin=pin,
        ttl=ttl,
    )
    return draft(conversation, load_policy(policy), plan).fitted


def memory_texts(memory: MemoryText | None) -> tuple[str, str]:
    if isinstance(memory, str | None):
        return "", memory or ""
    if not hasattr(memory, "relevant"):
        raise InputError(
            f"memory is a {type(memory).__name__}; give text, `memory.of(user)` or what "
            "`memory.recall` returns"
        )
    return memory.stable, memory.relevant


def fixed_sizes(conversation: Conversation, plan: Plan) -> tuple[int, int]:
    scale = plan.scale
    return plan.exact or (
        scale.tokens(conversation.system),
        scale.tokens(conversation.tool_facts.weight),
    )


def limits_for(conversation: Conversation, policy: Policy, plan: Plan, memory: bool) -> Allocation:
    """History's limit does not follow memory's size, which would move the cut on every turn."""
    system, tools = fixed_sizes(conversation, plan)
    # Calibration alone never refuses: with nothing sent, no bill could correct a wrong one.
    usual = fixed_sizes(conversation, structs.replace(plan, scale=plan.usual or plan.scale))
    for category, size in zip(_REMEDIES, map(min, (system, tools), usual), strict=True):
        if (excess := size - policy.maximum(category)) > 0:
            raise BudgetError(
                f"{category}: {'' if plan.exact else 'about '}{size:,} tokens, {excess:,} over the "
                f"policy's maximum of {policy.maximum(category):,}; {_REMEDIES[category]} or "
                f"raise max_{category}",
                category,
                excess,
            )
    return allocate(
        policy,
        system=system,
        tools=tools,
        memory=policy.window if memory else 0,
        history=policy.window,
        max_tokens=conversation.max_tokens,
    )


def untouched(conversation: Conversation, policy: Policy, plan: Plan) -> Draft:
    """Describe a request that is sent as it is."""
    sent = as_given(conversation)
    sizes = Sizes(*fixed_sizes(conversation, plan), 0, plan.scale.tokens(total(sent)))
    limits = allocate(policy, **dict.fromkeys(Sizes.__struct_fields__, policy.window))
    fitted = Fitted(conversation.body, (), sizes, sizes, limits)
    return Draft(fitted, sent, Cut(), Places([], len(sent)), _weight(conversation, sent))


def draft(conversation: Conversation, policy: Policy, plan: Plan) -> Draft:
    limits = limits_for(conversation, policy, plan, any(plan.memory))
    if conversation.is_partial or not conversation.steps:
        return untouched(conversation, policy, plan)
    form, scale = conversation.form, plan.scale
    note_room = ceil(NOTE_TOKENS * scale.text)
    if plan.summary:
        note_room = max(note_room, min(SUMMARY_TOKENS, policy.maximum("history") // 10))
    history = _trimmed(conversation, policy, plan, limits.history, note_room)
    sent, changes = history.render()
    cut = history.trimmer.cut
    if history.trimmer.has_dropped:
        note = plan.summary and within(plan.summary(cut.dropped), "summary", note_room, scale)[0]
        _insert(conversation, sent, 0, ours(conversation, note or NOTE, Kind.SUMMARY))
        changes += [Change("summarized", (), scale.count(note))] if note else []
    kept = scale.tokens(total(sent))
    offered = sum(map(scale.count, plan.memory))
    memory, is_whole = _add_memory(conversation, sent, plan, limits.memory)
    changes += [Change("memory_added", (), memory)] if memory else []
    changes += [] if is_whole else [Change("memory_cut", (), memory - offered)]
    fixed = fixed_sizes(conversation, plan)
    before = Sizes(*fixed, offered, scale.tokens(given_weight(conversation)))
    after = Sizes(*fixed, memory, kept)

    messages = conversation.messages[: conversation.start] + [one.message for one in sent]
    body = {**conversation.body, form.messages_key: messages}
    if history.binds and _lost_its_lead(conversation, cut):
        del body["thinking"]
        changes.append(Change("thinking_disabled", detail="until the user's next message"))
    places = choose_places(conversation, sent, continues=plan.continues)
    rules = rules_for(form, conversation.model)
    if plan.ttl and rules.breakpoints and 2 * after.total >= rules.minimum:
        ttl = plan.ttl if plan.ttl in form.ttls else form.ttls[0]
        body, marks = with_breakpoints(conversation, body, sent, places, ttl)
        changes += marks
    if not changes and body.keys() == conversation.body.keys():
        body = {**body, form.messages_key: conversation.body[form.messages_key]}
    fitted = Fitted(body, tuple(changes), before, after, limits)
    return Draft(fitted, sent, cut, places, _weight(conversation, sent))


def _trimmed(
    conversation: Conversation, policy: Policy, plan: Plan, limit: int, note: int
) -> History:
    giant = int(policy.maximum("history") / 2 / Scale.usual(conversation.model).text)
    history = History(
        conversation,
        plan.scale,
        giant=giant,
        note=note,
        pin=plan.pin,
        has_memory=bool(plan.memory[1]),
    )
    trimmer, steps = history.trimmer, conversation.steps
    if plan.cut is None:
        history.replay(limit)
    else:
        history.resume(plan.cut)
    if plan.unbind and history.binds:
        trimmer.resume(structs.replace(trimmer.cut, bare=len(steps)))
    # A trim costs a tool loop its bound thinking, so one that can wait does.
    is_free = plan.expired and (steps[-1].opens_turn or not history.binds)
    trimmer.trim(int(limit * plan.squeeze), expired=is_free)
    if (excess := trimmer.tokens - limit) > 0:
        raise BudgetError(
            f"history: the first message, pinned messages and the newest step take about "
            f"{trimmer.tokens:,} tokens, {excess:,} over the limit of {limit:,}; shorten or unpin "
            "them, or raise max_history",
            "history",
            excess,
        )
    return history


def _add_memory(
    conversation: Conversation, sent: list[Sent], plan: Plan, limit: int
) -> tuple[int, bool]:
    """Return the tokens that were added, and whether that is all of the memory."""
    stable, all_stable = within(plan.memory[0], "memory", limit, plan.scale)
    used = plan.scale.count(stable)
    relevant, all_relevant = within(plan.memory[1], "memory", limit - used, plan.scale)
    if relevant:
        _insert(conversation, sent, conversation.turn, ours(conversation, relevant, Kind.MEMORY))
    if stable:
        sent.insert(0, ours(conversation, stable, Kind.MEMORY, BEFORE_HISTORY))
    return used + plan.scale.count(relevant), all_stable and all_relevant


def _insert(conversation: Conversation, sent: list[Sent], step: int, message: Sent) -> None:
    """Put a message of ours after a step, but before a system message that closes it."""
    end = conversation.steps[step].end
    at = next((at for at, one in enumerate(sent) if one.index >= end), len(sent))
    while (given := sent[at - 1].index) >= 0 and conversation.facts[
        given
    ].speaker is Speaker.SYSTEM:
        at -= 1
    sent.insert(at, message)


def _lost_its_lead(conversation: Conversation, cut: Cut) -> bool:
    """With a fixed thinking budget, Claude refuses a turn that does not begin with thinking."""
    thinking: Json = conversation.body.get("thinking") or {}
    return thinking.get("type") == "enabled" and cut.bare > conversation.turn + 1


def _weight(conversation: Conversation, sent: list[Sent]) -> Weight:
    return conversation.system + conversation.tool_facts.weight + total(sent)
