"""Cost per accepted task: the ledger, verdicts, reports and comparisons."""
