"""One reader per agent or ledger form. A reader knows nothing about money."""
