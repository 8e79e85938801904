import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sctumor.algorithms.calling.thresholds import Thresholds
from sctumor.algorithms.clones import events
from sctumor.algorithms.clones.patients import match_patient_clones
from sctumor.algorithms.clones.tree import build_tree

ARM_NAMES = [f"{number}{arm}" for number in range(1, 19) for arm in "pq"]


def build_arm_rows(genotypes, rng, scale=1.0, offset=0.0):
    rows = [
        {"clone": clone, "arm": arm, "log2_ratio": scale * levels.get(arm, 0) + offset + rng.normal(0, 0.02)}
        for clone, levels in genotypes.items()
        for arm in ARM_NAMES
    ]
    return pd.DataFrame(rows).assign(standard_error=0.06)


def collect_branches(node):
    """The leaves under each branch that has events, with those events."""
    leaves, branches = {node.name} - {""}, {}
    for child in node.children:
        child_leaves, child_branches = collect_branches(child)
        leaves, branches = leaves | child_leaves, branches | child_branches
    return leaves, branches | ({frozenset(leaves): sorted(node.events)} if node.events else {})


@given(st.integers(0, 2**32 - 1), st.integers(1, 8))
def test_a_random_tree_is_recovered_with_the_events_of_each_branch(seed, node_count):
    rng = np.random.default_rng(seed)
    arms, genotypes, lineages, changes = iter(rng.permutation(ARM_NAMES)), [], [], []
    for node in range(node_count):
        parent = rng.integers(-1, node)  # -1 starts an unrelated tumor
        changes.append({next(arms): rng.choice([-0.8, 0.5]) for _ in range(rng.integers(1, 4))})
        genotypes.append((genotypes[parent] if parent >= 0 else {}) | changes[node])
        lineages.append((lineages[parent] if parent >= 0 else set()) | {node})
    observed = [node for node in range(node_count) if node == node_count - 1 or rng.random() < 0.8]
    expected = {}
    for node in range(node_count):
        if leaves := frozenset(f"clone{leaf}" for leaf in observed if node in lineages[leaf]):
            names = [f"{arm}_{'gain' if level > 0 else 'loss'}" for arm, level in changes[node].items()]
            expected[leaves] = sorted(expected.get(leaves, []) + names)
    table = build_arm_rows({f"clone{node}": genotypes[node] for node in observed}, rng)
    assert collect_branches(build_tree(events.call_arm_levels(table, Thresholds())))[1] == expected


def test_newick_has_further_gains_reversals_and_focal_loci(rng):
    trunk = {"8q": 0.5, "3p": -0.8, "7p": 0.5}
    genotypes = {"clone1": trunk, "clone2": trunk | {"8q": 1.0, "9p": -0.8}}
    genotypes["clone3"] = genotypes["clone2"] | {"7p": 0}
    segments = pd.DataFrame(
        {"clone": ["clone2", "clone3"], "start": [39_000_000, 39_600_000], "end": [39_800_000, 40_000_000]}
    ).assign(chromosome="chr17", state="amplification", focal=True)
    genes = pd.DataFrame({"chromosome": "chr17", "start": 39_687_000, "driver_role": "oncogene"}, ["ERBB2"])
    levels = [
        events.call_arm_levels(build_arm_rows(genotypes, rng), Thresholds()),
        events.call_focal_levels(segments, list(genotypes), genes),
    ]
    assert build_tree(pd.concat(levels, axis=1)).format_newick() == (
        "((clone1:0,(clone2:0,clone3:1[&&NHX:events=7p_loss]):3[&&NHX:events=8q_gain|9p_loss|ERBB2_amplification])"
        ":3[&&NHX:events=3p_loss|7p_gain|8q_gain])diploid;"
    )


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (0.7, 0.1), (1.3, -0.4)])
def test_a_patients_clones_are_matched_whatever_a_samples_scale_and_zero(scale, offset, rng):
    trunk = {"1q": 0.5, "3p": -0.8, "8q": 0.9, "13q": -0.8, "17p": -0.8, "7p": 0.5}
    shared = trunk | {"5q": -0.8}
    primary = build_arm_rows({"clone1": trunk, "clone2": shared}, rng).assign(sample="primary")
    relapse = build_arm_rows({"clone1": shared | {"12p": 0.6}, "clone2": shared}, rng, scale, offset)
    arms = pd.concat([primary, relapse.assign(sample="relapse")], ignore_index=True)
    clones = arms[["sample", "clone"]].drop_duplicates().assign(cells=[100, 90, 80, 70])
    names, tree = match_patient_clones(clones, arms)
    assert names == ["P2", "P1", "P3", "P1"]
    assert re.search(r"\(P1:0,P3:1\[&&NHX:events=12p_gain\]\):1\[&&NHX:events=5q_loss\]", tree)
