"""The trimming rule: rarely and deeply, between two watermarks. It sees sizes and no text.

Every edit to history rewrites the cache from there on, so history is left alone until it passes
its limit and is then cut to the low watermark. The cut only ever moves forward and depends only
on the steps so far, so any process that feeds in the same conversation arrives at the same cut.
"""

from msgspec import Struct

LOW_WATERMARK = 0.4  # of the limit; history then averages about two thirds of it
_RECENT_SHARE = 0.5  # of the low watermark: the newest steps, whose results are not yet old


class Step(Struct, gc=False):
    """What stays or goes as a whole: a user's message, or an answer with its tools' results."""

    tokens: int  # without thinking
    lean: int  # the same, once its results are digests or stubs
    thinking: int = 0
    opens_turn: bool = False  # a user's message
    pinned: bool = False
    leads: bool = False  # a turn's first answer, where the turn is invalid without its thinking


class Cut(Struct, frozen=True, array_like=True, gc=False):
    """How far each kind of trimming has come, as a number of steps from the start."""

    dropped: int = 0  # gone, except what is pinned and the opening of the turn that was cut into
    stubbed: int = 0
    bare: int = 0  # without thinking


class Trimmer:
    """Add a conversation's steps in order, and call `trim` wherever a request is made.

    `note` is the size of what stands in for dropped steps. With `binds_thinking`, thinking is
    valid only behind an unchanged conversation, so a trim removes all there is. With
    `sheds_thinking`, thinking ends with its turn. The work is linear in the number of steps.
    """

    def __init__(
        self,
        *,
        note: int = 0,
        binds_thinking: bool = False,
        sheds_thinking: bool = False,
        low: float = LOW_WATERMARK,
    ) -> None:
        self.tokens = 0  # of what is kept, the note included
        self.has_dropped = False
        self._note, self._low = note, low
        self._binds, self._sheds = binds_thinking, sheds_thinking
        self._steps: list[Step] = []
        self._dropped = self._stubbed = self._bare = 0
        self._turn = 0  # the step that opened the current turn
        self._pinned = {0}
        self._passed_pins: list[int] = []
        self._opening: list[int] = []  # held for as long as the rest of their turn is

    @property
    def cut(self) -> Cut:
        return Cut(self._dropped, self._stubbed, self._bare)

    def add(self, step: Step) -> None:
        index = len(self._steps)
        self._steps.append(step)
        self.tokens += step.tokens + step.thinking
        if step.opens_turn:
            self._turn = index
            if self._sheds:
                self._strip_until(index)
        if step.pinned:  # an answer makes no sense, and may be invalid, without its question
            if self.is_stubbed(self._turn):
                self.tokens += self._steps[self._turn].tokens - self._steps[self._turn].lean
            self._pinned.update((index, self._turn))

    def trim(self, limit: int, *, expired: bool = False) -> bool:
        """Trim if history is over `limit`, and say whether anything changed.

        When the cache has `expired` a trim costs nothing, so one that is near is made now.
        `tokens` stays over the limit only if what must be kept is over it.
        """
        low = int(limit * self._low)
        near = (low + limit) // 2
        before = self.tokens
        if before <= (near if expired else limit):
            return False
        cut, last = self.cut, len(self._steps) - 1
        if self._binds:
            self._strip_until(last + 1)
        recent = self._recent(int(low * _RECENT_SHARE))
        self._stub_down_to(low, recent)
        self._drop_turns_down_to(low, min(recent, self._turn))
        # The current turn loses steps only when it has outgrown the limit on its own.
        alone = before > limit and self._dropped == cut.dropped
        if self.tokens > (near if alone else limit):
            self._drop_down_to(low, recent)
        if self.tokens > limit:
            self._stub_down_to(low, last)
            self._drop_down_to(low, last)
        if self.tokens > limit:
            self._stub_down_to(limit, last + 1)
        return self.tokens != before

    def resume(self, cut: Cut) -> None:
        """Move to a cut that an earlier request of this conversation arrived at."""
        self._strip_until(cut.bare)
        self._stub_down_to(-1, cut.stubbed)
        self._drop_down_to(-1, cut.dropped)

    def kept(self) -> list[int]:
        """Return the steps that are sent, in order. The note follows the first of them."""
        held = sorted({*self._passed_pins, *self._opening})
        return [*held, *range(self._dropped, len(self._steps))]

    def is_stubbed(self, index: int) -> bool:
        return index < self._stubbed and index not in self._pinned

    def size(self, index: int) -> int:
        """Return a step's tokens as it is sent now."""
        step = self._steps[index]
        visible = step.lean if self.is_stubbed(index) else step.tokens
        return visible if index < self._bare else visible + step.thinking

    def _recent(self, room: int) -> int:
        """Return the first of the newest steps that fit in `room`; the last one always counts."""
        first = len(self._steps) - 1
        room -= self.size(first)
        while first > self._dropped and (room := room - self.size(first - 1)) >= 0:
            first -= 1
        return first

    def _strip_until(self, end: int) -> None:
        for index in range(self._bare, end):
            if index >= self._dropped or index in self._pinned or index in self._opening:
                self.tokens -= self._steps[index].thinking
        self._bare = max(self._bare, end)

    def _stub_down_to(self, goal: int, end: int) -> None:
        while self._stubbed < end and self.tokens > goal:
            if self._stubbed not in self._pinned:
                step = self._steps[self._stubbed]
                self.tokens -= step.tokens - step.lean
            self._stubbed += 1

    def _drop_turns_down_to(self, goal: int, end: int) -> None:
        """Drop whole turns, but cut into one whose rest is over half of what is to be kept."""
        start = self._dropped
        self._drop_down_to(goal, end)
        if self._dropped == start:
            return
        rest = 0
        for index in range(self._dropped, self._turn + 1):
            if self._steps[index].opens_turn:
                self._drop_down_to(-1, index)
                return
            if (rest := rest + self.size(index)) > goal // 2:
                return

    def _drop_down_to(self, goal: int, end: int) -> None:
        while self._dropped < end and self.tokens > goal:
            index = self._dropped
            step = self._steps[index]
            if self._stubbed == index:
                self._stub_down_to(-1, index + 1)
            if index in self._pinned:
                self._passed_pins.append(index)
            elif step.opens_turn or step.leads:
                self._opening.append(index)
            else:
                self._forget(index)
            self._dropped += 1
            if self._steps[self._dropped].opens_turn:
                self._close_turn()

    def _close_turn(self) -> None:
        for index in self._opening:
            if index in self._pinned:  # pinned since, by a later step of its turn
                self._passed_pins.append(index)
            else:
                self._forget(index)
        self._opening.clear()

    def _forget(self, index: int) -> None:
        self.tokens -= self.size(index)
        if not self.has_dropped:
            self.has_dropped = True
            self.tokens += self._note
