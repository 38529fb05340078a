"""Barber's mean-field updates, one column at a time.

With L the log likelihood of a pair, M its overlap in the other columns, and N their number in use:

    logit t_kc = 2 sum_j [L_kj(M_kj + w_jc) - L_kj(M_kj)]
    logit m_c  = sum_{i >= j} [L_ij(M_ij + t_ic t_jc) - L_ij(M_ij)] + log((a + N) / (b + C - 1 - N))

The sums run over the stored members alone, since every other term is zero. The learned link has no
factor 2, and charges for naming each member.
"""

import math

import numpy as np

from sparsesop.cliques.compiled import WORK_PER_CALL, wide
from sparsesop.cliques.decomposition.draft import (
    assign,
    clear,
    count_column,
    gains,
    gather,
    price_of_joining,
    worth,
    write,
)
from sparsesop.cliques.decomposition.model import Model, has_room
from sparsesop.cliques.topology import Topology
from sparsesop.kernel import lean_kernel, lean_part

FLOOR = 0.05  # a smaller probability is stored as 0
TOLERANCE = 0.05  # a probability that moves less is at rest


@lean_kernel
def sweep(graph: Topology, model: Model, targets: np.ndarray) -> int:
    """Update the `targets` whose members have seen a change, for a while; count those done."""
    facts = model.facts[0]
    done = facts.work = 0
    while done < len(targets) and facts.work < WORK_PER_CALL and has_room(graph, model):
        column = model.columns[targets[done]]
        for p in range(column.start, column.start + column.length):
            if model.nodes[model.entries[p].node].touched >= column.visited:
                _update(graph, model, targets[done])
                break
        done += 1
    return done


@lean_part
def _update(graph: Topology, model: Model, c: int) -> None:
    facts, column, nodes = model.facts[0], model.columns[c], model.nodes
    facts.clock += 1
    column.visited = facts.clock
    count_column(graph, model, c, -1.0)
    gather(graph, model)
    for k in model.near[: facts.n_near]:
        t = _probability(_membership(graph, model, wide(k), column.in_use))
        _note(model, wide(k), abs(t - nodes[k].t))
        assign(model, wide(k), t)
    column.worth = worth(graph, model)
    in_use = _probability(column.worth)
    for k in model.members[: facts.n_members]:
        _note(model, wide(k), abs(in_use - column.in_use))
    column.in_use = in_use
    if in_use == 0:
        clear(model)
    write(model, c)
    count_column(graph, model, c, 1.0)


@lean_part
def _membership(graph: Topology, model: Model, k: int, in_use: float) -> float:
    """Return the log odds that the draft holds node k."""
    facts, others = model.facts[0], model.facts[0].mass - model.nodes[k].t
    total = gains(graph, model, k, model.members[: facts.n_members], in_use)
    total -= facts.rate * in_use * others
    return (2 if facts.beta else 1) * total - price_of_joining(model, others)


@lean_part
def _probability(log_odds: float) -> float:
    value = 1 / (1 + math.exp(min(-log_odds, 30.0)))
    return value if value >= FLOOR else 0.0


@lean_part
def _note(model: Model, k: int, change: float) -> None:
    """Have the columns of node k looked at again, if the change is large enough."""
    if change > TOLERANCE:
        model.nodes[k].touched = model.facts[0].clock
        model.facts[0].n_changes += 1
