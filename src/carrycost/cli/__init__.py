"""The command line: one file per command, which parses flags, calls a job and prints."""
