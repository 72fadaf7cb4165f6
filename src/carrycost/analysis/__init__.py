"""Pure passes over sessions and tasks. They know no agent and do no I/O."""
