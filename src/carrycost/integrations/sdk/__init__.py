"""How a budget attaches to each maker's SDK."""
