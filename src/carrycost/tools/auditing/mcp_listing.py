"""Ask running MCP servers for their tools, through the official SDK. No tool is ever called."""

import asyncio
import logging
import tempfile
from collections.abc import AsyncIterator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from importlib.util import find_spec
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TextIO, cast

from carrycost.content.printable import one_line
from carrycost.errors import InputError, MissingExtraError
from carrycost.tools.auditing.mcp_config import Server

if TYPE_CHECKING:
    from mcp import Client

MAX_TOOLS = 10_000  # the most that any provider takes in a request
_AT_ONCE = 8
_STDERR_TAIL = 4096


class ServerTools(NamedTuple):
    """A server's `tools/list` entries from all pages, or why there are none."""

    server: Server
    tools: list[dict[str, Any]]
    fault: str = ""


def list_tools(servers: Sequence[Server], timeout: float) -> list[ServerTools]:
    """Give each server `timeout` seconds. One that fails does not hold up or spoil the others."""
    if not find_spec("mcp"):
        raise MissingExtraError("mcp", "Listing a server's tools")
    # A loop of its own for each server, so that a caller inside a running loop can ask too.
    with _sdk_silenced(), ThreadPoolExecutor(_AT_ONCE) as threads:
        return list(threads.map(lambda server: _listing(server, timeout), servers))


def _listing(server: Server, timeout: float) -> ServerTools:
    if server.fault:
        return ServerTools(server, [], server.fault)
    statuses: list[int] = []
    with tempfile.TemporaryFile() as stderr:
        try:
            tools = asyncio.run(_ask(server, timeout, stderr, statuses))
        except Exception as error:  # whatever a stranger's server provokes is that server's fault
            return ServerTools(
                server, [], _explained(error, server, timeout, statuses) + _tail(stderr)
            )
    taken = [tool for tool in tools if server.only is None or tool["name"] in server.only]
    return ServerTools(server, [tool for tool in taken if tool["name"] not in server.hidden])


async def _ask(
    server: Server, timeout: float, stderr: IO[bytes], statuses: list[int]
) -> list[dict[str, Any]]:
    import anyio
    from mcp import Client

    transport = _transport(server, timeout, stderr, statuses)
    with anyio.fail_after(timeout):
        async with Client(transport, cache=None) as client:
            return await _pages(client) if client.server_capabilities.tools else []


async def _pages(client: "Client") -> list[dict[str, Any]]:
    tools: list[dict[str, Any]] = []
    cursor, cursors = None, set[str]()
    while True:
        # An empty cursor is a cursor, but some servers mean "no more" by it. Asked for that page,
        # they refuse or start again.
        try:
            page = await client.list_tools(cursor=cursor)
        except Exception:
            if cursor == "":
                return tools
            raise
        if cursor == "" and page.tools and any(page.tools[0].name == t["name"] for t in tools):
            return tools
        tools += (t.model_dump(mode="json", by_alias=True, exclude_unset=True) for t in page.tools)
        if page.next_cursor is None or page.next_cursor == cursor == "":
            return tools
        cursor = page.next_cursor
        if cursor in cursors:
            raise InputError("its list of tools never ends: it gave the same page cursor twice")
        if max(len(tools), len(cursors)) > MAX_TOOLS:
            raise InputError(f"its list of tools has more than {MAX_TOOLS:,} entries or pages")
        cursors.add(cursor)


@asynccontextmanager
async def _transport(
    server: Server, timeout: float, stderr: IO[bytes], statuses: list[int]
) -> AsyncIterator[Any]:
    import httpx2
    from mcp.client.sse import sse_client
    from mcp.client.stdio import StdioServerParameters, stdio_client
    from mcp.client.streamable_http import streamable_http_client

    async def note(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            statuses.append(response.status_code)

    if server.command:
        program, *args = server.command
        start = StdioServerParameters(command=program, args=args, env=server.env, cwd=server.cwd)
        async with stdio_client(start, cast(TextIO, stderr)) as streams:
            yield streams
    elif server.sse:
        async with sse_client(server.url, server.headers, timeout) as streams:
            yield streams
    else:
        hooks = {"response": [note]}
        async with (
            httpx2.AsyncClient(headers=server.headers, timeout=timeout, event_hooks=hooks) as http,
            streamable_http_client(server.url, http_client=http) as streams,
        ):
            yield streams


def _explained(error: BaseException, server: Server, timeout: float, statuses: list[int]) -> str:
    """Say what went wrong without the URL or the arguments, which may hold a key."""
    import httpx2
    from mcp.shared.exceptions import ConnectionClosedError
    from pydantic import ValidationError

    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    status = statuses[-1] if statuses else 200
    if isinstance(error, httpx2.HTTPStatusError):
        status = error.response.status_code
    if status in (401, 403):
        return f"it answered HTTP {status}; give it an Authorization header (OAuth is not run)"
    if status >= 300:
        return f"it answered HTTP {status}; check that the URL is its MCP endpoint"
    if isinstance(error, TimeoutError | httpx2.TimeoutException):
        return f"no list of tools within {timeout:g} s; raise --timeout if it is slow to start"
    if isinstance(error, httpx2.TransportError):
        return f"cannot reach it: {one_line(str(error), 200) or type(error).__name__}"
    if isinstance(error, OSError) and server.command:
        return f"cannot start {error.filename or server.command[0]}: {error.strerror}"
    if isinstance(error, ConnectionClosedError):
        return f"it {'exited' if server.command else 'hung up'} before it had listed its tools"
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"its answer is not MCP: {'.'.join(map(str, first['loc']))}: {first['msg']}"
    reason = one_line(str(error), 200) or type(error).__name__
    return reason if isinstance(error, InputError) else f"it did not list its tools: {reason}"


def _tail(stderr: IO[bytes]) -> str:
    stderr.seek(max(0, stderr.seek(0, 2) - _STDERR_TAIL))
    lines = stderr.read().decode("utf-8", "replace").strip().splitlines()
    return f"; its last line on stderr: {one_line(lines[-1], 200)}" if lines else ""


@contextmanager
def _sdk_silenced() -> Iterator[None]:
    """Without a handler, Python prints the SDK's tracebacks for faults that are reported here."""
    logger, handler = logging.getLogger("mcp"), logging.NullHandler()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
