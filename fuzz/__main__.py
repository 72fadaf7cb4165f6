"""Fuzz the named targets, one after another. The smallest case of each fault stays in .fuzz/."""

import argparse
import multiprocessing
import os
import pkgutil
import shutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import atheris


def main():
    with tempfile.TemporaryDirectory() as scratch:
        path, home = os.environ["PATH"], Path(scratch, "home")
        os.environ.clear()
        os.environ.update(PATH=path, HOME=str(home), CARRYCOST_LOGS_WORKERS="1")
        _instrument()
        from fuzz.clients import without_clients
        from fuzz.seeds import run_the_tests_once
        from fuzz.targets import TARGETS

        parser = argparse.ArgumentParser("python -m fuzz", description=__doc__)
        parser.add_argument("names", nargs="+", choices=["all", *TARGETS])
        parser.add_argument("--seconds", type=int, default=60, help="for each target")
        flags = parser.parse_args()
        run_the_tests_once()
        os.environ.update(without_clients(home))
        names = TARGETS if "all" in flags.names else flags.names
        passed = [_fuzz(name, TARGETS[name], flags.seconds, Path(scratch)) for name in names]
    sys.exit(not all(passed))


def _instrument():
    """Load everything first: libFuzzer would take an import for a slow case."""
    with atheris.instrument_imports(include=["carrycost"], enable_loader_override=False):
        import carrycost

        for module in pkgutil.walk_packages(carrycost.__path__, "carrycost."):
            if not module.name.endswith(("__main__", "langchain", "cluster")):
                import_module(module.name)
    import_module("genai_prices.data")


def _fuzz(name, target, seconds, scratch):
    from fuzz.run import run
    from fuzz.seeds import WORK

    faults = WORK / "faults" / name
    for folder in (faults, scratch):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    arguments = target, seconds, scratch, faults
    process = multiprocessing.get_context("fork").Process(target=run, args=arguments)
    process.start()
    process.join()
    found = sorted(faults.glob("*.txt"))
    ended = f", and the fuzzer ended with status {process.exitcode}" * bool(process.exitcode)
    print(f"{name}: {len(found)} faults{ended}", *found, sep="\n  ", flush=True)
    return not found and not process.exitcode


if __name__ == "__main__":
    main()
