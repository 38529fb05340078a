"""The search for columns, with every probability rounded to 0 or 1: refit, found, merge and split.

A move is kept only if it raises the posterior.
"""

import numpy as np

from sparsesop.cliques.compiled import WORK_PER_CALL, below, uniform, wide
from sparsesop.cliques.decomposition.draft import (
    DENSEST,
    assign,
    clear,
    count_column,
    fit_density,
    gather,
    include,
    price_of_joining,
    set_density,
    worth,
    write,
)
from sparsesop.cliques.decomposition.model import Model, gain, has_room, pair_up
from sparsesop.cliques.sets import NodeSets
from sparsesop.cliques.topology import Topology, adjacent, head
from sparsesop.kernel import lean_kernel, lean_part

REFIT, FOUND, MERGE, SPLIT = range(4)

UNEXPLAINED = 0.2  # an edge with less overlap may found a column
MOST_GROWTHS = 6  # fresh looks around one draft
BUSIEST = 50  # a node in more columns suggests no merges
MERGE_SLACK = 0.25  # a union that loses more of its parts' worth is not refitted
TIGHTENING = 0.8
TINY = 1e-9


@lean_kernel
def revise(
    graph: Topology,
    model: Model,
    targets: np.ndarray,
    move: int,
    by_node: NodeSets,
    votes: np.ndarray,
) -> int:
    """Try `move` on edges (FOUND) or columns, for a while; return how many were done.

    MERGE reads each node's columns from `by_node`, and needs a zero in `votes` for each.
    """
    facts = model.facts[0]
    done = facts.work = 0
    while done < len(targets) and facts.work < WORK_PER_CALL and has_room(graph, model):
        target = targets[done]
        done += 1
        if move == FOUND:
            if model.pairs[target].overlap - model.pairs[target].background < UNEXPLAINED:
                _found(graph, model, target)
        elif model.columns[target].length:
            if move == SPLIT:
                _split(graph, model, target)
                continue
            other = _partner(graph, model, target, by_node, votes) if move == MERGE else target
            if other >= 0:
                _replace(graph, model, target, other)
    return done


@lean_part
def _found(graph: Topology, model: Model, e: int) -> None:
    clear(model)
    assign(model, wide(graph.tails[e]), 1.0)
    assign(model, head(graph, e), 1.0)
    _tighten(model, model.facts[0].mean_density)
    if not model.facts[0].beta:  # on a dense background no third member pays, though a tenth would
        gather(graph, model)
        if model.facts[0].n_near == 2:
            return
        _settle(graph, model, 0.0)
    value = _fit(graph, model)
    _append(graph, model, value)
    model.facts[0].rise += value


@lean_part
def _replace(graph: Topology, model: Model, c: int, d: int) -> None:
    """Fit one column in place of columns c and d, which may be the same."""
    before = _lift(graph, model, c)
    if d != c:
        before += _lift(graph, model, d)
        include(model, c)
        fit_density(graph, model)
    slack = model.facts[0].beta or MERGE_SLACK * abs(before)
    hopeless = d != c and worth(graph, model) < before - slack
    after = -np.inf if hopeless else _fit(graph, model)
    if after >= before:
        if after == 0:
            clear(model)
        if d != c:
            model.columns[d].length = 0
        write(model, c)
        model.columns[c].worth = after
        model.facts[0].rise += after - before
    count_column(graph, model, c, 1.0)
    if d != c:
        count_column(graph, model, d, 1.0)


@lean_part
def _split(graph: Topology, model: Model, c: int) -> None:
    """Refit column c as two: one from a member's neighbours, and one from all that this omits."""
    facts, column = model.facts[0], model.columns[c]
    if column.length < 6:
        return
    before, after, first = _lift(graph, model, c), 0.0, facts.n_columns
    entries = model.entries[column.start : column.start + column.length]
    x = entries[below(model.random, column.length)].node
    for i in range(len(entries)):
        if entries[i].node != x and not adjacent(graph, x, entries[i].node):
            assign(model, entries[i].node, 0.0)
    for part in range(2):
        if not 2 <= facts.n_members < column.length:
            break
        _tighten(model, column.density)
        value = _fit(graph, model)
        _append(graph, model, value)
        after += value
        if part == 0:
            count = 0
            for i in range(len(entries)):
                model.near[count] = entries[i].node
                count += model.nodes[entries[i].node].t == 0
            clear(model)
            for y in model.near[:count]:
                assign(model, wide(y), 1.0)
    if after > before + TINY:
        column.length = 0
        facts.rise += after - before
        return
    while facts.n_columns > first:
        facts.n_columns -= 1
        count_column(graph, model, facts.n_columns, -1.0)
        model.columns[facts.n_columns].length = 0
        facts.n_entries = model.columns[facts.n_columns].start
    count_column(graph, model, c, 1.0)


