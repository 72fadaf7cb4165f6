"""A shop's orders as bulk data, and the MCP servers that tests put behind the proxy."""

import sys
from pathlib import Path

CARRYCOST = [sys.executable, "-m", "carrycost"]
SDK_SERVER = [sys.executable, str(Path(__file__).with_name("shop_server.py"))]
NODE_BIN = Path(__file__).parent.parent / "clients" / "node_modules" / ".bin"
REGIONS = ("north", "south", "east", "west")


def orders(count, first_id=10000):
    """Order n has the id first_id + n, and an amount of n + 0.5."""
    return [
        {
            "order_id": first_id + n,
            "date": f"2026-{n % 12 + 1:02}-{n % 28 + 1:02}",
            "region": REGIONS[n % 4],
            "amount": n + 0.5,
        }
        for n in range(count)
    ]


def orders_csv(count, first_id=10000):
    rows = [",".join(map(str, order.values())) for order in orders(count, first_id)]
    return "\n".join(["order_id,date,region,amount", *rows]) + "\n"
