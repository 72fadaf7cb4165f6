"""Run a command, and write its seconds, CPU seconds and peak memory to a file descriptor.

A child starts with its parent's peak memory as its own, so it needs a parent as small as this.
"""

import os
import sys
import time

if __name__ == "__main__":
    _, descriptor, *command = sys.argv
    start = time.perf_counter()
    _, status, used = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    seconds = time.perf_counter() - start
    peak_mb = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    os.write(int(descriptor), f"{seconds} {used.ru_utime + used.ru_stime} {peak_mb}".encode())
    sys.exit(os.waitstatus_to_exitcode(status))
