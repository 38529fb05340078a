"""``sparsesop cliques``: overlapping clusters, or an exact cover by few cliques."""

import signal
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

import sparsesop as sop
from sparsesop.cli import report
from sparsesop.cli.inputs import AS_THE_FILE_SAYS, GraphArgument, Reading, open_graph
from sparsesop.cli.interrupts import SIGNALS
from sparsesop.cli.output import OUTPUT_GROUP, TO_THE_SCREEN, Output, Plot, check_plot, save_plot
from sparsesop.errors import InputError

if TYPE_CHECKING:
    from sparsesop.cliques import CliqueMatrix

SCREENFUL = 20
ENDLESS = 10**11  # milliseconds or moves: for so long a search, no time left is estimated
_CLUSTERS = Parameter(group=Group("Clusters (the default)", sort_key=0))
_COVER = Parameter(group=Group("Exact cover", sort_key=1))


def cliques(
    graph: GraphArgument,
    /,
    *,
    beta: Annotated[float | None, _CLUSTERS] = None,
    exact: Annotated[bool, _CLUSTERS] = False,
    max_cliques: Annotated[int | None, _CLUSTERS] = None,
    restarts: Annotated[int | None, _CLUSTERS] = None,
    max_sweeps: Annotated[int | None, _CLUSTERS] = None,
    cover: Annotated[bool, _COVER] = False,
    time_limit: Annotated[float | None, _COVER] = None,
    maximal: Annotated[bool, _COVER] = False,
    steps: int | None = None,
    seed: int = 0,
    jobs: Annotated[int, Parameter(alias="-j")] = -1,
    output: Output = TO_THE_SCREEN,
    save: Annotated[Path | None, Parameter(group=OUTPUT_GROUP)] = None,
    plot: Plot = None,
    reading: Reading = AS_THE_FILE_SAYS,
) -> None:
    """Find overlapping clusters, or cover every edge with few cliques.

    Parameters
    ----------
    beta
        Use Barber's sigmoid link; smaller gives larger, looser clusters. By default it is learned.
    exact
        Repair the clusters until they are cliques that cover every edge.
    max_cliques
        The most clusters, besides isolated nodes. By default their number is learned.
    restarts
        How many fits to choose the best from. By default up to 4.
    max_sweeps
        The most mean-field sweeps of one fit. By default 50.
    cover
        Cover every edge with few cliques. The next two options imply it.
    time_limit
        Seconds of search after the fast pass, or inf. Ctrl-C writes the best cover so far.
    maximal
        Grow each clique until no node can join it.
    steps
        Moves of search for a cover or for --exact. Unlike seconds, they repeat exactly.
    seed
        The seed of the random choices.
    jobs
        How many threads fit clusters. By default, one on every core.
    save
        Also save a folder that sparsesop.load opens.
    """
    from sparsesop import store

    fitting = _given(
        beta=beta, exact=exact, max_cliques=max_cliques, restarts=restarts, max_sweeps=max_sweeps
    )
    covering = _given(cover=cover, time_limit=time_limit, maximal=maximal)
    if fitting and covering:
        first, second = (next(iter(given)).replace("_", "-") for given in (fitting, covering))
        raise InputError(f"--{first} is for clusters and --{second} for a cover. Leave one out.")
    if steps is not None and not (covering or exact):
        raise InputError("--steps is for the search of --cover or --exact. Add one of them.")
    output.check(graph)
    check_plot(plot, graph)
    if save is not None:
        store.check_destination(save, "cliques")
    source = open_graph(graph, reading)
    with _SearchGuard() as guard:
        options = _given(steps=steps, seed=seed, progress=guard.progress)
        if covering:
            found = sop.clique_cover(source, time_limit=time_limit or 0, maximal=maximal, **options)
        else:
            found = sop.clique_decomposition(source, **fitting, **options, n_jobs=jobs)
        report.say(f"Found {repr(found).partition(', ')[2].removesuffix('>')}.")
        if found.link:
            report.say(f"Link: {', '.join(f'{k} {v:.3g}' for k, v in found.link.items())}.")
        if source.n_edges and not len(found):
            report.say(f"{_why_none(beta, source.weighted)} --cover describes any graph.")
        if save is not None:
            found.save(save)
            report.say(f"Saved {save}.")
        if plot is not None:
            save_plot(sop.plot.clique_overview(source, found, grouped=True), plot)
        # Last, since a reader that closes the pipe ends the command.
        _write(found, output, soft=not (covering or exact))


def _why_none(beta: float | None, weighted: bool) -> str:
    if beta is not None:
        return f"At --beta {beta:g} no cluster outweighs the prior: try a larger one."
    doubt = " Low weights count as doubt, unless you add --weights ignore." * weighted
    return f"Chance explains these edges.{doubt}"


def _given(**options: Any) -> dict[str, Any]:
    return {key: v for key, v in options.items() if v is not None and v is not False}


def _write(found: "CliqueMatrix", output: Output, *, soft: bool) -> None:
    """Write a row for each clique for people, or a row for each membership for programs."""
    import numpy as np

    from sparsesop.io import NamesAt

    if output.format == "table":
        shown = len(found)
        if output.on_screen and shown > 2 * SCREENFUL:
            shown = SCREENFUL
            report.say(f"The largest {shown} of {len(found):,} follow; --out gives them all.")
        members = [
            ", ".join(map(_listed, names)) for names, _ in zip(found, range(shown), strict=False)
        ]
        output.write({"clique": np.arange(shown), "size": found.sizes[:shown], "nodes": members})
        return
    labels = np.repeat(np.arange(len(found)), found.sizes)
    columns = {"clique": labels, "node": NamesAt(found.names, found.matrix.indices)}
    if soft:
        columns["probability"] = found.probabilities.data[found.probabilities.data > 0.5]
    output.write(columns)


def _listed(name: Any) -> str:
    return repr(name) if isinstance(name, str) and "," in name else str(name)


class _SearchGuard:
    """Once a search has a cover, the first signal only ends the search; a second ends the command.

    The signal is raised again on leaving the block, when the cover has been written.
    """

    def __init__(self) -> None:
        self._handlers: dict[int, Any] = {}
        self._watchdog = -1
        self._received: int | None = None

    def __enter__(self) -> "_SearchGuard":
        return self

    def __exit__(self, kind: type | None, *_: Any) -> None:
        self._release()
        if kind is None and self._received is not None:
            raise KeyboardInterrupt(self._received)

    def progress(self, task: str, done: int, total: int) -> None:
        """Report progress, and take over the signals when the search begins."""
        from sparsesop.cliques.cover.search import SEARCHING

        if total > ENDLESS:
            done, total = done // total, 1
        if task == SEARCHING and threading.current_thread() is threading.main_thread():
            if self._received is not None:
                report.progress(task, total, total)
                raise KeyboardInterrupt(self._received)
            if not self._handlers:
                self._watchdog = signal.set_wakeup_fd(-1)
                self._handlers = {number: signal.getsignal(number) for number in SIGNALS}
                for number in SIGNALS:
                    signal.signal(number, self._receive)
        report.progress(task, done, total)

    def _receive(self, number: int, frame: Any) -> None:
        self._received = number
        self._release()

    def _release(self) -> None:
        if self._handlers:
            signal.set_wakeup_fd(self._watchdog)
        while self._handlers:
            signal.signal(*self._handlers.popitem())
