"""Local pushes, which bracket entries of Y = Z - I without touching the whole graph.

A push from k keeps Y[k, :] = X + rho' Z along the arcs (side 0), or Y[:, k] = X + Z sigma against
them (side 1). Two pushes that meet give

    Y[k, l] = X_l + rho_l + rho' X^l + rho' Z sigma,

and the last term lies between rho' sigma and (sum(gamma rho sigma) + |rho| |sigma|) / 2 in the
norms of `tables`. So the error is the product of two residuals, and both pushes stay small. Entries
are scaled as in `tables`. A balanced matrix needs side 0 only.

A workspace holds four pushes: 0 and 1 from the queried node, 2 and 3 from a partner.
"""

from typing import Any, NamedTuple

import numpy as np

from sparsesop.kernel import lean_kernel, lean_part, lean_step
from sparsesop.linalg.lanes import load, prefetch, store

# A node weighs gamma * scale in a residual's norm, and costs 1 / ease to push.
PULL = np.dtype([("scale", "f8"), ("gamma", "f4"), ("ease", "f4")])
READ, BY_NORM, BY_PEAK, PEAK_WEIGHT = 0, 1, 2, 3  # of Tables.reach
TILT, ROOT, LEAST, MOST = 0, 1, 2, 3  # of Tables.facts
COUNT, SURVEYED, NORM, URGENCY, WORK, PEAK = 0, 1, 2, 3, 4, 5  # of Workspace.state
PARTNER = 2
SPENT = 4  # the row of Workspace.state whose WORK is that of the whole query
SMALLEST_EPS = 1e-60  # below it, squared residuals could underflow
UNSETTLED = -1


class Tables(NamedTuple):
    """What pushes read. See `tables.build_tables`."""

    arcs: tuple[tuple[np.ndarray, np.ndarray, np.ndarray], ...]  # W and W', as CSR arrays
    pulls: np.ndarray  # (sides, n) of PULL
    reach: np.ndarray  # (sides, n, 4): the scale of its entry, two error factors, its peak weight
    facts: np.ndarray  # (n, 4): its tilt, sqrt(b), and bounds on 1 / sqrt(v)
    fronts: np.ndarray  # (measure, term, bucket, 2): error factors that cover every node
    slack: float  # the relative error of a scaled entry
    unseen: float  # the most that a node can score whose arcs are too weak to push along


class Workspace(NamedTuple):
    """One thread's memory. A push lists the nodes that it touched from slot 1; slot 0 is zero."""

    slots: np.ndarray  # (4, n): each node's slot
    nodes: np.ndarray  # (4, slots)
    residual: np.ndarray
    settled: np.ndarray
    weight: np.ndarray
    gamma: np.ndarray
    ease: np.ndarray
    state: np.ndarray  # (5, 6)
    queue: np.ndarray  # (slots,) the slots that one round pushes
    candidates: np.ndarray  # (slots,) nodes that may be listed
    low: np.ndarray  # bounds on their scores
    high: np.ndarray


class Query(NamedTuple):
    """What is asked of every node in a batch."""

    covariance: bool
    tol: float
    opening: float  # the most work, in arcs, for a node's own pushes to single out candidates
    budget: float  # and for its whole list


@lean_step
def _spread(arcs: Any, space: Workspace, push: int, node: int, amount: float, count: Any) -> int:
    """Add `amount` times a node's arcs to the residual, and return the new count of slots."""
    indptr, indices, values = arcs
    slots, nodes, residual = space.slots[push], space.nodes[push], space.residual[push]
    for p in range(load(indptr, node), load(indptr, node + 1)):
        j = load(indices, p)
        slot = np.intp(load(slots, j))
        fresh = (slot - 1) >> 63  # all ones or none: no branch to mispredict
        count -= fresh
        slot += count & fresh
        store(slots, j, slot)
        store(nodes, slot, j)
        store(residual, slot, load(residual, slot) + amount * load(values, p))
    return count


@lean_step
def _look_ahead(arcs: Any, space: Workspace, push: int, turn: int, last: int) -> None:
    """Start the three dependent fetches of a push: its row, its arcs, and their slots."""
    indptr, indices, values = arcs
    nodes, queue = space.nodes[push], space.queue
    prefetch(indptr, load(nodes, load(queue, min(turn + 12, last))))
    start = load(indptr, load(nodes, load(queue, min(turn + 6, last))))
    prefetch(indices, start)
    prefetch(indices, start + 15)
    prefetch(values, start)
    prefetch(values, start + 8)
    node = load(nodes, load(queue, min(turn + 2, last)))
    for p in range(load(indptr, node), min(load(indptr, node + 1), load(indptr, node) + 64)):
        prefetch(space.slots[push], load(indices, p))


