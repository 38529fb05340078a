"""``sparsesop serve``: answer queries over HTTP."""

from dataclasses import replace
from typing import Annotated

from cyclopts import Group, Parameter

from sparsesop.cli import interrupts, report
from sparsesop.cli.inputs import (
    AS_THE_FILE_SAYS,
    DEFAULT_MODEL,
    GraphArgument,
    Modelling,
    Reading,
    open_model,
)
from sparsesop.service import Limits, Server

Limit = Annotated[int, Parameter(group=Group("Limits", sort_key=0))]


def serve(
    graph: GraphArgument,
    /,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: Annotated[str | None, Parameter(env_var="SPARSESOP_TOKEN")] = None,
    max_k: Limit = Limits.k,
    max_batch: Limit = Limits.batch,
    max_body: Limit = Limits.body_bytes,
    max_queue: Limit = Limits.queue,
    modelling: Modelling = DEFAULT_MODEL,
    reading: Reading = AS_THE_FILE_SAYS,
) -> None:
    """Answer queries over HTTP.

    Here --time-budget is the time for one query (by default 30 seconds), and --jobs is how many
    are computed at once (by default twice the cores, and at least 8).

    Parameters
    ----------
    host
        The address to bind. Any but loopback needs a token.
    port
        With 0, the system picks a free one.
    token
        What clients must send as a bearer token. The variable hides it from other users.
    max_k
        The most nodes in one list of similar nodes.
    max_batch
        The most nodes that one list in a request may name.
    max_body
        The largest request body, in bytes.
    max_queue
        How many queries may wait for a thread.
    """
    from joblib import cpu_count, effective_n_jobs

    threads = effective_n_jobs(modelling.jobs) if modelling.jobs else max(8, 2 * cpu_count())
    limits = Limits(
        k=max_k,
        batch=max_batch,
        body_bytes=max_body,
        queue=max_queue,
        threads=threads,
        seconds=Limits.seconds if modelling.time_budget is None else modelling.time_budget,
    )
    server = Server(host, port, token or None)
    model = open_model(graph, reading, replace(modelling, time_budget=None))
    report.status("Warming up")

    def ready() -> None:
        interrupts.hand_over()
        report.clear()
        report.say(f"Serving at {server.url}, with a guide at /docs. Ctrl-C stops it.")

    server.run(model, limits, ready)
