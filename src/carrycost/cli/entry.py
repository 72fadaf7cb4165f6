"""The entry point. It hands the all-day commands over before click loads."""

import os
import sys


def main() -> None:
    arguments = sys.argv[1:]
    if "--help" not in arguments and "-h" not in arguments:
        if arguments[:2] == ["hook", "run"]:
            from carrycost.cli.hook_run import main as run_hook

            # All is written by then, and the client need not wait for modules to be taken down.
            os._exit(run_hook(arguments[2:]))
        if arguments[:1] == ["alert"]:
            from carrycost.cli.alert_run import main as run_alert

            sys.exit(run_alert())
        if arguments[:1] == ["statusline"]:
            from carrycost.cli.statusline_run import main as run_statusline

            sys.exit(run_statusline(arguments[1:]))
    import gc

    gc.set_threshold(500_000)  # imports and analyses make millions of objects and few cycles
    from carrycost.cli.root import root

    if None in (sys.stdout, sys.stderr):  # the caller closed it
        nowhere = open(os.devnull, "w")  # noqa: SIM115
        sys.stdout, sys.stderr = sys.stdout or nowhere, sys.stderr or nowhere
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        root(prog_name="carrycost")
    finally:
        gc.freeze()  # spares the collection at exit