@lean_step
def _fits(arcs: Any, space: Workspace, node: int, count: int) -> bool:
    touched = count + load(arcs[0], node + 1) - load(arcs[0], node)
    return min(touched, space.slots.shape[1]) < space.nodes.shape[1]


@lean_part
def _survey(tables: Tables, space: Workspace, push: int, count: int, work: float) -> None:
    """Measure the residual's norm, and the typical gain per unit of work in pushing it."""
    state, pulls = space.state[push], tables.pulls[push & 1]
    nodes, residual = space.nodes[push], space.residual[push]
    weight, gamma, ease = space.weight[push], space.gamma[push], space.ease[push]
    for slot in range(int(state[SURVEYED]) + 1, count + 1):
        prefetch(pulls, load(nodes, min(slot + 48, count)))
        pull = pulls[np.uintp(load(nodes, slot))]
        store(weight, slot, pull.scale * pull.gamma)
        store(gamma, slot, pull.gamma)
        store(ease, slot, pull.ease)
    energy = urgency = 0.0
    for slot in range(1, count + 1):
        gain = load(residual, slot) * load(weight, slot) * load(residual, slot)
        energy += gain
        urgency += gain * gain * load(ease, slot)
    state[COUNT] = state[SURVEYED] = count
    state[NORM], state[URGENCY] = np.sqrt(energy), urgency / (energy + 1e-300)
    state[WORK] += work + 0.3 * count + 10
    space.state[SPENT, WORK] += work + 0.3 * count + 10


@lean_part
def _begin(tables: Tables, space: Workspace, first: int, node: int) -> bool:
    """Replace a node's pushes by first steps from `node`. Return whether they fit."""
    for side in range(len(tables.pulls)):
        push, arcs = first + side, tables.arcs[side]
        slots, nodes, state = space.slots[push], space.nodes[push], space.state[push]
        residual, settled = space.residual[push], space.settled[push]
        for slot in range(1, int(state[COUNT]) + 1):
            store(slots, load(nodes, slot), 0)
            store(residual, slot, 0.0)
            store(settled, slot, 0.0)
        state[COUNT] = state[SURVEYED] = state[WORK] = 0.0
        if not _fits(arcs, space, node, 0):
            return False
        count = _spread(arcs, space, push, node, 1.0 / tables.reach[side, node, READ], 0)
        _survey(tables, space, push, count, float(count))
    return True


@lean_step
def _foreseen_work(state: np.ndarray, early: tuple[float, float], goal: float) -> float:
    """Extrapolate a push's work to `goal`, as the power of its norm seen since an `early` state."""
    power = np.log(state[WORK] / early[0]) / np.log(max(early[1] / state[NORM], 1.01))
    return state[WORK] * (state[NORM] / goal) ** min(power, 1.0)


@lean_part
def _deepen(tables: Tables, space: Workspace, push: int, goal: float, budget: float) -> bool:
    """Push until the residual's norm is at most `goal`. Return whether room and budget lasted."""
    state, arcs = space.state[push], tables.arcs[push & 1]
    nodes, residual, settled = space.nodes[push], space.residual[push], space.settled[push]
    weight, ease, queue = space.weight[push], space.ease[push], space.queue
    early = state[WORK], state[NORM]
    while state[NORM] > goal:
        if state[WORK] < budget / 100:
            early = state[WORK], state[NORM]
        elif state[WORK] > budget / 25 and _foreseen_work(state, early, goal) > 1.5 * budget:
            return False
        # Far from the goal, a lower threshold saves rounds; near it, a higher one saves pushes.
        threshold = state[URGENCY] * max(0.03, 0.5 * (goal / state[NORM]) ** 2)
        count, queued = int(state[COUNT]), 0
        for slot in range(1, count + 1):
            amount = load(residual, slot)
            store(queue, queued, slot)
            queued += amount * load(weight, slot) * amount * load(ease, slot) > threshold
        work, left = 0.0, budget - space.state[SPENT, WORK]
        for turn in range(queued):
            _look_ahead(arcs, space, push, turn, queued - 1)
            slot = load(queue, turn)
            node, amount = load(nodes, slot), load(residual, slot)
            work += 1.0 / load(ease, slot)
            if work > left or not _fits(arcs, space, node, count):
                state[COUNT] = count
                space.state[SPENT, WORK] += work
                return False
            store(residual, slot, 0.0)
            store(settled, slot, load(settled, slot) + amount)
            count = _spread(arcs, space, push, node, amount, count)
        if work == 0.0:
            return False
        _survey(tables, space, push, count, work)
    return True


