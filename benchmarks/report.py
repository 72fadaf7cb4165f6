"""`carrycost report` on the 1 GB history. Its copies share their sources, so the second history
reads 50,000 different files: that fills every list on the page to its limit.
"""

from pathlib import Path

from benchmarks.history import GIGABYTE, build_history
from benchmarks.measure import CARRYCOST, Figure, at_most, scratch_environment, timed
from tests.support.claude_log import ClaudeLog, prose

_LETTERS = str.maketrans("0123456789", "ghijklmnop")  # a signature would mask digits


def many_sources(folder: Path) -> Path:
    for session in range(25):
        log = ClaudeLog(f"session-{session}").user()
        for step in range(2000):
            name = f"{session}_{step}".translate(_LETTERS)
            tool, arguments = f"mcp__shop__read_{step % 100}", {"file_path": f"/shop/{name}.py"}
            log.tool(tool, arguments, prose(200), read=280 * step, write=280)
        log.save(folder)
    return folder


def run(scratch: Path) -> list[Figure]:
    def megabytes(logs: Path) -> float:
        page = scratch / "report.html"
        timed([CARRYCOST, "report", logs, "-o", page, "--no-store"], scratch_environment(scratch))
        return page.stat().st_size / 1e6

    return [
        at_most("Size for 1 GB", megabytes(build_history(scratch / "large", GIGABYTE)), 5, " MB"),
        at_most("Size for 50,000 sources", megabytes(many_sources(scratch / "many")), 5, " MB"),
    ]