@lean_part
def _partner(graph: Topology, model: Model, c: int, by_node: NodeSets, votes: np.ndarray) -> int:
    """Draw a column that is densely linked to column c, or return -1.

    It is no larger than c, or a large column would be refitted for each small one around it.
    """
    column, best, top = model.columns[c], wide(-1), 0.0
    clear(model)
    include(model, c)
    gather(graph, model)
    for counting in range(1, -1, -1):
        for x in model.seen[: model.facts[0].n_seen]:
            held = by_node.members[by_node.indptr[x] : by_node.indptr[x + 1]]
            if model.links[x] < 2 or len(held) > BUSIEST:
                continue
            for d in held:
                other = model.columns[d]
                if counting:
                    votes[d] += model.links[x] + model.nodes[x].t
                    continue
                if votes[d] and 0 < other.length <= column.length and d != c:
                    between = votes[d] / (column.length * other.length)
                    score = between / min(column.density, other.density)
                    noisy = score * (1 + uniform(model.random))
                    if score > 0.35 and noisy > top:
                        best = wide(d)
                        top = noisy
                votes[d] = 0
    return best


@lean_part
def _lift(graph: Topology, model: Model, c: int) -> float:
    """Move column c out of the overlaps and into the draft; return what it was worth."""
    count_column(graph, model, c, -1.0)
    model.columns[c].worth = worth(graph, model)
    return model.columns[c].worth


@lean_part
def _append(graph: Topology, model: Model, value: float) -> None:
    """Add the draft to the model, if it has any value."""
    facts = model.facts[0]
    if value > 0:
        c = facts.n_columns
        facts.n_columns += 1
        model.columns[c].length, model.columns[c].in_use, model.columns[c].worth = 0, 1.0, value
        write(model, c)
        count_column(graph, model, c, 1.0)


@lean_part
def _tighten(model: Model, density: float) -> None:
    """Start above `density`: at a low one, growth runs on into neighbouring clusters."""
    set_density(model, density + (DENSEST - density) * TIGHTENING)


@lean_part
def _fit(graph: Topology, model: Model) -> float:
    """Fit the draft's members and density. Return its worth, or 0 if it is worth nothing."""
    facts = model.facts[0]
    for _ in range(MOST_GROWTHS):
        density = facts.density
        gather(graph, model)
        moved = _settle(graph, model, 1.0)
        if facts.n_members < (2 if facts.beta else 3):
            return 0.0
        fit_density(graph, model)
        if not moved and abs(facts.density - density) < 0.03:
            break
    return max(worth(graph, model), 0.0)


@lean_part
def _settle(graph: Topology, model: Model, charge: float) -> bool:
    """Add the best joiner or, failing that, expel the worst member, until neither pays.

    Members are charged the share `charge` of their price.
    """
    facts, nodes = model.facts[0], model.nodes
    near, flips = model.near[: facts.n_near], 0
    for x in near:
        nodes[x].pull = gain(graph, model, len(graph.tails) + x, 1.0) if facts.beta else 0.0
    for x in model.members[: facts.n_members]:
        _spread(graph, model, wide(x), 1.0)
    while flips < 4 * len(near) and facts.n_members > 1:
        best, top = wide(-1), TINY
        price = charge * price_of_joining(model, float(facts.n_members))
        price += facts.rate * facts.n_members
        for x in near:
            if nodes[x].pull - price > top and nodes[x].t == 0:
                best, top = wide(x), nodes[x].pull - price
        if best < 0:
            price = charge * price_of_joining(model, facts.n_members - 1.0)
            price += facts.rate * (facts.n_members - 1)
            for x in model.members[: facts.n_members]:
                if price - nodes[x].pull > top:
                    best, top = wide(x), price - nodes[x].pull
        if best < 0:
            break
        assign(model, best, 1 - nodes[best].t)
        _spread(graph, model, best, 2 * nodes[best].t - 1)
        flips += 1
    return flips > 0


@lean_part
def _spread(graph: Topology, model: Model, x: int, sign: float) -> None:
    """Add member x's pull on each node near the draft (+1), or take it away (-1)."""
    for j in range(pair_up(graph, model, x, model.near[: model.facts[0].n_near], False)):
        if model.partners[j] != x:
            pull = gain(graph, model, wide(model.slots[j]), 1.0)
            model.nodes[model.partners[j]].pull += sign * pull
