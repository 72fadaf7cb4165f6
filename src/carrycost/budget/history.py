"""Apply the trimming rule to a conversation's messages."""

from collections import defaultdict
from math import ceil

from msgspec import Struct

from carrycost.budget.cache_rules import binds_thinking
from carrycost.budget.conversation import Conversation, Pin, Span
from carrycost.budget.counting import Scale, Weight, read_messages
from carrycost.budget.record import Change, ChangeKind
from carrycost.budget.stubs import floor_for, lean_weight, stubs_of
from carrycost.budget.trimming import Cut, Step, Trimmer
from carrycost.content.family import keeps_thinking
from carrycost.content.weight import weigh
from carrycost.model.session import Kind
from carrycost.wire.form import Speaker
from carrycost.wire.parts import Json

NOTE = "[Earlier messages were removed here to fit the context budget.]"
NOTE_TOKENS = weigh(NOTE)
BEFORE_HISTORY = -2  # the index of memory that stays the same from turn to turn


class Sent(Struct, gc=False):
    """A message as it goes to the provider."""

    message: Json
    index: int  # among the messages as they were given; negative for one of ours
    id: int  # differs between two versions of one message
    text: int
    opaque: int
    marks: tuple[str, ...] = ()
    blocks: int = 1
    kind: Kind | None = None  # of one of ours: MEMORY or SUMMARY


def as_given(conversation: Conversation) -> list[Sent]:
    """Return the history untouched."""
    sent, thinks_from = [], _thinking_billed_from(conversation)
    for at in range(conversation.start, len(conversation.facts)):
        f = conversation.facts[at]
        opaque = f.opaque + f.thinking * (at >= thinks_from)
        sent.append(Sent(conversation.messages[at], at, f.id, f.text, opaque, f.marks, f.blocks))
    return sent


def given_weight(conversation: Conversation) -> Weight:
    facts = conversation.facts[conversation.start :]
    thinking = sum([f.thinking for f in conversation.facts[_thinking_billed_from(conversation) :]])
    return Weight(sum([f.text for f in facts]), sum([f.opaque for f in facts]) + thinking)


def _thinking_billed_from(conversation: Conversation) -> int:
    """Older models ignore the thinking of earlier turns."""
    is_ignored = conversation.steps and not keeps_thinking(conversation.model)
    return conversation.steps[conversation.turn].start if is_ignored else 0


def total(sent: list[Sent]) -> Weight:
    return Weight(sum([one.text for one in sent]), sum([one.opaque for one in sent]))


def ours(conversation: Conversation, text: str, kind: Kind, index: int = -1) -> Sent:
    message = conversation.form.user_message(text)
    (facts,) = read_messages(conversation.form, [message])
    return Sent(message, index, facts.id, facts.text, 0, kind=kind)


