"""The command line. Commands import what they need when they run, so help appears at once."""

import gc
import os
import sys

from sparsesop.cli import interrupts


def main() -> None:
    """Run the command that the process was given, and exit with its code."""
    gc.set_threshold(50_000)  # imports make many objects that last, and little garbage
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or open(os.devnull, "w")  # noqa: SIM115 (a daemon has none)
        stream.reconfigure(errors="backslashreplace")
        setattr(sys, name, stream)
    with interrupts.prompt():
        from sparsesop.cli.app import run

        code = run(sys.argv[1:])
    gc.freeze()  # spares the interpreter a last walk over them all
    sys.exit(code)
