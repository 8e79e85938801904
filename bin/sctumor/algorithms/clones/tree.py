"""The tree of a tumor's clones, rooted at the diploid genome, and the events on its branches."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd

from sctumor.schema.types import Floats

ROOT_NAME = "diploid"


@dataclass
class Node:
    name: str = ""  # empty for an ancestor that no observed cell belongs to
    children: list[Node] = field(default_factory=list)
    events: list[str] = field(default_factory=list)  # on the branch that leads to it

    def format_newick(self) -> str:
        """A branch's length is its number of events, which an NHX comment lists."""
        subtree = f"({','.join(child.format_newick() for child in self.children)})" if self.children else ""
        if self.name == ROOT_NAME:
            return f"{subtree}{self.name};"
        comment = f"[&&NHX:events={'|'.join(self.events)}]" if self.events else ""
        return f"{subtree}{self.name}:{len(self.events)}{comment}"


def _join_neighbors(levels: Floats, names: Sequence[str]) -> Node:
    """Repeatedly join the two nodes that share the longest path from the root, in Manhattan distance."""
    points = np.vstack([np.zeros(levels.shape[1]), levels])
    distances = np.abs(points[:, None] - points).sum(axis=2)
    nodes = [Node(ROOT_NAME), *map(Node, names)]
    while len(nodes) > 2:
        shared_lengths = (distances[0] + distances[0, :, None] - distances).round(9)
        first, second = max(combinations(range(1, len(nodes)), 2), key=shared_lengths.item)
        distances[first] = distances[:, first] = (distances[first] + distances[second] - distances[first, second]) / 2
        distances = np.delete(np.delete(distances, second, axis=0), second, axis=1)
        nodes[first] = Node(children=[nodes[first], nodes[second]])
        del nodes[second]
    return Node(ROOT_NAME, nodes[1:])


def build_tree(levels: pd.DataFrame) -> Node:
    """`levels`: clones x regions, as in events.py. Ancestors get the levels that need the least change (Farris).

    Every clone is a leaf, so one that is another's ancestor has a branch without events.
    """
    names, regions = list(levels.index), list(levels.columns)
    leaf_levels = dict(zip(names, levels.to_numpy(float), strict=True))

    def compute_interval(node: Node) -> tuple[Floats, Floats]:
        if not node.children:
            return leaf_levels[node.name], leaf_levels[node.name]
        lows, highs = zip(*map(compute_interval, node.children), strict=True)
        low, high = np.sort([np.max(lows, axis=0), np.min(highs, axis=0)], axis=0)
        return low, high

    def label_branch(node: Node, parent_levels: Floats) -> list[Node]:
        """The node or, if it is an ancestor without events, its children."""
        own_levels = np.clip(parent_levels, *compute_interval(node))
        changes = zip(regions, own_levels - parent_levels, strict=True)
        events = [rise if change > 0 else fall for (rise, fall), change in changes if change]
        children = [branch for child in node.children for branch in label_branch(child, own_levels)]
        return children if children and not events else [Node(node.name, children, events)]

    root = _join_neighbors(levels.to_numpy(float), names)
    return Node(
        ROOT_NAME, [branch for child in root.children for branch in label_branch(child, np.zeros(len(regions)))]
    )
