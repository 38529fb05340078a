"""Each node's most similar nodes: by local pushes where they settle, else by global solves."""

import numpy as np

from sparsesop.arguments import check_choice, whole_number
from sparsesop.linalg.choice import Work
from sparsesop.memory import require_memory
from sparsesop.paths import push
from sparsesop.paths.engine import Engine
from sparsesop.paths.local import attempt_rest, try_sample
from sparsesop.paths.ranking import Lists, rank_globally
from sparsesop.paths.settings import MEASURES
from sparsesop.paths.twins import first_twins

LEAST_PARTITION = 0.499  # K is at most 2 Zp - 1, so below this no score is positive


def top_lists(engine: Engine, sources: np.ndarray, k: int, measure: str) -> Lists:
    """Return at most k neighbours for each source, in no order."""
    k = whole_number("k", k, 1)
    check_choice("measure", measure, MEASURES)
    k = max(1, min(k, engine.walk.matrix.n - 1))
    what = f"Listing {k:,} neighbours of {len(sources):,} nodes"
    require_memory(64.0 * k * len(sources), what, "Lower k, or run `sparsesop neighbors`.")
    lists, marginals = Lists.empty(len(sources), k), engine.marginals
    if marginals.partition < LEAST_PARTITION:
        return lists
    (rows,) = marginals.arriving[sources].nonzero()
    copies = originals = rows[:0]
    if len(rows) > 1:
        first = rows[first_twins(engine.walk, sources[rows])]
        rows, copies, originals = rows[first == rows], rows[first != rows], first[first != rows]
    lists.counts[rows] = push.UNSETTLED
    if len(rows) and engine.local and engine.dominant.node < 0:
        _rank_locally(engine, sources, rows, measure, lists, what)
    (rows,) = (lists.counts == push.UNSETTLED).nonzero()
    if len(rows):
        rest = sources[rows]
        lists.put(rows, engine.certified(lambda m: rank_globally(engine, m, rest, k, measure)))
    if len(copies):
        counts, nodes, scores = (part[originals] for part in lists)
        swapped = np.where(nodes == sources[copies, None], sources[originals, None], nodes)
        lists.put(copies, Lists(counts, swapped, scores))
    if measure == "correlation":
        np.minimum(lists.scores, 1.0, out=lists.scores)
    return lists


def _rank_locally(
    engine: Engine, sources: np.ndarray, rows: np.ndarray, measure: str, lists: Lists, what: str
) -> None:
    pusher = engine.pusher
    query = pusher.query(measure, engine.tol, len(rows))
    if len(sources) == 1:
        pusher.run(push.rank_neighbors, query, sources, tuple(lists))
        return

    def attempt(chosen: np.ndarray) -> tuple[float, int]:
        found = Lists.empty(len(chosen), lists.nodes.shape[1])
        work = pusher.run(push.rank_neighbors, query, sources[rows[chosen]], tuple(found))
        lists.put(rows[chosen], found)
        return work, int(np.count_nonzero(found.counts == push.UNSETTLED))

    trial = try_sample(attempt, sources[rows])
    if len(trial.rest) == 0:
        return
    seconds, by_solve = trial.seconds(0.0), np.inf
    if trial.failing > 0:
        solving = engine.marginals.choose(engine.inverse, Work(len(rows), 8.0, repeats=2))
        by_solve = solving.seconds / len(rows) + 1e-4 + 2e-8 * engine.walk.matrix.n
        seconds = trial.seconds(by_solve)
    remedy = "Ask for fewer nodes, loosen tol, raise theta, or run `sparsesop neighbors`."
    engine.runner.require_time(len(rows) * min(seconds, by_solve), what, remedy)
    if seconds < by_solve:
        attempt_rest(attempt, trial, engine.runner, "Neighbours")
