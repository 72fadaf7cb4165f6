"""Take private names and arguments out of sessions, so that they can be shared."""

import hmac
import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

from msgspec import structs

from carrycost.agents.registry import built_in_tools
from carrycost.agents.signature import clean_signature, mcp_server
from carrycost.history.projects import project_of
from carrycost.model.session import Item, Kind, Request, Session
from carrycost.model.usage import Pass
from carrycost.pricing.book import PriceBook
from carrycost.pricing.hosts import host_id, host_in_name

Namer = Callable[[str, str], str]  # from a noun and a real name to what is shown for it

# OpenAI's ft:BASE:ORG:NAME:ID and older BASE:ft-ORG-DATE, and Azure's BASE.ft-ID-NAME.
_FINE_TUNING = re.compile(r"""(\bft:[^:\s"]+:|[:.]ft-)([^\s"]+)""", re.IGNORECASE)

_NAMED_BY_A_CALL = (Kind.TOOL_CALL, Kind.TOOL_RESULT, Kind.IMAGE)


class Pseudonyms:
    """Hides names in exports. With one secret, a name gets the same pseudonym in all of them."""

    def __init__(self, secret: bytes) -> None:
        self._hash = lru_cache(maxsize=65536)(
            lambda text: hmac.digest(secret, text.encode(), "sha256")[:6].hex()
        )
        self._owners = ModelOwners(self.name)

    def name(self, noun: str, real: str) -> str:
        return real and f"{noun}-{self._hash(f'{noun} {real}')}"

    def session(self, session: Session) -> Session:
        """Return a session with the same figures."""
        return structs.replace(
            session,
            id=self._hash(session.id),
            project=self.name("project", session.project),
            repository=self.name("project", project_of(session)),
            pull_request=self.name("pr", session.pull_request),
            requests=list(map(self._request, session.requests)),
            items=list(map(self._item, session.items)),
            reported={
                self._owners.model(model): usage for model, usage in session.reported.items()
            },
        )

    def _request(self, request: Request) -> Request:
        terms = request.terms
        return structs.replace(
            request,
            terms=structs.replace(terms, host=self._owners.host(terms.host, request.model)),
            model=self._owners.model(request.model),
            passes=tuple(
                Pass(one.name, self._owners.model(one.model), one.usage) for one in request.passes
            ),
            branch=self.name("branch", request.branch),
            subagent=self.name("subagent", request.subagent),
            task=self.name("task", request.task),
            label=self.name("label", request.label),
        )

    def _item(self, item: Item) -> Item:
        return structs.replace(
            item,
            tool=self._tool(item.tool),
            signature=self.name("signature", item.signature),
            file=self.name("file", item.file),
            call_id=self.name("call", item.call_id),
            checksum=item.checksum and int(self._hash(str(item.checksum))[:8], 16),
        )

    def _tool(self, tool: str) -> str:
        if server := mcp_server(tool):
            return f"mcp__{self.name('server', server)}__{self.name('tool', tool)}"
        # Tools that come with the agents tell nothing about their user.
        return tool if tool.lower() in built_in_tools() else self.name("tool", tool)


def without_fine_tuners(text: str, name: Namer) -> str:
    return _FINE_TUNING.sub(lambda found: found[1] + name("owner", found[2].lower()), text)


class ModelOwners:
    """Hides whose a model is, as in `ft:gpt-4o:ORG:…` or `accounts/ORG/…`.

    A part of a name stays only if the published price depends on it, which makes it public.
    """

    def __init__(self, name: Namer) -> None:
        self._name, self._published = name, PriceBook()
        self.model = cache(self._model)

    def host(self, host: str, model: str) -> str:
        """A user may give a host any name. All the hosts without rates are priced alike."""
        known, card = host_id(host), self._published.card(model)
        return known if card and known in card.hosts else self._name("host", known)

    def _model(self, model: str) -> str:
        *route, last = model.split("/")
        price = self._price(model)
        last = without_fine_tuners(last, self._name)
        if self._price(last) == price:
            return last
        for at, part in enumerate(route):
            hidden = [*route[:at], self._name("owner", part), *route[at + 1 :]]
            if self._price("/".join([*hidden, last])) == price:
                route = hidden
        return "/".join([*route, last])

    def _price(self, model: str) -> object:
        card = self._published.card(model)
        return card and (structs.replace(card, model=""), host_in_name(model))


def clean_items(items: Iterable[Item]) -> None:
    """Take out the arguments that version 1 of the store and of exports could hold."""
    for item in items:
        if item.kind in _NAMED_BY_A_CALL and item.tool:
            item.signature, item.file = clean_signature(item.tool, item.signature, item.file)
