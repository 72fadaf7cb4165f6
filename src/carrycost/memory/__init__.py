"""Tiered memory that fills the budget's memory allowance."""
