"""One file per thing that a user asks for. Jobs do the I/O and call the rooms below."""
