"""Make a tool set smaller, by the least harmful steps first."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, Literal, NamedTuple, get_args

from msgspec import Struct

from carrycost.errors import InputError, require_one_of
from carrycost.tools.schema import reference_fault
from carrycost.tools.size import tool_tokens
from carrycost.tools.trimming import prose
from carrycost.tools.trimming.boilerplate import without_boilerplate, without_repeats
from carrycost.tools.trimming.diff import removed, tool_diff
from carrycost.tools.trimming.filler import without_filler
from carrycost.tools.trimming.use import Use, tool_uses
from carrycost.wire.tools import Tool, read_tools, with_tools

Step = Literal[
    "boilerplate", "repeats", "filler", "descriptions", "enums", "tools", "parameters", "terse"
]
STEPS: tuple[Step, ...] = get_args(Step)  # least harmful first
_LOSSLESS = STEPS[:2]  # the others run only to reach a budget, or when named
EVIDENCE_STEPS: tuple[Step, ...] = ("enums", "tools", "parameters")
MIN_CALLS = 10


class ToolCall(NamedTuple):
    """One call that a model made. Without `arguments` it only shows that the tool is in use."""

    tool: str
    arguments: Mapping[str, object] | None = None


class Saving(Struct, frozen=True, kw_only=True):
    """What one step took off."""

    step: Step
    tools: int  # how many it changed or dropped
    tokens: int


class Loss(Struct, frozen=True, kw_only=True):
    """Something that a tool's definition no longer says."""

    step: Step
    tool: str
    place: str  # such as `currency.enum`; empty where the whole tool went
    what: str


class Trimmed(Struct, frozen=True, kw_only=True):
    """A smaller tool set, and how it came about. Token counts are plain estimates."""

    definitions: Any  # in the form that was given
    tokens_before: int  # without the tools that load on demand
    tokens_after: int
    tools_before: int
    tools_after: int
    budget: int | None
    fits: bool  # True without a budget
    savings: list[Saving]
    losses: list[Loss]  # those of the most harmful step first
    dropped: list[str]
    calls: int  # the evidence: calls to tools of this set
    tools_called: int
    warnings: list[str]
    diff: str


def trim(
    definitions: object,
    *,
    calls: Iterable[tuple[str, Mapping[str, object] | None]] = (),
    budget: int | None = None,
    steps: Sequence[Step] | None = None,
    keep: Sequence[str] = (),
    min_calls: int = MIN_CALLS,
) -> Trimmed:
    """Return a smaller copy of tool definitions in Anthropic, OpenAI, Gemini or MCP form.

    By default every fact stays: only stock phrases and what is said twice go. Steps that lose
    something run when `steps` names them, or as far as a `budget` in tokens needs; check `fits`.
    `losses` lists what went. Tools that match a glob in `keep` are left as they are.

    `calls` are the evidence for the steps `enums`, `tools` and `parameters`, which need
    `min_calls` of them. Every one of the calls that was valid stays valid.

    The result is the same for the same input. Apply it between sessions: changing the tools
    within one breaks the prompt cache.
    """
    evidence = partial(tool_uses, calls=calls)
    return trim_by(evidence, definitions, budget, steps, keep, min_calls)


def trim_by(
    evidence: Callable[[list[Tool]], list[Use]],
    definitions: object,
    budget: int | None,
    steps: Sequence[Step] | None,
    keep: Sequence[str],
    min_calls: int,
) -> Trimmed:
    """Trim as `trim` does. `evidence` gives each tool's use, once the arguments are checked."""
    chosen = _chosen_steps(steps, budget, min_calls)
    tools = read_tools(definitions)
    uses = evidence(tools)
    seen = sum({tool.name: use.calls for tool, use in zip(tools, uses, strict=True)}.values())
    patterns = [keep] if isinstance(keep, str) else keep
    fixed = _forced_names(definitions)

    def drop(tool: Tool, use: Use) -> Tool | None:
        # A cache mark on a tool covers all before it, and a tool on demand costs nothing unused.
        is_wanted = tool.name in fixed or tool.on_demand or "cache_control" in tool.written
        return tool if use.calls or seen < min_calls or is_wanted else None

    edits: dict[Step, Callable[[Tool, Use], Tool | None]] = {
        "boilerplate": lambda tool, _: without_boilerplate(tool),
        "repeats": lambda tool, _: without_repeats(tool),
        "filler": lambda tool, _: without_filler(tool),
        "descriptions": lambda tool, _: prose.to_the_point(tool),
        "enums": lambda tool, use: use.with_narrow_enums(tool, min_calls),
        "tools": drop,
        "parameters": lambda tool, use: use.without_unused_parameters(tool, min_calls),
        "terse": lambda tool, _: prose.warnings_only(tool),
    }
    draft = _Draft(tools, uses, patterns, budget)
    savings = [saving for step in chosen if (saving := draft.apply(step, edits[step])).tools]
    pairs = list(zip(tools, draft.tools, strict=True))
    return Trimmed(
        definitions=with_tools(definitions, draft.tools),
        tokens_before=sum(map(_carried, tools)),
        tokens_after=draft.tokens,
        tools_before=len(tools),
        tools_after=sum(tool is not None for tool in draft.tools),
        budget=budget,
        fits=budget is None or draft.tokens <= budget,
        savings=savings,
        losses=sorted(draft.losses, key=lambda loss: -STEPS.index(loss.step)),
        dropped=[old.name for old, new in pairs if new is None],
        calls=seen,
        tools_called=len({tool.name for tool, use in zip(tools, uses, strict=True) if use.calls}),
        warnings=[*set_warnings(tools), *_unmatched(patterns, tools)],
        diff="".join(tool_diff(old, new) for old, new in pairs),
    )


