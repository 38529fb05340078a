"""The list of commands, and the exit code and message for each way in which they fail."""

import os
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CoercionError, CycloptsError, Parameter, UnusedCliTokensError

from sparsesop import __version__
from sparsesop.cli import report
from sparsesop.cli.betweenness import betweenness
from sparsesop.cli.classify import classify
from sparsesop.cli.cliques import cliques
from sparsesop.cli.embed import embed
from sparsesop.cli.info import info
from sparsesop.cli.jobs import export, neighbors, rows
from sparsesop.cli.prepare import prepare
from sparsesop.cli.serve import serve
from sparsesop.cli.similar import similar
from sparsesop.errors import BudgetError, InputError, SparseSopError

COMMANDS: tuple[Callable[..., None], ...] = (
    info,
    similar,
    betweenness,
    classify,
    embed,
    cliques,
    prepare,
    neighbors,
    rows,
    export,
    serve,
)
FAILED, BAD_INPUT, TOO_LARGE, BROKEN_PIPE = 1, 2, 3, 141
_QUIET = ("-q", "--quiet")


def run(tokens: Sequence[str]) -> int:
    """Run one command line, and return its exit code."""
    end = tokens.index("--") if "--" in tokens else len(tokens)
    kept = [token for token in tokens[:end] if token not in _QUIET]
    try:
        with report.reporting(quiet=len(kept) < end):
            parse = _app().parse_args
            command, bound, _ = parse(
                [*kept, *tokens[end:]], print_error=False, exit_on_error=False
            )
            command(*bound.args, **bound.kwargs)
            sys.stdout.flush()
    except CycloptsError as error:
        return _fail(f"{_misuse(error)} Add --help to see the options.", BAD_INPUT)
    except BudgetError as error:
        return _fail(str(error), TOO_LARGE)
    except MemoryError:
        return _fail("Memory ran out. Use fewer --jobs, or a machine with more.", TOO_LARGE)
    except SparseSopError as error:
        return _fail(str(error), BAD_INPUT if isinstance(error, InputError) else FAILED)
    except BrokenPipeError:  # the reader, such as head, has all that it wants
        _drop_output()
        return BROKEN_PIPE
    except OSError as error:
        _drop_output()
        return _fail(f"{error.filename or 'Input or output'}: {error.strerror or error}.", FAILED)
    return 0


def _app() -> App:
    app = App(
        name="sparsesop",
        help="Certified sum-over-paths similarity and clique matrices for large sparse networks.",
        help_epilogue="Try: sparsesop similar example tomato. -q hides summaries and progress.",
        version=__version__,
        default_parameter=Parameter(negative=()),
    )
    for rank, command in enumerate(COMMANDS):
        app.command(command, sort_key=rank)
    return app


def _misuse(error: CycloptsError) -> str:
    """Return the parser's complaint, with the remedy for two common slips."""
    error.verbose = False
    if isinstance(error, UnusedCliTokensError):
        spare = " ".join(error.unused_tokens or ())
        return f"{spare!r} is more than the command takes. Quote a path or name that has spaces."
    if isinstance(error, CoercionError) and error.argument and error.argument.name == "--output":
        return f"{str(error).strip()} To name a file, use --out."
    return str(error).strip()


def _fail(message: str, code: int) -> int:
    sys.stderr.write(f"Error: {report.printable(message)}\n")
    return code


def _drop_output() -> None:
    """Keep Python from failing once more as it flushes standard output on exit."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
