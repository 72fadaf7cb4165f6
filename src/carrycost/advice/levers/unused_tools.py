"""Switch off the client's own tools that are never called."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from carrycost.advice.levers.unused import Offer, Offers, UnusedLever, names_flag
from carrycost.agents.controls import controls_of
from carrycost.model.session import Session

if TYPE_CHECKING:
    from carrycost.attribution.layout import Layout


class ToolOffers(Offers):
    @staticmethod
    def offered(session: Session, layout: Layout) -> Iterator[Offer]:
        from carrycost.advice.levers.built_in import offered

        return offered(controls_of(session.agent).optional_tools, session, layout)

    @staticmethod
    def uses(session: Session) -> Iterator[str]:
        from carrycost.advice.levers.built_in import used

        return used(controls_of(session.agent).optional_tools, session)


class UnusedTools(UnusedLever):
    name = "unused_tools"
    noun = "built-in tool"
    flags = (names_flag(name, "Switch off these built-in tools"),)
    observer = ToolOffers
