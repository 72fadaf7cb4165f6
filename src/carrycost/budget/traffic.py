"""Learn from a model's requests: its tokenizer, the TTL that pays, and whether users go on."""

from math import ceil, log
from threading import RLock

from carrycost.budget.cache import Prompt
from carrycost.budget.cache_plan import rules_for
from carrycost.budget.conversation import Conversation
from carrycost.budget.counting import Scale, Weight
from carrycost.budget.fitting import Draft
from carrycost.budget.state import State, Thread, Traffic
from carrycost.budget.ttl import TtlChooser

_REMEMBERED_TOKENS = 1_000_000
_RUNG, _TOLERANCE = 1.25, 1.08  # the reserve covers an estimate that is this much too low
_SURPRISE = 2  # a file behind a URL may be many times its typical size
_LEAST_ATTACHED = 800
_FADE = 0.98  # per conversation
_LEAST_OPENINGS = 15
_WORTH_WRITING_FROM = 0.28  # reads for each write, where a write costs 1.25 and a read 0.1


class Learner:
    """Two processes that share a store may overwrite one another's latest lesson, at no harm."""

    def __init__(self, state: State, ratio: float | None) -> None:
        self._state, self._ratio = state, ratio
        self._choosers: dict[tuple[str, str], TtlChooser] = {}
        self._lock = RLock()

    def usual(self, model: str) -> Scale:
        return Scale.usual(model, self._ratio)

    def traffic(self, model: str) -> Traffic:
        return self._state.get("model", model, Traffic) or Traffic(self.usual(model))

    def agreed(self, model: str, learnt: Scale) -> Scale:
        """Return a scale so coarse that processes which learn apart arrive at the same one."""
        usual = self.usual(model)
        return Scale(_rung(usual.text, learnt.text), _rung(usual.opaque, learnt.opaque))

    def calibrate(self, model: str, weight: Weight, billed: int) -> None:
        with self._lock:
            traffic = self.traffic(model)
            old, new = traffic.scale, traffic.scale.matching(weight, billed)
            # One user's attachment must not shrink what every other user may send.
            is_odd = weight.opaque >= _LEAST_ATTACHED and billed > _SURPRISE * old.tokens(weight)
            if new == old or is_odd:
                return
            share = billed / (billed + traffic.tokens)
            traffic.scale = Scale(
                old.text + share * (new.text - old.text),
                old.opaque + max(share, 0.5) * (new.opaque - old.opaque),
            )
            traffic.tokens = min(traffic.tokens + billed, _REMEMBERED_TOKENS)
            self._state.put("model", model, traffic)

    def observe(
        self, conversation: Conversation, draft: Draft, last: Thread | None, now: int
    ) -> str:
        """Count a request, which follows `last` in its conversation. Return the best TTL."""
        prompt, by_index = _prompt(conversation, draft)
        key = conversation.form.name, conversation.model
        with self._lock:
            traffic = self.traffic(conversation.model)
            if key not in self._choosers:
                self._choosers[key] = TtlChooser(rules_for(conversation.form, conversation.model))
            chooser = self._choosers[key]
            chooser.costs |= traffic.ttl_costs
            if last and self._state.is_shared and conversation.requests:  # sent by another process
                chooser.assume(prompt.keys[1], last.time)
                if last.cut.stubbed == draft.cut.stubbed:
                    chooser.assume(
                        prompt.keys[by_index.get(conversation.requests[-1], 1)], last.time
                    )
            chooser.observe(prompt, [place + 1 for place in draft.places.wanted], now)
            traffic.ttl_costs = dict(chooser.costs)
            if not conversation.requests:
                traffic.openings = traffic.openings * _FADE + 1
                traffic.continuations *= _FADE
            elif len(conversation.requests) == 1:
                traffic.continuations += 1
            self._state.put("model", conversation.model, traffic)
            return chooser.best.name


def is_continued(traffic: Traffic) -> bool:
    """Say whether enough first requests get a second one for caching them to pay."""
    enough = traffic.continuations >= _WORTH_WRITING_FROM * traffic.openings
    return enough or traffic.openings < _LEAST_OPENINGS


def _rung(usual: float, learnt: float) -> float:
    return usual * _RUNG ** max(0, ceil(log(learnt / usual / _TOLERANCE, _RUNG)))


def _prompt(conversation: Conversation, draft: Draft) -> tuple[Prompt, dict[int, int]]:
    """Return the prompt, and how many of its blocks each number of given messages reaches to."""
    sizes, weight = draft.fitted.after, draft.weight
    per_token = sizes.total / max(1, weight.text + weight.opaque)
    prompt, by_index = Prompt(conversation.model), {}
    prompt.add((conversation.tool_facts.id, conversation.system_id), sizes.system + sizes.tools)
    for blocks, one in enumerate(draft.sent, 2):
        prompt.add(one.id, int((one.text + one.opaque) * per_token))
        by_index[one.index + 1] = blocks
    return prompt, by_index
