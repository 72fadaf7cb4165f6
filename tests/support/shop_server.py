"""An MCP server on the official SDK, for the proxy to stand in front of."""

import base64
import json
import os
from typing import Annotated

import anyio
from mcp.server.mcpserver import Context, Elicit, Image, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel
from shop import orders, orders_csv

server = MCPServer("shop", instructions="Amounts are in euros.", log_level="CRITICAL")
cancelled = []
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


class Order(BaseModel):
    order_id: int
    date: str
    region: str
    amount: float


class Region(BaseModel):
    name: str


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers. This tool adds the two numbers that it is given and returns their sum."""
    return a + b


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def list_orders(count: int) -> list[Order]:
    """List orders."""
    return [Order(**order) for order in orders(count)]


@server.tool()
def export_orders(count: int, first_id: int = 10000) -> str:
    """Export orders as CSV."""
    return orders_csv(count, first_id)


@server.tool(structured_output=False, annotations=ToolAnnotations(read_only_hint=True))
def search_orders(count: int) -> str:
    """Search orders."""
    return json.dumps({"orders": orders(count), "next_page": "p2"})


@server.tool(structured_output=False)
def chart(count: int) -> list:
    """Draw orders."""
    return [Image(data=PIXEL, format="png"), orders_csv(count)]


@server.tool()
def read_file(count: int) -> str:
    """Read the orders file."""
    return orders_csv(count)


@server.tool()
def refuse(count: int) -> str:
    """Fail with a table."""
    raise ToolError(orders_csv(count))


@server.tool()
async def slow(steps: int, ctx: Context) -> str:
    """Report progress; with no steps, wait to be cancelled."""
    for step in range(steps):
        await ctx.report_progress(step + 1, steps)
    try:
        if not steps:
            await ctx.report_progress(0)
            await anyio.sleep_forever()
    except anyio.get_cancelled_exc_class():
        cancelled.append(True)
        raise
    return "done"


@server.tool()
def cancellations() -> int:
    """Count the cancelled calls."""
    return len(cancelled)


def _ask_region() -> Elicit[Region]:
    return Elicit("Which region?", Region)


@server.tool()
def ask(region: Annotated[Region, Resolve(_ask_region)]) -> str:
    """Ask the user."""
    return f"chose {region.name}"


@server.tool()
def crash() -> str:
    """End the server in the middle of a call."""
    os._exit(7)


@server.resource("shop://orders")
def all_orders() -> str:
    return orders_csv(500)


@server.prompt()
def review(region: str) -> str:
    return f"Review {region}."


server.run()
