"""Speed, memory and cost measurements, each a ratio within one run."""
