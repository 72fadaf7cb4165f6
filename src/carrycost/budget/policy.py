"""A policy: how a window is shared among system, tools, memory, history and the answer."""

from collections.abc import Mapping

from msgspec import Struct, structs

from carrycost.errors import InputError
from carrycost.wire.scope import MEMORY_TIERS

CATEGORIES = ("system", "tools", "memory", "history")
_MAX_TOKENS = 10**10  # far above any window, and well within a float
_SCALED = (*CATEGORIES, "reserve", *(f"max_{name}" for name in CATEGORIES))
_DEFAULT_MAXIMA = {"system": 6_000, "tools": 22_000, "memory": 60_000, "history": 80_000}


class _LeftOut(int):
    """A base that the caller did not give."""


class Policy(Struct, frozen=True, kw_only=True):
    """Token limits for a window. One that cannot be met raises `InputError` when it is made.

    `system`, `tools`, `memory` and `history` are the base. One that you give is also its
    maximum, unless a `max_` figure says more; one that you leave out is as in the default preset.
    `reserve` is never spent. `headroom` is the part of `window` that is kept for the answer, and
    a long answer may borrow up to `max_answer`. `memory_tiers` divides the memory base among a
    memory's tiers, and is kept as pairs.
    """

    system: int = _LeftOut(5_000)
    tools: int = _LeftOut(15_000)
    memory: int = _LeftOut(30_000)
    history: int = _LeftOut(40_000)
    reserve: int = 24_000
    max_system: int | None = None
    max_tools: int | None = None
    max_memory: int | None = None
    max_history: int | None = None
    window: int = 200_000
    headroom: int = 8_000
    max_answer: int = 16_000
    memory_tiers: Mapping[str, int] | tuple[tuple[str, int], ...] = ()

    def __post_init__(self) -> None:
        for name, maximum in _DEFAULT_MAXIMA.items():
            if type(base := getattr(self, name)) is _LeftOut:
                structs.force_setattr(self, name, int(base))
                if getattr(self, f"max_{name}") is None:
                    structs.force_setattr(self, f"max_{name}", maximum)
        structs.force_setattr(self, "memory_tiers", tuple(dict(self.memory_tiers).items()))
        if faults := self._bad_figures() or self._conflicts():
            raise InputError(*faults)

    @staticmethod
    def preset(name: str) -> "Policy":
        """Return `default`, `support`, `coding` or `chat`."""
        if name.lower() not in PRESETS:
            raise InputError(f"unknown preset {name!r}; use one of {', '.join(PRESETS)}")
        return PRESETS[name.lower()]

    @property
    def request_budget(self) -> int:
        """The window without the answer's headroom."""
        return self.window - self.headroom

    def maximum(self, category: str) -> int:
        """Return the most that `system`, `tools`, `memory` or `history` can be given."""
        limit: int | None = getattr(self, f"max_{category}")
        return int(getattr(self, category)) if limit is None else limit

    def static(self) -> "Policy":
        """Return this policy without its maxima, so that no category grows past its base."""
        return self._with(dict.fromkeys(f"max_{name}" for name in CATEGORIES))

    def for_window(self, window: int, *, scale: bool = False) -> "Policy":
        """Return this policy for another window.

        On a smaller one every figure shrinks in proportion. On a larger one they stay as
        written, unless `scale` is set.
        """
        if window <= self.headroom:
            raise InputError(
                f"a window of {window:,} leaves nothing beside the answer's headroom of "
                f"{self.headroom:,}; use a larger window or a policy with less headroom"
            )
        if window >= self.window and not scale:
            return self._with({"window": window})
        new, old = window - self.headroom, self.request_budget
        figures = {name: getattr(self, name) for name in _SCALED}
        scaled = {name: size * new // old for name, size in figures.items() if size is not None}
        tiers = {name: size * new // old for name, size in dict(self.memory_tiers).items()}
        return self._with({**scaled, "window": window, "memory_tiers": tiers})

    def _with(self, changes: dict[str, object]) -> "Policy":
        return Policy(**{**structs.asdict(self), **changes})

    def _bad_figures(self) -> list[str]:
        figures = structs.asdict(self)
        figures |= {f"memory_tiers.{name}": size for name, size in figures.pop("memory_tiers")}
        return [
            fault
            for name, size in figures.items()
            if not (size is None and name in _SCALED[5:]) and (fault := _fault(name, size))
        ]

    def _conflicts(self) -> list[str]:
        faults = [
            f"max_{name} is {self.maximum(name):,}, under its base of {getattr(self, name):,}"
            for name in CATEGORIES
            if self.maximum(name) < getattr(self, name)
        ]
        if not 0 < self.headroom < self.window:
            return [*faults, f"headroom must be above 0 and under the window of {self.window:,}"]
        if self.max_answer < self.headroom:
            faults.append(f"max_answer is {self.max_answer:,}, under headroom ({self.headroom:,})")
        base = self.system + self.tools + self.memory + self.history + self.reserve
        settled = self.maximum("system") + self.maximum("tools") + self.reserve
        for what, total in (("the base", base), ("max_system, max_tools", settled)):
            if total > self.request_budget:
                faults.append(
                    f"{what} and the reserve add up to {total:,}, which is "
                    f"{total - self.request_budget:,} more than the {self.request_budget:,} that a "
                    f"window of {self.window:,} leaves for the request"
                )
                break
        tiers = dict(self.memory_tiers)
        if (shared := sum(tiers.values())) > self.memory:
            faults.append(f"memory_tiers add up to {shared:,}, over memory ({self.memory:,})")
        for name in sorted(tiers.keys() - set(MEMORY_TIERS), key=str):
            faults.append(f"memory_tiers has {name!r}; use {', '.join(MEMORY_TIERS)}")
        return faults


def token_count(name: str, size: int) -> int:
    if fault := _fault(name, size):
        raise InputError(fault)
    return size


def _fault(name: str, size: object) -> str:
    if type(size) is int and abs(size) > _MAX_TOKENS:
        return f"{name} is too large; a token count is at most {_MAX_TOKENS:,}"
    if type(size) is not int or size < 0:
        return f"{name} is {size!r}; a token count is a whole number, zero or more"
    return ""


PRESETS = {
    "default": Policy(),
    "support": Policy(system=4_000, tools=6_000, memory=10_000, history=20_000, reserve=152_000),
    "coding": Policy(system=8_000, tools=25_000, memory=50_000, history=70_000, reserve=39_000),
    "chat": Policy(
        tools=9_000, reserve=108_000, memory_tiers={"summaries": 18_000, "preferences": 12_000}
    ).static(),
}