@lean_step
def _reached(tables: Tables, space: Workspace, push: int, node: int) -> float:
    """Return the part of a node's entry that one push has found."""
    slot = np.uintp(space.slots[push, np.uintp(node)])
    found = space.settled[push, slot] + space.residual[push, slot]
    return found * tables.reach[push & 1, np.uintp(node), READ]


@lean_part
def _meet(tables: Tables, space: Workspace, row: int, column: int, end: int) -> tuple[float, float]:
    """Return a lower bound on the entry between two pushes' nodes, and the gap above it."""
    states, balanced = space.state, len(tables.pulls) == 1
    short = row if states[row, COUNT] < states[column, COUNT] else column
    nodes, slots = space.nodes[short], space.slots[row + column - short]
    low, excess, count = _reached(tables, space, row, end), 0.0, int(states[short, COUNT])
    rhos, sigmas, settled = space.residual[row], space.residual[column], space.settled[column]
    weights, gammas = space.weight[short], space.gamma[short]
    for slot in range(1, count + 1):
        prefetch(slots, load(nodes, min(slot + 48, count)))
        other = np.intp(load(slots, load(nodes, slot)))  # slot 0, for a miss, adds nothing
        i, j = (slot, other) if short == row else (other, slot)
        gamma = load(gammas, slot)
        rho = load(rhos, i) * (load(weights, slot) / gamma if balanced else 1.0)
        low += rho * (load(settled, j) + load(sigmas, j))
        excess += rho * (0.5 * gamma - 1.0) * load(sigmas, j)
    states[SPENT, WORK] += 0.3 * count + 10
    return low, max(0.0, excess + 0.5 * states[row, NORM] * states[column, NORM])


@lean_part
def _narrow(
    tables: Tables, space: Workspace, pushes: tuple[int, int], shrink: float, costs: Any
) -> bool:
    """Shrink the gap between two pushes by deepening the cheaper one."""
    budget, sharing = costs  # the queried node's pushes serve `sharing` partners
    first, second = min(pushes), max(pushes)
    shared = sharing if first < PARTNER <= second else 1.0
    push = first if space.state[first, WORK] < shared * space.state[second, WORK] else second
    shrink = np.sqrt(shrink) if first == second else shrink
    norm = space.state[push, NORM]
    return norm > 0 and _deepen(tables, space, push, norm * min(0.8, max(0.2, shrink)), budget)


@lean_kernel
def bracket_returns(
    tables: Tables, space: Workspace, nodes: np.ndarray, budget: float, bounds: np.ndarray
) -> float:
    """Bracket Y[k, k] for each node, and return the work done.

    On entry bounds[i, 1] is the width wanted. On return bounds[i] is the bracket, or NaN.
    """
    back, work = len(tables.pulls) - 1, 0.0
    for i in range(len(nodes)):
        width, space.state[SPENT, WORK] = bounds[i, 1], 0.0
        bounds[i, 0] = bounds[i, 1] = np.nan
        going = _begin(tables, space, np.intp(0), nodes[i])
        while going:
            low, gap = _meet(tables, space, np.intp(0), back, nodes[i])
            if gap <= width:
                bounds[i, 0], bounds[i, 1] = low, low + gap
                break
            going = _narrow(tables, space, (0, back), 0.9 * width / gap, (budget, 1.0))
        work += space.state[SPENT, WORK]
    return work


@lean_step
def _standard(
    space: Workspace, query: Query, top: np.ndarray, listed: int
) -> tuple[float, float, float]:
    """Return eps, the lower bound that gets a node listed, and the most that others may score."""
    best = space.low[top[0]] if listed else 0.0
    eps = best * min(query.tol, 0.01) if query.covariance else min(query.tol, 0.01 * best)
    if listed < len(top):
        return eps, 0.0, eps
    return eps, space.low[top[-1]], space.low[top[-1]] + 2 * eps


@lean_step
def _is_open(low: float, high: float, standard: tuple[float, float, float]) -> bool:
    """Whether a score is too vague to list, if it would be listed, or else to omit."""
    eps, entry, cut = standard
    return high - low > 2 * eps if low > 0 and low >= entry else high > cut


@lean_step
def _offer(space: Workspace, top: np.ndarray, listed: int, candidate: int, at: int) -> int:
    """Move a candidate up the list from place `at`, and return the list's length."""
    low = space.low[candidate]
    if low <= 0:
        return listed
    listed += at == listed < len(top)
    while at > 0 and space.low[top[at - 1]] < low:
        if at < len(top):
            top[at] = top[at - 1]
        at -= 1
        space.state[SPENT, WORK] += 0.2
    if at < len(top):
        top[at] = candidate
    return listed


