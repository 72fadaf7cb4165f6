"""A real redis-server of our own, on a free loopback port."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

PROGRAM = shutil.which("redis-server")
NOT_INSTALLED = "redis-server is not installed"


@contextmanager
def redis_server(folder):
    """Yield its URL once this very process says that it is listening."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [PROGRAM, "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not any("Ready to accept connections" in line for line in process.stdout):
                raise RuntimeError(f"redis-server did not start on port {port}")
            yield f"redis://127.0.0.1:{port}"
        finally:
            process.terminate()
