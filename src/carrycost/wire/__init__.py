"""Each provider's messages, tools and usage, as they travel over HTTP."""
