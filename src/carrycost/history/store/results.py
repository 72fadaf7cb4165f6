"""Cached results and published prices, so that a repeat run works out only what changed."""

import time
from collections.abc import Iterable
from typing import Generic, TypeVar

import msgspec

from carrycost.history import cache
from carrycost.history.cache import catalog_stamp, code_stamp
from carrycost.history.entry import digest_of
from carrycost.pricing.book import PriceBook, published_book
from carrycost.pricing.rates import Card

T = TypeVar("T")

_WEEK = 7 * 86_400
_WEEKS_AHEAD = 256  # the zone's offsets reach up to a multiple of this, so they seldom change


class ResultFile(Generic[T]):
    """What is kept for one question, such as an analysis with its filters and the user's prices.

    The `stamp` is in the file and not in its name, so results of new code replace the old ones.
    """

    def __init__(self, kind: str, question: object, stamp: bytes, content: type[T]) -> None:
        import pickle  # the status line needs only the rates

        self._kind, self._key = kind, digest_of(pickle.dumps(question)).hex()
        self._stamp, self._content = stamp, content

    def load(self) -> T | None:
        data = cache.recall(self._kind, self._key)
        if not (data and data.startswith(self._stamp)):
            return None
        return msgspec.msgpack.decode(memoryview(data)[len(self._stamp) :], type=self._content)

    def save(self, content: T) -> None:
        cache.remember(self._kind, self._key, self._stamp + msgspec.msgpack.encode(content))


def results_stamp() -> bytes:
    """Change with the code, the published prices and the machine's time zone."""
    cache.remember_code_stamp()
    return digest_of(repr((code_stamp(), catalog_stamp(), local_zone())).encode())


def local_zone() -> list[int]:
    """Return the machine's offsets from UTC, week by week since 2023: its zone has no name here."""
    end = (int(time.time()) // _WEEK // _WEEKS_AHEAD + 1) * _WEEKS_AHEAD
    return [time.localtime(week * _WEEK).tm_gmtoff for week in range(2766, end)]


def recall_rates(prices: PriceBook) -> None:
    """The user's own rates are never kept: their file is read on every run."""
    if data := cache.recall("rates", catalog_stamp()):
        prices.published.update(msgspec.json.decode(data, type=dict[str, Card | None]))
        published_book().published.update(prices.published)  # readers check logged costs with it


def look_up(prices: PriceBook, models: Iterable[str], *, keep: bool) -> None:
    """Have the book hold these models' prices, since loading the catalog takes half a second."""
    new = set(models).difference(prices.published)
    for model in new:
        prices.card(model)
    if new and keep:
        cache.remember("rates", catalog_stamp(), msgspec.json.encode(prices.published))
