"""Which solver suits a piece of work, from predicted fill and a short trial of the iteration.

A choice depends on the matrix and the work alone, never on a clock or on earlier calls, so a
program gives the same bits however its threads interleave. Seconds here are model seconds, from
rates measured on one core of an AMD EPYC.
"""

from dataclasses import dataclass
from importlib.util import find_spec
from math import ceil, sqrt
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sparsesop.errors import BudgetError
from sparsesop.lazy import lazy
from sparsesop.linalg.iterative import IterativeSystem
from sparsesop.linalg.lanes import LANES
from sparsesop.linalg.multigrid import BYTES_PER_ARC, has_hubs
from sparsesop.linalg.system import Scratch
from sparsesop.memory import ALWAYS_FITS, available_bytes, format_bytes

if TYPE_CHECKING:
    from sparsesop.linalg.direct import Analysis, Cost

SOLVERS = ("auto", "iterative", "direct", "multigrid")
NEGLIGIBLE = 0.03  # seconds of iteration that are not worth loading another solver to save
NARROW = 2  # up to this many columns go one at a time, not as a block
CACHED_BLOCK = 50_000  # below this many rows, a block's vectors stay in the cache
TRIAL_DIGITS = 4
TRIAL_STEPS = 40
_ANALYSING = Lock()


class Work(NamedTuple):
    """An amount of solving: `repeats` times, `columns` right-hand sides to `digits` digits."""

    columns: int
    digits: float
    repeats: int = 1

    def weigh(self, single: float, block: float) -> float:
        """Return the total cost, given that of one vector and that of one block."""
        whole, rest = divmod(self.columns, LANES)
        return self.repeats * (whole * block + (rest * single if rest <= NARROW else block))


class Choice(NamedTuple):
    """A solver, why it was chosen, and the predicted time on one core."""

    solver: str
    reason: str
    seconds: float

    def __str__(self) -> str:
        return f"{self.solver}: {self.reason}"


