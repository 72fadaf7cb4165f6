"""Coverage-guided fuzzing of every parser. Run `python -m fuzz --help` in a checkout."""
