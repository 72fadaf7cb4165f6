"""Replace bulky results by their digests."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from carrycost.advice.levers.lever import (
    Candidate,
    Flag,
    FlagKind,
    LeverClass,
    SourceLever,
    carried,
    listed,
    sources_named,
    typical_size,
)
from carrycost.advice.replay.effect import (
    DIGESTED_KINDS,
    FETCHED_AGAIN,
    UNSEEN_DIGEST,
    Case,
    LogFacts,
    NewSize,
)
from carrycost.agents.controls import Control
from carrycost.agents.registry import agent_of
from carrycost.agents.signature import mcp_server
from carrycost.content.printable import one_line
from carrycost.content.quoting import shell_command
from carrycost.display.figures import counted, tokens
from carrycost.errors import InputError

if TYPE_CHECKING:
    from carrycost.advice.replay.digests import Digests
    from carrycost.advice.replay.loop import Replay, ReplayOutcome
    from carrycost.advice.survey import AgentFacts
    from carrycost.attribution.sources import SourceKey, Tally
    from carrycost.history.history import History


_ALL_BULK = "bulk"
_MOST_SOURCES = 6  # that are tried one by one
# For advice, the real digest runs on the largest results, and the rest are sized like them.
_MOST_DIGESTS = 200
_MOST_LOG_BYTES = 32 * 2**20
_SPELLINGS = {"csv": "CSV", "tsv": "TSV", "json": "JSON", "markdown": "Markdown"}

FETCHING_ASSUMED = (
    f"The agent fetches no shortened result in full (at worst, {FETCHED_AGAIN.worst}% of them, in "
    "a request each)."
)


@dataclass(frozen=True)
class DigestResults(SourceLever):
    digests: Digests = field(compare=False)

    name = "digest"
    lever_class = LeverClass.LOSSY
    risk = "The agent may need the rows and ask again. The full data stays on disk."
    flags = (
        Flag(
            "digest",
            "Digest a source's results: its id or name in the profile, or 'bulk' for every table "
            "and list. Repeatable.",
            FlagKind.NAMES,
            "SOURCE",
        ),
    )

    @classmethod
    def requested(cls, values: Mapping[str, Any], history: History, tally: Tally) -> Self:
        from carrycost.advice.replay.digests import Digests
        from carrycost.attribution.sources import SourceKey

        words = listed(values["digest"])
        keys = sources_named([word for word in words if word.lower() != _ALL_BULK], tally)
        for key in keys:
            if key.kind not in DIGESTED_KINDS:
                raise InputError(
                    f"a digest replaces a tool's result or a paste, and this source is {key.kind}; "
                    "use --drop to replay without it"
                )
        if _ALL_BULK in map(str.lower, words):
            keys |= {SourceKey(*key[:4]) for key in tally.amounts if key[1]}
        return cls(keys, Digests(history, keys))

    def key_in(self, logs: LogFacts, case: Case) -> str:
        from carrycost.attribution.sources import source_key

        sizes = [
            (key, item.chars, item.checksum, item.weight, left)
            for item in self.digests.items_in(logs.paths)
            if (key := source_key(item)) in self.keys
            if (left := self.digests.weight(item, UNSEEN_DIGEST[case])) < item.weight
        ]
        return f"{self.name} {sizes}" if sizes else ""

    def affects_others(self, case: Case) -> bool:
        return bool(FETCHED_AGAIN[case])

    def resize(self, replay: Replay) -> None:
        items, again = replay.recording.layout.items, FETCHED_AGAIN[replay.case]
        for index in self.items_in(replay.recording):
            whole = items[index].weight
            if (left := self.digests.weight(items[index], UNSEEN_DIGEST[replay.case])) < whole:
                replay.shortened[index] = NewSize(left + whole * again // 100, whole, again)

    def changes(self, outcome: ReplayOutcome) -> Iterator[str]:
        tried, untried = counted(len(self.digests.trials), "result"), self.digests.untried
        rest = f"; {untried:,} have no text at hand" if untried else ""
        if self.keys:
            yield f"Digest {self.labels()}: the real digest ran on {tried}{rest}."

    def assumptions(self, outcome: ReplayOutcome) -> Iterator[str]:
        if self.keys:
            yield FETCHING_ASSUMED
        if self.digests.untried:
            yield (
                "A result without text is digested like the others of its source or, with none, to "
                f"{UNSEEN_DIGEST} tokens for a table and {self.digests.JSON_FACTOR}× that for JSON."
            )

    def warnings(self, outcome: ReplayOutcome, tally: Tally) -> Iterator[str]:
        if self.keys and not outcome.resized:
            yield "no item got smaller: a digest leaves code, prose and short results as they are"

    @classmethod
    def candidates_in(
        cls, history: History, agents: Sequence[AgentFacts], floor: int
    ) -> Iterator[Candidate]:
        """A command that only now and then prints a log is no source to send through the digest."""
        from carrycost.advice.replay.digests import Digests

        groups = [(facts.agent, keys) for facts in agents for keys in _bulky(facts, floor)]
        every_key = {key for _, keys in groups for key in keys}
        digests = Digests(history, every_key, most=_MOST_DIGESTS, log_bytes=_MOST_LOG_BYTES)
        for agent, keys in groups:
            if any(map(digests.shortens, keys)):
                yield Candidate(agent, cls(keys, digests))

    def title(self, facts: AgentFacts) -> str:
        if not self.source:
            return f"Digest the tables and lists from {len(self.keys):,} small sources"
        shape = (_SPELLINGS.get(word, word) for word in (self.source.shape or "log").split("_"))
        return f"Digest the {' '.join(shape)} from {self.labels()}"

    def evidence(self, facts: AgentFacts, outcome: ReplayOutcome) -> str:
        amount = facts.amount(self.keys)
        typical = self.source and self.digests.typical.get(self.source)
        digest = f"; a digest has about {tokens(typical)}" if typical else ""
        verb = "It has" if amount.count == 1 else "They average"
        return (
            f"Carrying {counted(amount.count, 'result')} {carried(amount)}. "
            f"{verb} {typical_size(amount)}{digest}."
        )

    def control(self, facts: AgentFacts) -> Control:
        source = self.source
        if not facts.is_client:
            action = "Pass each such result through carrycost.digest before the model sees it:"
            return Control(action, "result = digest(result).text")
        if source and not source.tool:
            return Control(
                "Save the data to a file, and paste what this prints:", "carrycost digest FILE"
            )
        if self._hook_reaches(facts):
            return Control(
                "Install the hook, which digests it before the model sees it:",
                f"carrycost hook install --agent {facts.agent}",
                again="Nothing more: the hook above digests this too.",
            )
        if source and (server := mcp_server(source.tool)):
            action = (
                f"In the client's MCP settings, put this before the command that starts {server}:"
            )
            return Control(action, f"carrycost proxy --name {shell_command(server)} --")
        return self._rule(facts)

    def _hook_reaches(self, facts: AgentFacts) -> bool:
        """Put logged results to the hook, and say whether it would replace most of the cost.

        Where no text is at hand, as in an export, the source's name is all that is known.
        """
        from carrycost.attribution.ranking import key_of, rank
        from carrycost.replace.hook.proposal import propose_hook

        if not agent_of(facts.agent).hook:
            return False
        sources = [row for row in rank(facts.tally, "source", "cost") if key_of(row) in self.keys]
        if not (found := [one.found for one in self.digests.trials_of(facts.agent, self.keys)]):
            return all(propose_hook([one]) for one in sources)
        shares = self.digests.replaced_shares(sources, found)
        reached = sum(shares.get(one.id, 0) * (one.cost or 0) for one in sources)
        return 2 * reached > sum(one.cost or 0 for one in sources)

    def _rule(self, facts: AgentFacts) -> Control:
        from carrycost.attribution.digests.command import digest_command
        from carrycost.attribution.digests.trial import first_call

        trials = self.digests.trials_of(facts.agent, self.keys)
        example = next((one for one in trials if one.estimate < one.found.item.estimate), None)
        action, figures = "Add the rule that sends bulk reading to the digest", "--sample FILE"
        if example:
            figures = f"--before {example.found.item.estimate} --after {example.estimate}"
            call = first_call([example], self.digests.read_options) if self.source else None
            if call and (command := digest_command(call, hide_secrets=True)):
                action += f", so that the agent runs `{one_line(command)}`"
        file = agent_of(facts.agent).rule_files[0]
        rule = f"carrycost rule {file} {figures} --write"
        return Control(f"{action}:", rule, again="Nothing more: the rule above covers this too.")


def _bulky(facts: AgentFacts, floor: int) -> Iterator[frozenset[SourceKey]]:
    """Yield the largest sources alone, and then the rest of the bulk data as one."""
    costs = facts.costliest(*DIGESTED_KINDS)
    large = [key for key, cost in costs if cost >= floor and (key.shape or key.tool)]
    alone = sorted(large, key=lambda key: not key.shape)[:_MOST_SOURCES]
    yield from (frozenset([key]) for key in alone)
    if rest := frozenset(key for key, _ in costs if key.shape and key not in alone):
        yield rest