@lean_step
def _factors(
    tables: Tables, query: Query, node: int, returns: tuple[float, float]
) -> tuple[float, float]:
    """Bound a node's factor in a score, given a lower bound on Y[node, node] and the gap."""
    facts = tables.facts[node]
    if query.covariance:
        return facts[ROOT], facts[ROOT]
    visits, b = 1.0 + 2 * returns[0], facts[ROOT] ** 2
    noise = tables.slack * (visits + b)
    least = 1 / np.sqrt(visits + 2 * returns[1] - b + noise)
    most = 1 / np.sqrt(max(visits - b - noise, 0.0))
    return max(least, facts[LEAST]), min(most, facts[MOST])


@lean_part
def _screen(
    tables: Tables, space: Workspace, query: Query, source: int, own: Any, top: np.ndarray
) -> tuple[int, int, float]:
    """Bound every score from the source's pushes alone, and list the best lower bounds.

    Return the number of candidates, the list's length, and a factor by which the source's
    residual should shrink before partners are tried.
    """
    back, states = len(tables.pulls) - 1, space.state
    for side in range(back + 1):
        nodes, residual, peak = space.nodes[side], space.residual[side], 0.0
        reach, count = tables.reach[side], int(states[side, COUNT])
        for slot in range(1, count + 1):
            prefetch(reach[0], 4 * np.intp(load(nodes, min(slot + 48, count))))
            peak = max(peak, load(residual, slot) * reach[np.uintp(nodes[slot]), PEAK_WEIGHT])
        states[side, PEAK] = peak
        states[SPENT, WORK] += count
    tilt, root = tables.facts[source, TILT], tables.facts[source, ROOT]
    kept = listed = 0
    standard = _standard(space, query, top, listed)
    for side in range(back + 1):
        for slot in range(1, int(states[side, COUNT]) + 1):
            coming = 4 * np.intp(space.nodes[side, min(slot + 16, int(states[side, COUNT]))])
            prefetch(tables.facts[0], coming)
            prefetch(tables.reach[0, 0], coming)
            prefetch(tables.reach[back, 0], coming)
            node = np.uintp(space.nodes[side, slot])
            if np.intp(node) == source or (side == 1 and space.slots[0, node] > 0):
                continue
            facts, value, error = tables.facts[node], 0.0, 0.0
            ratio = tilt / facts[TILT]
            for push, share in ((0, ratio), (back, 1 / ratio)):
                by_norm = states[push, NORM] * tables.reach[push, node, BY_NORM]
                by_peak = states[push, PEAK] * tables.reach[push, node, BY_PEAK]
                value += share * _reached(tables, space, push, node)
                error += share * min(by_norm, by_peak)
            chance = root * facts[ROOT]
            noise = tables.slack * (value + chance)
            high = (value + error - chance + noise) * facts[ROOT if query.covariance else MOST]
            high *= own[1]
            if high > standard[1]:
                if kept == len(space.candidates):
                    return UNSETTLED, 0, 0.0
                low = (value - chance - noise) * facts[ROOT if query.covariance else LEAST]
                space.candidates[kept], space.high[kept] = node, high
                space.low[kept] = low * own[0]
                listed = _offer(space, top, listed, kept, listed)
                standard = _standard(space, query, top, listed)
                kept += 1
    untouched = 0.0
    for term, push, share in ((0, 0, tilt), (1, back, 1 / tilt)):
        front, most = tables.fronts[int(query.covariance), term], 0.0
        for i in range(len(front)):
            most = max(
                most, min(states[push, NORM] * front[i, 0], states[push, PEAK] * front[i, 1])
            )
        untouched += share * most * own[1]
    eps, entry, cut = standard
    if untouched > cut:
        return kept, listed, min(0.7, max(0.1, 0.8 * cut / untouched))
    vague = 0
    for i in range(kept):
        vague += space.high[i] > cut and space.low[i] < 0.5 * entry + eps
    return kept, listed, 0.5 if vague > len(top) + 20 and untouched > 0.1 * cut else 1.0


