"""The command line. Commands import what they need when they run, so help appears at once."""

import sys

from sparsesop.cli import interrupts


def main() -> None:
    """Run the command that the process was given, and exit with its code."""
    with interrupts.prompt():
        from sparsesop.cli.app import run

        code = run(sys.argv[1:])
    sys.exit(code)
