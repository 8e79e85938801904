"""Collective optimal transport of ligands to receptors (Cang et al. 2023).

One problem is a set of pairs that compete for their ligands and receptors. Its plan for pair (l, r) is
diag(u_l) K diag(v_r), with K the shared kernel, at the fixed point of

    u_l = ligand_l / (K @ sum of v over l's receptors + slack)
    v_r = receptor_r / (K @ sum of u over r's ligands + slack)

where slack = exp(-rho / epsilon) lets mass stay unmatched. COMMOT averages four plans: all pairs as one
problem, a problem for each ligand, one for each receptor, and one for each pair.

The plain iteration converges slowly, since log u changes by up to 100. Nesterov's momentum on log v, restarted for each
problem when it opposes the step, converges to the same fixed point in a fraction of the iterations.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sctumor.algorithms.spatial.distance_kernel import EPSILON, DistanceKernel
from sctumor.runtime.threads import map_in_threads, track_progress
from sctumor.schema.types import Floats, Ints

PLAN_COUNT = 4
RHO = 10.0  # COMMOT's penalty on unmatched mass
TOLERANCE = 1e-4  # on one iteration's change, as a fraction of a problem's transported mass
MAX_ITERATIONS = 3000
CHECK_INTERVAL = 10
BATCH_VALUES = 150_000  # spots x columns iterated together, which keeps the arrays in the CPU's cache


@dataclass(frozen=True)
class Problem:
    pairs: tuple[int, ...]
    mass: float  # the larger of the ligands' and the receptors' totals, which COMMOT scales to one


class _Batch:
    """Problems that are iterated together, with a column for each ligand and each receptor of each problem."""

    def __init__(self, problems: list[Problem], ligand_of: Ints, receptor_of: Ints) -> None:
        self.problems = problems
        self.pair = np.concatenate([problem.pairs for problem in problems])
        self.problem_index = np.repeat(np.arange(len(problems)), [len(problem.pairs) for problem in problems])
        self.ligands, self.u_column = np.unique(
            np.c_[self.problem_index, ligand_of[self.pair]], axis=0, return_inverse=True
        )
        self.receptors, self.v_column = np.unique(
            np.c_[self.problem_index, receptor_of[self.pair]], axis=0, return_inverse=True
        )
        self.adjacency = np.zeros((len(self.ligands), len(self.receptors)))
        self.adjacency[self.u_column, self.v_column] = 1
        slack = np.exp(-RHO / EPSILON) * np.sqrt([problem.mass for problem in problems])
        self.u_slack, self.v_slack = slack[self.ligands[:, 0]], slack[self.receptors[:, 0]]

    def sum_by_problem(self, per_receptor: Floats) -> Floats:
        return np.bincount(self.receptors[:, 0], per_receptor)


def _multiply_linked(kernel: DistanceKernel, factors: Floats, adjacency: Floats) -> Floats:
    """K @ factors @ adjacency, with the kernel applied on the side with fewer columns."""
    if adjacency.sum() == len(adjacency) == adjacency.shape[1] and adjacency.diagonal().all():
        return kernel.multiply(factors)
    if len(adjacency) < adjacency.shape[1]:
        return kernel.multiply(factors) @ adjacency
    return kernel.multiply(factors @ adjacency)


class Transport:
    def __init__(
        self, kernel: DistanceKernel, ligands: Floats, receptors: Floats, ligand_of: Ints, receptor_of: Ints
    ) -> None:
        """`ligands`, `receptors`: spots x species. `ligand_of`, `receptor_of`: each pair's columns in them."""
        self.kernel, self.ligands, self.receptors = kernel, ligands, receptors
        self.ligand_of, self.receptor_of = ligand_of, receptor_of
        self.unconverged_count = 0
        self._u, self._v = np.zeros((2, PLAN_COUNT, kernel.spot_count, len(ligand_of)))
        plans = self._list_problems()
        batches = self._build_batches(list(plans))
        solutions = map_in_threads(self._solve_batch, batches)
        for solved, unconverged_count in track_progress(solutions, "Transport", len(batches)):
            self.unconverged_count += unconverged_count
            for problem, pairs, u, v in solved:
                for plan in plans[problem]:
                    self._u[plan][:, pairs], self._v[plan][:, pairs] = u, v

    def compute_flows(self, edges: slice, pairs: slice = slice(None)) -> Floats:
        """The signal along a slice of the kernel's edges: edges x pairs. The full matrix is never stored."""
        sender, receiver = self.kernel.sender[edges], self.kernel.receiver[edges]
        total = sum(u[sender, pairs] * v[receiver, pairs] for u, v in zip(self._u, self._v, strict=True))
        return (total * (self.kernel.weight[edges, None] / PLAN_COUNT)).astype(np.float32)

    def _compute_mass(self, pairs: Ints) -> float:
        sides = (self.ligands, self.ligand_of), (self.receptors, self.receptor_of)
        return float(max(amounts[:, np.unique(column[pairs])].sum() for amounts, column in sides))

    def _list_problems(self) -> dict[Problem, list[int]]:
        """Each distinct problem, and the plans that have it. The all-pairs one splits into connected components."""
        pair_indices, ligand_count = np.arange(len(self.ligand_of)), self.ligands.shape[1]
        size = ligand_count + self.receptors.shape[1]
        graph = sparse.coo_array((pair_indices + 1, (self.ligand_of, ligand_count + self.receptor_of)), (size, size))
        total_mass = self._compute_mass(pair_indices)
        component = connected_components(graph, directed=False)[1][self.ligand_of]
        plans: dict[Problem, list[int]] = {}
        for plan, key in enumerate((component, self.ligand_of, self.receptor_of, pair_indices)):
            for value in np.unique(key):
                pairs = np.flatnonzero(key == value)
                mass = self._compute_mass(pairs) if plan else total_mass
                plans.setdefault(Problem(tuple(pairs.tolist()), mass), []).append(plan)
        return plans

    def _build_batches(self, problems: list[Problem]) -> list[list[Problem]]:
        width = int(np.clip(BATCH_VALUES // self.kernel.spot_count, 24, 96))
        batches: list[list[Problem]] = [[]]
        for problem in sorted(problems, key=lambda problem: -len(problem.pairs)):
            if sum(len(other.pairs) for other in batches[-1]) >= width:
                batches.append([])
            batches[-1].append(problem)
        return batches

    def _solve_batch(self, problems: list[Problem]) -> tuple[list[tuple[Problem, Ints, Floats, Floats]], int]:
        """u and v for each pair of each problem, and the number of problems that did not converge."""
        batch = _Batch(problems, self.ligand_of, self.receptor_of)
        # The state is log(v / receptor), which is defined where there is no receptor too.
        state, velocity = np.zeros((2, self.kernel.spot_count, len(batch.receptors)))
        momentum_age, solved = np.zeros(len(problems)), []
        for iteration in range(CHECK_INTERVAL, MAX_ITERATIONS + 1, CHECK_INTERVAL):
            ligands, receptors = self.ligands[:, batch.ligands[:, 1]], self.receptors[:, batch.receptors[:, 1]]
            for _ in range(CHECK_INTERVAL):
                extrapolated = velocity * (momentum_age / (momentum_age + 3))[batch.receptors[:, 0]]
                extrapolated += state
                v = receptors * np.exp(extrapolated)
                u = ligands / (_multiply_linked(self.kernel, v, batch.adjacency.T) + batch.u_slack)
                supply = _multiply_linked(self.kernel, u, batch.adjacency)
                updated = -np.log(supply + batch.v_slack)
                step = np.subtract(updated, extrapolated, out=extrapolated)
                step *= receptors
                np.subtract(updated, state, out=velocity)
                state = updated
                is_opposed = batch.sum_by_problem(np.einsum("ij,ij->j", step, velocity)) < 0
                momentum_age = np.where(is_opposed, 0, momentum_age + 1)
            v = receptors * np.exp(state)
            residual = batch.sum_by_problem(np.abs(step).sum(axis=0))
            converged = residual <= TOLERANCE * batch.sum_by_problem(np.einsum("ij,ij->j", v, supply)) + 1e-9
            done = converged | (iteration + CHECK_INTERVAL > MAX_ITERATIONS)
            for index in np.flatnonzero(done):
                members = batch.problem_index == index
                factors = u[:, batch.u_column[members]], v[:, batch.v_column[members]]
                solved.append((batch.problems[index], batch.pair[members], *factors))
            if done.all():
                break
            if done.any():
                active = ~done[batch.receptors[:, 0]]
                state, velocity = (np.compress(active, values, axis=1) for values in (state, velocity))
                momentum_age = momentum_age[~done]
                remaining = [batch.problems[index] for index in np.flatnonzero(~done)]
                batch = _Batch(remaining, self.ligand_of, self.receptor_of)
        return solved, int((~converged).sum())
