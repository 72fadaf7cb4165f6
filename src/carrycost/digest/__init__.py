"""Replace bulk text with a summary that still answers the question."""
