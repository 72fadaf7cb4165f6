"""Switch off the client's features that are never used."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from carrycost.advice.levers.unused import Offer, Offers, UnusedLever, names_flag
from carrycost.agents.controls import controls_of
from carrycost.model.session import Session

if TYPE_CHECKING:
    from carrycost.attribution.layout import Layout


class FeatureOffers(Offers):
    @staticmethod
    def offered(session: Session, layout: Layout) -> Iterator[Offer]:
        from carrycost.advice.levers.built_in import offered

        return offered(controls_of(session.agent).features, session, layout)

    @staticmethod
    def uses(session: Session) -> Iterator[str]:
        from carrycost.advice.levers.built_in import used

        return used(controls_of(session.agent).features, session)


class UnusedFeatures(UnusedLever):
    name = "unused_features"
    noun = "feature"
    flags = (names_flag(name, "Switch off these features of the client"),)
    observer = FeatureOffers