@lean_part
def _settle(
    tables: Tables, space: Workspace, query: Query, pair: Any, standard: Any, own_returns: Any
) -> tuple[float, float]:
    """Narrow one candidate's score until it is not open.

    Return the source's Y[k, k] and its gap, which may have improved; NaN on giving up.
    """
    source, candidate, sharing = pair
    node, back = np.intp(space.candidates[candidate]), np.intp(len(tables.pulls) - 1)
    ratio = tables.facts[source, TILT] / tables.facts[node, TILT]
    chance = tables.facts[source, ROOT] * tables.facts[node, ROOT]
    first, partner = np.intp(0), np.intp(PARTNER)
    going = _begin(tables, space, partner, node)
    while going:
        there, there_gap = _meet(tables, space, first, partner + back, node)
        home, home_gap = there, there_gap
        if back:
            home, home_gap = _meet(tables, space, partner, back, source)
        returns = (0.0, 0.0)
        if not query.covariance:
            returns = _meet(tables, space, partner, partner + back, node)
        own = _factors(tables, query, source, own_returns)
        other = _factors(tables, query, node, returns)
        value, gap = there * ratio + home / ratio, there_gap * ratio + home_gap / ratio
        noise = tables.slack * (value + chance)
        low = max(space.low[candidate], (value - chance - noise) * own[0] * other[0])
        high = min(space.high[candidate], (value + gap - chance + noise) * own[1] * other[1])
        space.low[candidate], space.high[candidate] = low, high
        if not _is_open(low, high, standard):
            return own_returns
        # Narrow whichever of the four brackets widens the score most.
        scale = own[1] * other[1]
        widest, pushes = gap * scale, (first, partner + back)
        if back and home_gap > there_gap:
            pushes = (partner, back)
        if high * (1 - other[0] / other[1]) > widest:
            widest, pushes = high * (1 - other[0] / other[1]), (partner, partner + back)
        if high * (1 - own[0] / own[1]) > widest:
            widest, pushes = high * (1 - own[0] / own[1]), (first, back)
        if widest < 2 * noise * scale or standard[0] < SMALLEST_EPS:
            break
        shrink = 1.8 * standard[0] / (high - low)
        before = space.state[0, WORK] + space.state[back, WORK]
        going = _narrow(tables, space, pushes, shrink, (query.budget, sharing))
        if going and space.state[0, WORK] + space.state[back, WORK] > before:
            own_returns = _meet(tables, space, first, back, source)
    return np.nan, np.nan


@lean_step
def _rank(tables: Tables, space: Workspace, query: Query, source: int, top: np.ndarray) -> int:
    """Fill `top` with candidates, and return how many, or UNSETTLED."""
    back, first = len(tables.pulls) - 1, np.intp(0)
    if tables.facts[source, ROOT] < 1e-50 or not _begin(tables, space, first, source):
        return UNSETTLED
    goal, shrink = 1.2 * np.sqrt(min(query.tol, 1e-3)), 0.0
    kept, listed, returns = 0, 0, (0.0, 0.0)
    while shrink < 1.0:
        for side in range(back + 1):
            if not _deepen(tables, space, side, goal, query.opening):
                return UNSETTLED
        returns = _meet(tables, space, first, back, source)
        own = _factors(tables, query, source, returns)
        kept, listed, shrink = _screen(tables, space, query, source, own, top)
        goal = shrink * max(space.state[0, NORM], space.state[back, NORM])
        if kept == UNSETTLED or (shrink < 1.0 and goal < 1e-100):
            return UNSETTLED
    while space.state[SPENT, WORK] <= query.budget:
        standard, chosen, highest = _standard(space, query, top, listed), -1, 0.0
        for i in range(kept):
            if space.high[i] > highest and _is_open(space.low[i], space.high[i], standard):
                chosen, highest = i, space.high[i]
        if chosen < 0:
            return (
                UNSETTLED if standard[0] < (SMALLEST_EPS if listed else tables.unseen) else listed
            )
        space.state[SPENT, WORK] += 0.2 * kept
        returns = _settle(tables, space, query, (source, chosen, 0.7 * len(top)), standard, returns)
        if np.isnan(returns[0]):
            break
        at = 0
        while at < listed and top[at] != chosen:
            at += 1
        listed = _offer(space, top, listed, chosen, at)
    return UNSETTLED


@lean_kernel
def rank_neighbors(
    tables: Tables, space: Workspace, query: Query, sources: np.ndarray, out: Any
) -> float:
    """Fill (counts, nodes, scores) with each source's list, and return the work done.

    A count is UNSETTLED where the pushes spread too far, or rounding stood in the way.
    """
    counts, nodes, scores = out
    work = 0.0
    for i in range(len(sources)):
        space.state[SPENT, WORK] = 0.0
        top = nodes[i]
        counts[i] = _rank(tables, space, query, sources[i], top)
        for place in range(counts[i]):
            scores[i, place] = 0.5 * (space.low[top[place]] + space.high[top[place]])
            top[place] = space.candidates[top[place]]
        work += space.state[SPENT, WORK]
    return work
