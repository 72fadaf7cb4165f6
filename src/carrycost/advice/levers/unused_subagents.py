"""Stop offering the subagents that are never started."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from carrycost.advice.levers.unused import (
    Offer,
    Offers,
    UnusedLever,
    listed_entries,
    may_be_named,
    names_flag,
    signs_of_use,
)
from carrycost.model.session import Session

if TYPE_CHECKING:
    from carrycost.attribution.layout import Layout


class SubagentOffers(Offers):
    @staticmethod
    def offered(session: Session, layout: Layout) -> Iterator[Offer]:
        return listed_entries(layout, "subagents")

    @staticmethod
    def uses(session: Session) -> Iterator[str]:
        from carrycost.agents.registry import agent_of

        starters = agent_of(session.agent).tools.agent.split()
        for tool, signature, _ in signs_of_use(session):
            if tool in starters and tool != "Skill":
                yield signature

    def is_used(self, name: str) -> bool:
        return may_be_named(name, self.used)


class UnusedSubagents(UnusedLever):
    name = "unused_subagents"
    noun = "subagent"
    flags = (names_flag(name, "Stop offering these subagents"),)
    observer = SubagentOffers
    is_listed = True
