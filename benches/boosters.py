"""Boosted trees to audit, and Veritas, the verifier of Devos, Meert and Davis."""

import json
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import veritas
from lightgbm import LGBMClassifier
from xgboost import XGBClassifier

from datasets import Matrix, Split

ROUNDS = 300
SECONDS_FOR_A_ROW = 1.0

# A leaf's value, or a split: its column, the smallest value that goes right, and its two children.
Node = float | tuple[int, float, Any, Any]


def ensemble(roots: list[Any], read: Callable[[Any], Node]) -> Any:
    """Builds Veritas's form of the trees. Its own converters do not always reproduce the library's scores."""
    trees = veritas.AddTree(1, veritas.AddTreeType.REGR)
    for root in roots:
        tree = trees.add_tree()
        pending = [(tree.root(), read(root))]
        while pending:
            place, node = pending.pop()
            if isinstance(node, tuple):
                tree.split(place, *node[:2])
                pending += zip([tree.left(place), tree.right(place)], map(read, node[2:]))
            else:
                tree.set_leaf_value(place, 0, node)
    return trees


def xgboost(data: Split) -> tuple[bytes, Any]:
    """The saved file, and the same trees for Veritas."""
    model = XGBClassifier(n_estimators=ROUNDS, learning_rate=0.1, base_score=0.5).fit(data.x, data.y > 0).get_booster()

    def read(node: Any) -> Node:
        if "leaf" in node:
            return float(node["leaf"])
        left, right = node["children"]
        return int(node["split"][1:]), float(np.float32(node["split_condition"])), left, right

    roots = [json.loads(tree) for tree in model.get_dump(dump_format="json")]
    return bytes(model.save_raw("json")), ensemble(roots, read)


def lightgbm(data: Split) -> tuple[bytes, Any]:
    model = LGBMClassifier(n_estimators=ROUNDS, verbose=-1).fit(data.x, data.y > 0).booster_

    def read(node: Any) -> Node:
        if "threshold" not in node:
            return float(node["leaf_value"])
        threshold = float(np.nextafter(node["threshold"], np.inf))
        return node["split_feature"], threshold, node["left_child"], node["right_child"]

    roots = [tree["tree_structure"] for tree in model.dump_model()["tree_info"]]
    return model.model_to_string().encode(), ensemble(roots, read)


def verify(trees: Any, x: Matrix, y: Matrix, eps: float) -> tuple[list[bool | None], float]:
    """Whether each row is robust under ℓ∞, or `None` if time ran out, and the total time."""
    settings = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
    settings.ignore_state_when_worse_than = 0.0
    settings.stop_when_num_solutions_exceeds = 1
    settings.stop_when_optimal = False
    adversarial_scores = {-1: trees, 1: trees.negate_leaf_values()}
    boxes = [[veritas.Interval(*ends) for ends in zip(row - eps, row + eps)] for row in x]

    def is_robust(box: Any, label: float) -> bool | None:
        search = settings.get_search(adversarial_scores[int(label)], box)
        reason = search.step_for(SECONDS_FOR_A_ROW, 50)
        if search.num_solutions() > 0:
            return False
        return True if reason == veritas.StopReason.NO_MORE_OPEN else None

    began = time.perf_counter()
    verdicts = list(map(is_robust, boxes, y))
    return verdicts, time.perf_counter() - began