@dataclass(frozen=True, eq=False)
class Planner:
    """Predicts what each solver would cost on one matrix."""

    iterative: IterativeSystem

    def choose(self, work: Work, solver: str, *, factored: bool = False) -> Choice:
        """Pick a solver, or price the given one. With `factored`, the factor costs nothing."""
        if solver == "iterative":
            return Choice(solver, "as asked", self.iteration_seconds(work, self.likely_steps))
        if solver == "multigrid":
            return Choice(solver, "as asked", self._multigrid_seconds(work))
        if self.iterative.matrix.is_small:
            return Choice("direct", "the matrix is small enough to invert", work.weigh(1e-4, 2e-4))
        if solver == "direct":
            seconds = self._direct_seconds(work, self.required_analysis(), factored)
            return Choice(solver, "as asked", seconds)
        if factored:
            seconds = self._direct_seconds(work, self.required_analysis(), True)
            return Choice("direct", "the model rests on a factor already", seconds)
        return self._cheapest(work)

    def _cheapest(self, work: Work) -> Choice:
        """Make each dearer prediction only if it can matter, and costs little beside the work."""
        likely = self.iteration_seconds(work, self.likely_steps)
        if likely <= max(NEGLIGIBLE, self._least_factoring + self.iteration_seconds(work, 0.0)):
            return Choice("iterative", "it should end before any factor could be made", likely)
        rough = self._direct_seconds(work, self._rough, False)
        if self._has_hubs and (rough > 100 * likely or self._rough.peak_bytes > 1e12):
            reason = f"a factor would hold about {self._rough.entries:.1e} entries"
            return Choice("iterative", reason, likely)

        worth_a_trial = min(likely, rough, self._multigrid_seconds(work)) > 5 * self._trial_seconds
        steps = self.tried_steps if worth_a_trial else self.likely_steps
        seconds, remark = {"iterative": self.iteration_seconds(work, steps)}, ""
        if self._multigrid_seconds(work) < seconds["iterative"] and self._suits_multigrid:
            seconds["multigrid"] = self._multigrid_seconds(work)
        to_beat = min(seconds.values())
        if rough < to_beat or self._rough.analysis_seconds < to_beat / 8:
            analysis = self.analysis(to_beat)
            if analysis is None:
                remark = "; a factor would take longer, or not fit in memory"
            else:  # the analysis is paid for by now
                direct = self._direct_seconds(work, analysis, False)
                seconds["direct"] = direct - analysis.analysis_seconds
        else:
            remark = f", direct about {rough:.2g} s"
        best = min(seconds, key=seconds.__getitem__)
        listed = ", ".join(f"{name} {value:.2g} s" for name, value in seconds.items())
        return Choice(best, f"predicted {listed}{remark}", seconds[best])

    def diagonal_seconds(self, to_beat: float = np.inf) -> float:
        """Return the time of diag(Z) by a factor, or infinity if that cannot beat `to_beat`."""
        if self.iterative.matrix.is_small:
            return 0.0
        if to_beat < max(NEGLIGIBLE, 2 * self._least_factoring):
            return np.inf
        rough = self._rough
        if self._setup_seconds(rough) > to_beat and rough.analysis_seconds > to_beat / 8:
            return np.inf
        analysis = self.analysis(to_beat)
        if analysis is None or not _fits(2 * analysis.peak_bytes):
            return np.inf
        return self._setup_seconds(analysis) + analysis.diagonal_seconds

    def analysis(self, to_beat: float = np.inf) -> "Analysis | None":
        """Return the factor's layout, unless it would not fit or take `to_beat` seconds to fill."""
        from sparsesop.linalg.direct import analyse

        known: dict[str, Any] = vars(self)
        with _ANALYSING:
            if "found" not in known and to_beat > known.get("refused", 0.0):
                matrix = self.iterative.matrix
                limits = {"max_entries": available_bytes() / 8, "max_flops": to_beat * 1e11}
                try:
                    found = analyse(matrix.walk, symmetric=matrix.balance is not None, **limits)
                except BudgetError:
                    found = None
                if found is None or not _fits(found.peak_bytes):
                    known["refused"] = to_beat
                else:
                    known["found"] = found
        return known.get("found")

    def remember(self, cost: "Cost") -> None:
        """Take the size of a factor that exists already, so that nothing is analysed again."""
        vars(self)["found"] = cost

    def required_analysis(self) -> "Analysis":
        """Return the factor's layout, or refuse a factor that would not fit."""
        analysis = self.analysis()
        if analysis is None:
            raise BudgetError(
                f"A factor of I - W would take roughly {format_bytes(self._rough.peak_bytes)}, "
                f"which the {format_bytes(available_bytes())} of free memory cannot hold; graphs "
                "with hubs fill in badly. Use solver='iterative'."
            )
        return analysis

    def iteration_seconds(self, work: Work, steps_per_digit: float) -> float:
        """Return the time of the iteration; each round adds about three steps of overhead."""
        rounds = ceil(work.digits / (14 if self.iterative.double else 7))
        return self._step_seconds(work) * (steps_per_digit * work.digits + 3 * rounds)

    @lazy
    def likely_steps(self) -> float:
        """Steps per digit, without a trial unless that costs next to nothing."""
        steps = self._guessed_steps
        # Uneven weights can trap walks even among hubs.
        doubtful = self._mesh_steps > 4 * steps and self._trial_seconds < NEGLIGIBLE
        return self.tried_steps if doubtful else steps

    @lazy
    def _guessed_steps(self) -> float:
        """Hubs make walks mix, whatever the leak."""
        steps = self._mesh_steps
        return min(steps, 2 + 0.5 * np.log(steps)) if steps > 2 and self._has_hubs else steps

    @lazy
    def _mesh_steps(self) -> float:
        """Steps per digit on a mesh: the sweeps leave a condition number near 1 / (4 leak).

        The nodes that leak least set the pace, and the mesh's width limits it.
        """
        matrix = self.iterative.matrix
        sample = np.sort(matrix.leak[:: matrix.n // 4096 + 1])
        leak = float(sample[len(sample) // 100])
        steps = min(0.3 + 0.55 * (1 - leak) / sqrt(max(leak, 1e-30)), 3 * sqrt(matrix.n))
        return steps if matrix.balance is not None else 1.5 * steps

    @property
    def _trial_seconds(self) -> float:
        return TRIAL_STEPS * self._step_seconds(Work(1, 0))

    @property
    def is_mesh(self) -> bool:
        """Whether the graph has neither hubs nor the short paths of a small world."""
        return self.iterative.matrix.is_small or (not self._has_hubs and self._rough.is_mesh)

    @lazy
    def _has_hubs(self) -> bool:
        return has_hubs(self.iterative.matrix)

    @lazy
    def tried_steps(self) -> float:
        """Steps per digit in a short trial solve."""
        n = self.iterative.matrix.n
        rhs = np.random.default_rng(1).random(n)
        goal, one = np.array(10.0**-TRIAL_DIGITS), np.array(1.0)
        scratch = Scratch(n, wide=False)
        steps = self.iterative.iterate(rhs, one, goal, False, scratch, TRIAL_STEPS)[1]
        if steps < TRIAL_STEPS:
            return steps / TRIAL_DIGITS
        return max(1.5 * TRIAL_STEPS / TRIAL_DIGITS, self._mesh_steps)

    def _step_seconds(self, work: Work) -> float:
        n, arcs = self.iterative.matrix.n, self.iterative.matrix.walk.nnz
        block = (1.2e-9 * arcs + 1.8e-8 * n) * (1.8 if self.iterative.double else 1.0)
        block *= 0.6 if n < CACHED_BLOCK else 1.0
        return work.weigh(4e-5 + 8e-10 * arcs + 7e-9 * n, 4e-5 + block)

    def _direct_seconds(self, work: Work, cost: "Cost", factored: bool) -> float:
        rounds = 1 if work.digits < 12 else 2
        solving = work.weigh(cost.block_seconds, 1.4 * cost.block_seconds)
        seconds = rounds * (solving + 1.5 * self._step_seconds(work))
        return seconds if factored else seconds + self._setup_seconds(cost)

    def _multigrid_seconds(self, work: Work) -> float:
        size = self.iterative.matrix.n + self.iterative.matrix.walk.nnz
        cycle = work.weigh(2e-4 + 1.2e-8 * size, 2e-4 + 6e-8 * size)
        return 0.02 + 6e-7 * size + cycle * (2 + 2.2 * work.digits)

    @staticmethod
    def _setup_seconds(cost: "Cost") -> float:
        return cost.analysis_seconds + cost.factor_seconds

    @property
    def _least_factoring(self) -> float:
        """The time to factor a matrix of this size that does not fill in at all."""
        return 4e-7 * self.iterative.matrix.n + 5e-8 * self.iterative.matrix.walk.nnz

    @lazy
    def _rough(self) -> "Cost":
        from sparsesop.linalg.direct import predict

        matrix = self.iterative.matrix
        return predict(matrix.walk, symmetric=matrix.balance is not None)

    @lazy
    def _suits_multigrid(self) -> bool:
        matrix = self.iterative.matrix
        size = matrix.n + matrix.walk.nnz
        usable = find_spec("pyamg") is not None and size < 2**31 and _fits(BYTES_PER_ARC * size)
        return usable and matrix.balance is not None and self.is_mesh


def _fits(n_bytes: float) -> bool:
    return n_bytes < ALWAYS_FITS or n_bytes < 0.8 * available_bytes()
