"""Code that sits inside another program: hooks, MCP, SDK wrappers, git."""
