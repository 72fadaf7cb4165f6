"""How a client's shell can start this very carrycost."""

import os
import shlex
import sys

_NAME = "carrycost.exe" if os.name == "nt" else "carrycost"


def own_command() -> str:
    """Return a command that works whatever the PATH."""
    script = os.path.join(os.path.dirname(sys.executable), _NAME)
    # -P keeps a project's own files from standing in for the modules that carrycost imports.
    words = [script] if os.path.isfile(script) else [sys.executable, "-P", "-m", "carrycost"]
    return shlex.join(word.replace(os.sep, "/") for word in words)


def shortest_command() -> str:
    on_path = any(os.path.isfile(os.path.join(folder, _NAME)) for folder in os.get_exec_path())
    return "carrycost" if on_path else own_command()
