"""What a report can be grouped by. The commands offer these without importing any analysis."""

from typing import Literal

_Origin = Literal["session", "project", "branch", "model", "agent", "person"]

By = Literal["source", "tool", "server", "kind", "file", _Origin]
UsageBy = Literal["day", "week", "month", _Origin]
# What a source can be told apart by, besides its own key.
Facet = Literal["", "file", _Origin]
