"""Keep an app's requests inside a context budget."""
