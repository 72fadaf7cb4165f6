"""Measure, fix and limit what an LLM agent pays to carry in its context.

Names load on first use, because the hook and the status line start this package all day long.
"""

__version__ = "0.1.0"
