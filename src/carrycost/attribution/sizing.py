"""Size every item from the bill: a prompt's growth is the billed size of what entered."""

from carrycost.attribution.layout import EMPTY, Layout
from carrycost.content.apportion import split, split_capped
from carrycost.content.family import billed_per_estimate, keeps_thinking
from carrycost.history.bill import has_placeholder_output
from carrycost.model.session import Kind, Request, Role, Session

# A text item takes at most 4x its plain estimate + 20, so that unlogged growth cannot inflate it.
_CAP_FACTOR = 4
_CAP_EXTRA = 20
# What a prompt that shrank without a marker is taken to have lost, in this order.
_LOST_FIRST = (
    (Kind.THINKING,),
    (Kind.TOOL_RESULT, Kind.IMAGE),
    (Kind.UNLOGGED, Kind.UNEXPLAINED),
)
# Python 3.11 is slow to look up an enum's member, and these are asked of every item.
_THINKING, _IMAGE, _USER = Kind.THINKING, Kind.IMAGE, Kind.USER
_PARTLY_HIDDEN = (Kind.THINKING, Kind.TOOL_CALL)  # more than their text is sent
_FIXED = (Kind.PREFIX, Kind.SYSTEM, Kind.TOOL_DEFINITION)
# A change early in a prompt lays all that follows out again. If every request makes one, that
# grows with the square of the session, so past this many slots long prompts are folded into one.
MAX_LAID_AGAIN = 2_000_000
_FOLDED_DEPTH = 50
UNLOGGED_TOOLS = "tools"  # the signature of a fixed prefix whose system text is logged
UNJOINED = "prompts on the bill"  # that of a bill's event whose conversation is not known


def size_session(session: Session) -> Layout:
    """Return the session's prompts, each exactly as long as it was billed."""
    sizer = _Sizer(session)
    for index, request in enumerate(session.requests):
        sizer.add(index, request)
    return sizer.layout