class History:
    """One conversation under the trimming rule. `giant` is as in `floor_for`."""

    def __init__(
        self,
        conversation: Conversation,
        scale: Scale,
        *,
        giant: int,
        note: int,
        pin: Pin | None,
        has_memory: bool,
    ) -> None:
        self._conversation, self._scale, self._giant = conversation, scale, giant
        self.binds = conversation.form.is_claude and binds_thinking(conversation.model)
        # Bound thinking does not outlive the memory that stood before it.
        sheds = not keeps_thinking(conversation.model) or (self.binds and has_memory)
        self.trimmer = Trimmer(note=note, binds_thinking=self.binds, sheds_thinking=sheds)
        self._floors: dict[int, int] = {}  # by step
        self._steps = self._sized(pin)

    def replay(self, limit: int) -> None:
        """Trim wherever a request was made, as a process that saw them all would have."""
        trimmer = self.trimmer
        for step in self._steps:
            if not step.opens_turn and trimmer.tokens > limit:
                trimmer.trim(limit)
            trimmer.add(step)

    def resume(self, cut: Cut) -> None:
        for step in self._steps:
            self.trimmer.add(step)
        count = len(self._steps)
        self.trimmer.resume(
            Cut(min(cut.dropped, count - 1), min(cut.stubbed, count), min(cut.bare, count))
        )

    def render(self) -> tuple[list[Sent], list[Change]]:
        """Return the messages that are kept, and what became of the others."""
        conversation, trimmer, scale = self._conversation, self.trimmer, self._scale
        form, messages, all_facts = conversation.form, conversation.messages, conversation.facts
        bare = trimmer.cut.bare
        sent: list[Sent] = []
        touched: dict[ChangeKind, list[int]] = defaultdict(list)
        saved: dict[ChangeKind, float] = defaultdict(float)
        reached = conversation.start
        for number in trimmer.kept():
            span, stubbed = conversation.steps[number], trimmer.is_stubbed(number)
            if span.start > reached:
                self._drop(range(reached, span.start), sent, touched["dropped"])
            reached = span.end
            for at in range(span.start, span.end):
                f = all_facts[at]
                one = Sent(messages[at], at, f.id, f.text, f.opaque, f.marks, f.blocks)
                if stubbed and f.results:
                    stubs = stubs_of(form, one.message, f, self._floors[number])
                    if any(stubs.texts):
                        one.message = form.with_results(one.message, iter(stubs.texts))
                        one.id, one.text, one.opaque = ~f.id, stubs.weight.text, stubs.weight.opaque
                        one.marks = f.marks and tuple(form.marks(one.message))
                        kind: ChangeKind = "digested" if stubs.digested else "stubbed"
                        touched[kind].append(at)
                        saved[kind] += (f.text - one.text) * scale.text
                        saved[kind] += (f.opaque - one.opaque) * scale.opaque
                if number >= bare:
                    one.opaque += f.thinking
                elif f.thinking and self.binds:
                    touched["thinking_removed"].append(at)
                    saved["thinking_removed"] += f.thinking * scale.opaque
                    if (message := form.without_thinking(one.message)) is None:
                        self._drop(range(0), sent, touched["dropped"])
                        continue
                    one.message, one.id = message, ~f.id
                sent.append(one)
        gone = [all_facts[at] for at in touched["dropped"]]
        thinks = keeps_thinking(conversation.model)
        opaque = sum([f.opaque + f.thinking * thinks for f in gone])
        saved["dropped"] = scale.tokens(Weight(sum([f.text for f in gone]), opaque))
        changes = [Change(k, tuple(at), -round(saved[k])) for k, at in touched.items() if at]
        return sent, changes

    def _drop(self, indexes: range, sent: list[Sent], dropped: list[int]) -> None:
        """Claude takes a system message only before an answer, so it goes with that answer."""
        facts = self._conversation.facts
        while self._conversation.form.is_claude and sent:
            if facts[sent[-1].index].speaker is not Speaker.SYSTEM:
                break
            dropped.append(sent.pop().index)
        dropped += indexes

    def _sized(self, pin: Pin | None) -> list[Step]:
        conversation, all_facts = self._conversation, self._conversation.facts
        per_text, per_opaque = self._scale.text, self._scale.opaque
        must_lead = conversation.form.is_claude and not self.binds
        steps: list[Step] = []
        for span in conversation.steps:
            facts = all_facts[span.start]
            is_plain = not (facts.thinking or facts.results or facts.is_compaction)
            if is_plain and span.end - span.start == 1:  # all there is in most chats
                tokens = ceil(facts.text * per_text + facts.opaque * per_opaque)
                step = Step(tokens, tokens, 0, span.opens_turn)
            else:
                step = self._step(len(steps), span)
                step.leads = (
                    must_lead and step.thinking > 0 and bool(steps) and steps[-1].opens_turn
                )
            if pin and not step.pinned:
                step.pinned = any(map(pin, conversation.messages[span.start : span.end]))
            steps.append(step)
        return steps

    def _step(self, number: int, span: Span) -> Step:
        in_step = self._conversation.facts[span.start : span.end]
        per_text, per_opaque = self._scale.text, self._scale.opaque
        results = [one.text + one.opaque for facts in in_step for one in facts.results]
        floor = self._floors[number] = floor_for(results, self._giant)
        tokens = lean = thinking = 0.0
        pinned = False
        for facts in in_step:
            tokens += facts.text * per_text + facts.opaque * per_opaque
            text, opaque = lean_weight(facts, floor)
            lean += text * per_text + opaque * per_opaque
            thinking += facts.thinking * per_opaque
            pinned |= facts.is_compaction
        return Step(ceil(tokens), ceil(lean), ceil(thinking), span.opens_turn, pinned)
