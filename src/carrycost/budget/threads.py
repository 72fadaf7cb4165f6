"""Find what earlier requests of a conversation left behind: its cut, its tools, its summary."""

from collections.abc import Callable
from typing import Any, NamedTuple

from carrycost.budget.conversation import Conversation
from carrycost.budget.errors import warn
from carrycost.budget.record import Change
from carrycost.budget.state import State, Thread
from carrycost.budget.summary import summarise
from carrycost.wire.parts import Json, compact
from carrycost.wire.tools import read_tools

_LOCAL_REACH, _SHARED_REACH = 64, 4  # earlier requests to look for; a shared store is slower


class Past(NamedTuple):
    last: Thread | None = None
    is_repeat: bool = False  # this very request was sent before
    shared: bool = False


def find_past(state: State, conversation: Conversation) -> Past:
    chain, earlier = conversation.chain, conversation.requests
    reach = _SHARED_REACH if state.is_shared else _LOCAL_REACH
    for back, messages in enumerate([len(chain) - 1, *earlier[: -reach - 1 : -1]]):
        if thread := state.get("thread", chain[messages], Thread):
            skipped = back > 1 and not state.is_shared  # another process answered since
            return Past(thread, back == 0, thread.shared or skipped)
    return Past()


class ToolSet(NamedTuple):
    changes: tuple[Change, ...]
    mixed: bool


def settle_tools(
    state: State,
    conversation: Conversation,
    past: Past,
    choose: Callable[[list[Json]], Any] | None,
    *,
    freeze: bool,
) -> ToolSet:
    """Give the conversation the tools that its session began with."""
    given, given_id, last = conversation.tools, conversation.tool_facts.id, past.last
    differs = bool(last and last.given_tools != given_id)
    # Two users may open with the same words. Neither may get the other's tools.
    mixed = bool(last and not conversation.name and (last.mixed or (past.is_repeat and differs)))
    if not given:
        return ToolSet((), mixed)
    tools = None
    if (
        last
        and last.sent_tools
        and (not differs or (freeze and _may_freeze(conversation, past, mixed)))
    ):
        tools = given if last.sent_tools == given_id else state.get("tools", last.sent_tools, list)
    if tools and tools is not given and not _offers_choice(conversation, tools):
        tools = None
    is_frozen = bool(tools)
    if not tools:
        tools = list(choose(given)) if choose else given
    if tools is not given:
        conversation.use_tools(tools)
    if not (last and last.sent_tools == conversation.tool_facts.id):
        state.put("tools", conversation.tool_facts.id, tools)
    if conversation.tool_facts.id == given_id:
        return ToolSet((), mixed)
    if differs and not choose and sorted(map(compact, tools)) != sorted(map(compact, given)):
        warn(
            "the tools changed within a session, which would rewrite the cache; the session's "
            "first set was sent. Start a new conversation, or pass freeze_tools=False"
        )
    detail = "frozen when the session began" if is_frozen else "chosen for this session"
    return ToolSet((Change("tools_replaced", detail=detail),), mixed)


def summary_until(
    state: State, conversation: Conversation, past: Past, summarize: Callable[[str], str], end: int
) -> str:
    """Return the summary of the steps before `end`. It is made once, so the prefix is stable."""

    def key(step: int) -> int:
        return conversation.chain[conversation.steps[step].start]

    if (summary := state.get("summary", key(end), str)) is not None:
        return summary
    start = min(past.last.cut.dropped, end) if past.last else 0
    earlier = state.get("summary", key(start), str) or ""
    try:
        summary = summarise(summarize, conversation, range(start if earlier else 1, end), earlier)
    except Exception as error:  # a lost summary must not cost the user an answer
        warn(f"summarize failed, so old turns were dropped without a new summary: {error!r}")
        summary = earlier
    state.put("summary", key(end), summary)
    return summary


def _may_freeze(conversation: Conversation, past: Past, mixed: bool) -> bool:
    """Another system prompt is another agent; and a conversation's first request is its own."""
    same_agent = past.last is not None and past.last.system == conversation.system_id
    return same_agent and not mixed and bool(conversation.requests)


def _offers_choice(conversation: Conversation, tools: list[Json]) -> bool:
    """A request that forces a tool is refused without it."""
    body = conversation.body
    choice = compact(body.get("tool_choice") or body.get("toolConfig") or "")
    if "name" not in choice.lower():
        return True
    forced = {tool.name for tool in read_tools(conversation.tools) if f'"{tool.name}"' in choice}
    return forced <= {tool.name for tool in read_tools(tools)}