class _Sizer:
    def __init__(self, session: Session) -> None:
        self.layout = Layout(session.items)
        self._requests = session.requests
        self._most_slots = len(session.items) + MAX_LAID_AGAIN
        self._logs_cuts = session.logs_cuts
        self._thoughtless = {EMPTY}  # slots with no thinking at or below them
        self._unlogged_prefix: list[int] = []  # by request: the size of its context's PREFIX item
        self._index = 0
        self._request = session.requests[0] if session.requests else None
        self._scale = 1.0
        self._cut_sizes: dict[int, int] = {}  # for items that this request sends cut

    def add(self, index: int, request: Request) -> None:
        self._index, self._request = index, request
        self._scale = billed_per_estimate(request.model)
        if request.shrunk or self._cut_sizes:
            self._cut_sizes = self._sizes_after(request.shrunk)
        prompt = request.usage.prompt if request.usage else 0
        if request.parent < 0:
            top = self._start(request, prompt)
        else:
            self._unlogged_prefix.append(self._unlogged_prefix[request.parent])
            top = self._continue(request, self._requests[request.parent], prompt)
        self.layout.top.append(top)
        self.layout.produced.append(self._produce(request))

    def _start(self, request: Request, prompt: int) -> int:
        """What a first prompt holds beyond its logged items is the fixed prefix."""
        new = [*request.prefix, *request.inputs]
        expected = sum(map(self._expected, new))
        has_tools = any(self.layout.items[i].kind is Kind.TOOL_DEFINITION for i in request.prefix)
        prefix = 0 if has_tools or request.whole else max(0, prompt - expected)
        if request.after >= 0 and self._unlogged_prefix[request.after]:
            prefix = min(prefix, self._unlogged_prefix[request.after])
        self._unlogged_prefix.append(prefix)
        # A call outside the conversation whose own conversation is not in this log.
        orphan = request.role in (Role.COMPACTION, Role.SIDE) or not (new or request.outputs)
        top = self._push_invented(EMPTY, Kind.UNLOGGED if orphan else Kind.PREFIX, prefix)
        return self._enter(top, new, prompt - prefix if prompt else expected)

    def _continue(self, request: Request, parent: Request, prompt: int) -> int:
        layout = self.layout
        top, new = layout.top[request.parent], request.inputs
        if len(layout.end) > self._most_slots and layout.depth(top) > _FOLDED_DEPTH:
            top = self._push_invented(EMPTY, Kind.UNEXPLAINED, layout.end[top])
        if request.shrunk:
            top = self._apply_cuts(top)
        if request.prefix != parent.prefix:
            top = self._swap_prefix(top, parent.prefix, request.prefix)
        if not prompt:
            return self._enter(top, new, sum(map(self._expected, new)))
        if not (parent.usage and parent.usage.prompt):
            top = self._first_billed(top, prompt - sum(map(self._expected, new)))
        elif request.model != parent.model and self._scale != billed_per_estimate(parent.model):
            top = self._retokenize(top, new, prompt)
        if not keeps_thinking(request.model):
            top, new = self._end_thinking(top, new, prompt)
        room = prompt - layout.end[top]
        cache_held = request.usage and request.usage.cache_read >= layout.end[top]
        if not cache_held and 2 * room < sum([layout.items[item].estimate for item in new]):
            new = self._without_thinking(new)
            wanted = min(prompt, sum(map(self._expected, new)))
            top = self._shrink(top, wanted - room, -room)
            room = prompt - layout.end[top]
        return self._enter(top, new, room)

    def _enter(self, top: int, new: list[int], room: int) -> int:
        """Add items so that the prompt grows by exactly `room`. Known sizes come first."""
        layout = self.layout
        size, entry, goal = layout.size, layout.entry, layout.end[top] + room
        unsized, known, cut = [], 0, self._cut_sizes
        for item in new:
            if size[item] < 0:
                unsized.append(item)
            else:
                known += cut[item] if item in cut else size[item]
            if entry[item] < 0:
                entry[item] = self._index
        squeezed = self._squeeze(new, room) if known + len(unsized) > room else None
        if squeezed is not None:
            parts = [squeezed[item] for item in unsized]
        elif len(unsized) == 1:
            parts = [min(room - known, self._cap(unsized[0]))]
        else:
            weights, caps = list(map(self._expected, unsized)), list(map(self._cap, unsized))
            parts = split_capped(room - known, weights, caps)
        for item, tokens in zip(unsized, parts, strict=True):
            size[item] = tokens
        sizes = size if squeezed is None else squeezed
        for item in new:
            if tokens := cut[item] if item in cut and squeezed is None else sizes[item]:
                top = layout.push(top, item, tokens)
        if layout.end[top] < goal:
            top = self._push_invented(top, Kind.UNLOGGED, goal - layout.end[top])
        return top

    def _squeeze(self, new: list[int], room: int) -> dict[int, int]:
        """The prompt grew by less than the answer, so not all of its thinking was carried."""
        visible = self._without_thinking(new)
        weights = [self._expected(item) for item in visible]
        thinking = [item for item in new if self.layout.items[item].kind is _THINKING]
        shown = min(room, sum(weights)) if thinking else room
        sizes = dict(zip(visible, split(shown, weights), strict=True))
        hidden = split(room - shown, [self._expected(item) for item in thinking])
        return sizes | dict(zip(thinking, hidden, strict=True))

    def _produce(self, request: Request) -> list[tuple[int, int]]:
        """Share the output count among the answer's blocks, which also sizes them for carrying."""
        layout, usage, outputs = self.layout, request.usage, request.outputs
        for item in outputs:
            layout.entry[item] = self._index
        if usage is None:
            return []
        if not outputs and usage.output:
            kind = Kind.SUMMARY if request.role is Role.COMPACTION else Kind.ANSWER
            outputs = [self._invent(kind, usage.output)]
        items = layout.items
        if has_placeholder_output(request, items):
            weights = [items[item].weight for item in outputs]
            return list(zip(outputs, split(usage.output, weights), strict=True))
        parts = self._share_output(outputs, usage.output, usage.reasoning)
        for item, tokens in parts:
            layout.size[item] = tokens
        return parts

    def _share_output(
        self, outputs: list[int], total: int, reasoning: int
    ) -> list[tuple[int, int]]:
        if len(outputs) == 1 and not reasoning:
            return [(outputs[0], total)]
        items = self.layout.items
        visible = self._without_thinking(outputs)
        thinking = [item for item in outputs if items[item].kind is _THINKING]
        weights = [items[item].weight for item in visible]
        hidden_weights = [items[item].weight for item in thinking]
        if not visible:
            hidden = total
        elif reasoning or not thinking:
            hidden = min(reasoning, total)
        else:  # logged thinking is a summary or empty, so it gets what the rest cannot explain
            shown = int(sum(weights) * self._scale)
            by_weight = total * sum(hidden_weights) // (sum(hidden_weights) + sum(weights))
            hidden = max(total - shown, by_weight)
        if hidden and not thinking:
            thinking, hidden_weights = [self._invent(Kind.THINKING, hidden)], [1]
        parts = split(total - hidden, weights) + split(hidden, hidden_weights)
        return list(zip(visible + thinking, parts, strict=True))

    def _end_thinking(self, top: int, new: list[int], prompt: int) -> tuple[int, list[int]]:
        """Drop earlier thinking at a user's message, if the bill agrees that it went."""
        layout = self.layout
        if not any(layout.items[item].kind is _USER for item in new):
            return top, new
        held, slot = [], top
        while slot not in self._thoughtless:
            if layout.items[layout.item[slot]].kind is _THINKING:
                held.append(slot)
            slot = layout.below[slot]
        visible = self._without_thinking(new)
        if_dropped = sum(map(self._expected, visible)) - sum(map(layout.tokens, held))
        if_kept = sum(map(self._expected, new))
        growth = prompt - layout.end[top]
        if (held or visible != new) and abs(growth - if_kept) < abs(growth - if_dropped):
            return top, new
        top = layout.resize(top, dict.fromkeys(held, 0))
        self._thoughtless.add(top)
        return top, visible

    def _shrink(self, top: int, wanted: int, needed: int) -> int:
        """Free `wanted` tokens from what clients clear, and at least `needed` from anything."""
        layout, sizes, freed = self.layout, {}, 0
        for kinds in self._lost_first(wanted):
            for slot in self._slots_of(top, kinds):
                if (cut := min(wanted - freed, layout.tokens(slot))) <= 0:
                    break
                sizes[slot] = layout.tokens(slot) - cut
                freed += cut
        if freed >= needed:
            return layout.resize(top, sizes)
        # Nothing that clients clear is left: the oldest of the conversation goes, unexplained.
        rest = [slot for slot in layout.slots(top) if slot not in sizes]
        fixed = [slot for slot in rest if layout.items[layout.item[slot]].kind in _FIXED]
        conversation = sorted(set(rest).difference(fixed))
        held = sum(map(layout.tokens, conversation))
        fixed_tokens = sum(map(layout.tokens, fixed))
        if held < needed - freed and wanted - freed < fixed_tokens:  # so the prefix itself shrank
            left = split(fixed_tokens - (wanted - freed), [layout.tokens(slot) for slot in fixed])
            return layout.resize(top, sizes | dict(zip(fixed, left, strict=True)))
        for slot in conversation + fixed:
            if freed < needed:
                sizes[slot] = 0
                freed += layout.tokens(slot)
        return self._push_invented(layout.resize(top, sizes), Kind.UNEXPLAINED, freed - wanted)

    def _lost_first(self, wanted: int) -> tuple[tuple[Kind, ...], ...]:
        """If no result was cleared and the cache broke in the prefix, tools were taken out."""
        assert self._request
        usage, prefix = self._request.usage, self._unlogged_prefix[-1]
        if self._logs_cuts and usage and usage.cache_read < prefix and 2 * wanted < prefix:
            return _LOST_FIRST[0], (Kind.PREFIX,)
        return _LOST_FIRST

    def _sizes_after(self, cuts: tuple[tuple[int, int], ...]) -> dict[int, int]:
        size, items = self.layout.size, self.layout.items
        return {
            item: min(size[item], size[item] * left // max(1, items[item].estimate))
            for item, left in cuts
            if size[item] >= 0
        }

    def _apply_cuts(self, top: int) -> int:
        layout, cut = self.layout, self._cut_sizes
        slots = [slot for slot in layout.slots(top) if layout.item[slot] in cut]
        return layout.resize(top, {s: min(cut[layout.item[s]], layout.tokens(s)) for s in slots})

    def _swap_prefix(self, top: int, old: tuple[int, ...], new: tuple[int, ...]) -> int:
        """Lay the conversation out again behind other tools or system text."""
        layout, gone, swapped = self.layout, {*old, *new}, EMPTY
        for item in new:
            swapped = self._enter(swapped, [item], self._expected(item))
        # A prefix that is logged from here on was part of the unlogged one until now.
        named = 0 if old else layout.end[swapped]
        for slot in layout.slots(top):
            item, tokens = layout.item[slot], layout.tokens(slot)
            tokens -= named if layout.items[item].kind is Kind.PREFIX else 0
            if item not in gone and tokens > 0:
                swapped = layout.push(swapped, item, tokens)
        return swapped

    def _retokenize(self, top: int, new: list[int], prompt: int) -> int:
        """Another tokenizer counts the same conversation, so everything scales together."""
        layout = self.layout
        slots = layout.slots(top)
        entering = sum(map(self._expected, new))
        weights = [layout.tokens(slot) for slot in slots]
        sizes = split(max(0, prompt - entering), weights)
        return layout.resize(top, dict(zip(slots, sizes, strict=True)))

    def _first_billed(self, top: int, before: int) -> int:
        """After requests without usage, a thread that was never billed still lacks its prefix."""
        layout = self.layout
        assert self._request
        if self._unlogged_prefix[-1] or self._request.prefix or before <= layout.end[top]:
            return top
        self._unlogged_prefix[-1] = before - layout.end[top]
        moved = self._push_invented(EMPTY, Kind.PREFIX, self._unlogged_prefix[-1])
        for slot in layout.slots(top):
            moved = layout.push(moved, layout.item[slot], layout.tokens(slot))
        return moved

    def _expected(self, item: int) -> int:
        if (size := self.layout.size[item]) >= 0:
            return self._cut_sizes.get(item, size)
        found = self.layout.items[item]
        assert self._request
        if self._request.usage is None:
            return found.estimate
        return found.weight if found.kind is _IMAGE else int(found.weight * self._scale)

    def _cap(self, item: int) -> int:
        found = self.layout.items[item]
        hidden = found.kind in _PARTLY_HIDDEN
        return _CAP_FACTOR * (found.weight if hidden else found.estimate) + _CAP_EXTRA

    def _without_thinking(self, items: list[int]) -> list[int]:
        return [item for item in items if self.layout.items[item].kind is not _THINKING]

    def _slots_of(self, top: int, kinds: tuple[Kind, ...]) -> list[int]:
        layout = self.layout
        return [slot for slot in layout.slots(top) if layout.items[layout.item[slot]].kind in kinds]

    def _invent(self, kind: Kind, tokens: int) -> int:
        request = self._request
        assert request
        signature = ""
        if kind is Kind.PREFIX and request.prefix:
            signature = UNLOGGED_TOOLS
        elif kind is Kind.PREFIX and request.role is Role.SUBAGENT:
            signature = "subagent"
        elif kind is Kind.UNLOGGED and not request.outputs and request.usage:
            signature = UNJOINED * request.usage.is_summed
        item = self.layout.invent(kind, request.line, request.part, signature)
        self.layout.size[item], self.layout.entry[item] = tokens, self._index
        return item

    def _push_invented(self, top: int, kind: Kind, tokens: int) -> int:
        return self.layout.push(top, self._invent(kind, tokens), tokens) if tokens > 0 else top