def set_warnings(tools: Sequence[Tool]) -> list[str]:
    """Say what is odd about a set, though it can still be measured and trimmed."""
    names = Counter(tool.name for tool in tools if not tool.built_in)
    return [
        *(f"{name} is defined {count} times" for name, count in names.items() if count > 1),
        *(
            f"{tool.name}: {fault}; it is counted as written, without expanding references"
            for tool in tools
            if (fault := reference_fault(tool.schema or {}))
        ),
    ]


class _Draft:
    """The set as the steps so far have left it."""

    def __init__(
        self, tools: list[Tool], uses: list[Use], keep: Sequence[str], budget: int | None
    ) -> None:
        self.tools: list[Tool | None] = list(tools)
        self.tokens = sum(map(_carried, tools))
        self.losses: list[Loss] = []
        self._uses, self._budget = uses, budget
        self._open = [
            index
            for index, tool in enumerate(tools)
            if not tool.built_in and not any(fnmatchcase(tool.name, glob) for glob in keep)
        ]

    def apply(self, step: Step, edit: Callable[[Tool, Use], Tool | None]) -> Saving:
        """Edit the tools that gain most first, so that a budget touches as few as it can."""
        proposals = []
        for index in () if self._fits() else self._open:
            if old := self.tools[index]:
                new = edit(old, self._uses[index])
                if new is None or tool_tokens(new) < tool_tokens(old):
                    proposals.append((_carried(old) - _carried(new), index, old, new))
        changed, before = 0, self.tokens
        for gain, index, old, new in sorted(proposals, key=lambda proposal: -proposal[0]):
            if self._fits():
                break
            self.tools[index] = new
            self.tokens -= gain
            changed += 1
            if step not in _LOSSLESS:
                self.losses += (
                    Loss(step=step, tool=old.name, place=place, what=what)
                    for place, what in removed(old, new)
                    if what
                )
        return Saving(step=step, tools=changed, tokens=before - self.tokens)

    def _fits(self) -> bool:
        return self._budget is not None and self.tokens <= self._budget


def _carried(tool: Tool | None) -> int:
    return 0 if tool is None or tool.on_demand else tool_tokens(tool)


def _chosen_steps(steps: Sequence[Step] | None, budget: int | None, min_calls: int) -> list[Step]:
    if budget is not None and budget < 0:
        raise InputError(f"budget is {budget}; a token count cannot be negative")
    if min_calls < 1:
        raise InputError(f"min_calls is {min_calls}; evidence is at least 1 call")
    if steps is None:
        return list(_LOSSLESS if budget is None else STEPS)
    for step in steps:
        require_one_of("a step", step, STEPS)
    return [step for step in STEPS if step in steps]


def _forced_names(definitions: object) -> set[object]:
    """Return the tool that a request body's `tool_choice` insists on."""
    choice = definitions.get("tool_choice") if isinstance(definitions, dict) else None
    named = choice.get("function", choice) if isinstance(choice, dict) else None
    return {str(named.get("name"))} if isinstance(named, dict) else set()


def _unmatched(patterns: Sequence[str], tools: list[Tool]) -> list[str]:
    return [
        f"no tool matches {glob!r}, which was to be kept"
        for glob in patterns
        if not any(fnmatchcase(tool.name, glob) for tool in tools)
    ]
