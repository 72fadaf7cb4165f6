"""Read the bill from a response while the app reads the response."""

import json
import weakref
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing
from typing import Any

from carrycost.budget.errors import warn
from carrycost.errors import InputError
from carrycost.integrations.exchange import Exchange
from carrycost.wire.sse import EventSplitter
from carrycost.wire.usage import Format, read_response
from carrycost.wire.usage_fields import Billed
from carrycost.wire.usage_stream import StreamMeter


class _Watch:
    """Ends once: at the body's end, on an error, on closing, or when the response is dropped."""

    def __init__(self, exchange: Exchange, format: Format, is_stream: bool, hide: bool) -> None:
        self._exchange: Exchange | None = exchange
        self._format = format
        self._meter = StreamMeter(format) if is_stream else None
        self._splitter = EventSplitter() if is_stream and hide else None
        self._chunks: list[bytes] = []
        self.is_reading = False  # httpx closes a response before it hands over the last chunk

    def take(self, chunk: bytes) -> bytes:
        """Return what the app is to see of a chunk. An empty one stands for the end."""
        if self._meter:
            self._meter.feed_bytes(chunk)
        else:
            self._chunks.append(chunk)
        if not self._splitter:
            return chunk
        events = self._splitter.feed(chunk) if chunk else self._splitter.close()
        shown = (data.replace(b"\n", b"\ndata: ") for data in events if not _is_usage(data))
        return b"".join(b"data: %b\n\n" % data for data in shown)

    def end(self, error: BaseException | None = None) -> None:
        exchange, self._exchange = self._exchange, None
        if exchange:
            exchange.finish(self._bill(), type(error).__name__ if error else "")

    def _bill(self) -> Billed:
        try:
            if self._meter:
                return self._meter.result()
            return read_response(self._format, json.loads(b"".join(self._chunks)))
        except InputError as error:
            warn(f"a call's usage is unknown, because {error}")
        except (ValueError, RecursionError):
            pass  # the body was cut off
        return Billed(final=False)


def watch(response: Any, exchange: Exchange, format: Format, *, hide_usage: bool = False) -> None:
    """Attach to an httpx response. `hide_usage` removes a chunk that the app did not ask for."""
    is_stream = "event-stream" in response.headers.get("content-type", "")
    watching = _Watch(exchange, format, is_stream, hide_usage)
    if response.is_closed:
        content = watching.take(response.content) + watching.take(b"")
        if hide_usage:
            response._content = content
        watching.end()
        return
    weakref.finalize(response, watching.end)
    chunks, achunks = response.iter_bytes, response.aiter_bytes
    close, aclose = response.close, response.aclose

    def iter_bytes(*args: Any, **kwargs: Any) -> Iterator[bytes]:
        try:
            watching.is_reading = True
            for chunk in chunks(*args, **kwargs):
                watching.is_reading = False
                yield chunk and watching.take(chunk)
                watching.is_reading = True
            if rest := watching.take(b""):
                yield rest
        except Exception as error:
            watching.end(error)
            raise
        finally:
            watching.end()

    async def aiter_bytes(*args: Any, **kwargs: Any) -> AsyncIterator[bytes]:
        try:
            watching.is_reading = True
            async with aclosing(achunks(*args, **kwargs)) as inner:
                async for chunk in inner:
                    watching.is_reading = False
                    yield chunk and watching.take(chunk)
                    watching.is_reading = True
            if rest := watching.take(b""):
                yield rest
        except Exception as error:
            watching.end(error)
            raise
        finally:
            watching.end()

    def closing() -> None:
        if not watching.is_reading:
            watching.end()
        close()

    async def async_closing() -> None:
        if not watching.is_reading:
            watching.end()
        await aclose()

    response.iter_bytes, response.aiter_bytes = iter_bytes, aiter_bytes
    response.close, response.aclose = closing, async_closing


def _is_usage(data: bytes) -> bool:
    if b'"prompt_tokens"' not in data:
        return False
    try:
        chunk = json.loads(data)
    except ValueError:
        return False
    return isinstance(chunk, dict) and bool(chunk.get("usage")) and not chunk.get("choices")
