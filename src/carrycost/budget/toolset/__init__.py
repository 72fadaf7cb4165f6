"""Measure a set of tool definitions, and make it smaller."""
