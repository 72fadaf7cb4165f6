"""What the hook and the proxy share: which results to replace, with what, and the clients' caps."""
