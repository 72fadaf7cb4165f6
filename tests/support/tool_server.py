"""Servers on the official MCP SDK. Run as a program, it serves the shop over stdio."""

import socket
import threading
import time
from contextlib import contextmanager
from typing import Literal

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.mcpserver import MCPServer


def shop():
    server = MCPServer("shop", log_level="CRITICAL")

    @server.tool()
    def list_orders(state: Literal["open", "paid", "sent"], limit: int = 20) -> str:
        """List the shop's orders. This is the quickest way to see what is going on."""
        raise AssertionError("an audit must not call a tool")

    @server.tool()
    def delete_order(order_id: str) -> str:
        """Delete an order. This cannot be undone."""
        raise AssertionError("an audit must not call a tool")

    return server


def paging(next_cursor, schema=None):
    """One tool per page. `next_cursor(page)` names the page after it."""

    async def list_tools(_, params):
        page = int((params and params.cursor) or 0)
        tool = types.Tool(name=f"tool_{page}", input_schema=schema or {"type": "object"})
        return types.ListToolsResult(tools=[tool], next_cursor=next_cursor(page))

    return Server("paging", on_list_tools=list_tools)


@contextmanager
def serving(app):
    """Serve an ASGI app on a free loopback port, and yield its address."""
    import uvicorn

    config = uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        while not server.started and thread.is_alive():
            time.sleep(0.005)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


if __name__ == "__main__":
    shop().run()
