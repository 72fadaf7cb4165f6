"""How a wrapped client learns that a call is carrycost's own, and not a conversation's."""

from contextvars import ContextVar

# The label of the call in progress. Such a call is logged under it and sent as it was written.
SIDE_CALL: ContextVar[str] = ContextVar("carrycost_side_call", default="")
