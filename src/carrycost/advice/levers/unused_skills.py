"""List the skills that are never used by their names alone. They can still be called."""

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
)
from carrycost.model.session import Kind, Session

if TYPE_CHECKING:
    from carrycost.attribution.layout import Layout


class SkillOffers(Offers):
    @staticmethod
    def offered(session: Session, layout: Layout) -> Iterator[Offer]:
        return listed_entries(layout, "skills")

    @staticmethod
    def uses(session: Session) -> Iterator[str]:
        """A skill that the user starts shows as a reminder, with no call."""
        for item in session.items:
            if item.tool == "Skill" and item.kind in (Kind.TOOL_CALL, Kind.REMINDER):
                yield item.signature

    def is_used(self, name: str) -> bool:
        return may_be_named(name, self.used)


class UnusedSkills(UnusedLever):
    name = "unused_skills"
    noun, verb = "skill", "Drop the descriptions of"
    risk = "They still work, but the agent has only their names to go by."
    flags = (names_flag(name, "List these skills by name alone"),)
    observer = SkillOffers
    is_listed = True
