"""Test errors in percent, computed from a model's parameters independently of the crate."""

from itertools import combinations
from typing import Any

import numpy as np

from datasets import Matrix, Split

DUAL = {"2": 2, "inf": 1}


def worst_margins(model: Any, x: Matrix, signs: Matrix, norm: str, eps: float) -> Matrix:
    """Each row's worst-case margin, for a linear model, or for an additive model under ℓ∞."""
    margins = signs * model["intercept"]
    if "weights" in model:
        weights = np.asarray(model["weights"])
        return margins + signs * (x @ weights) - eps * np.linalg.norm(weights, DUAL[norm])
    for function in model["steps"]:
        cells, thresholds, values = x[:, [function["column"]]], function["thresholds"], function["values"]
        reachable = (cells + eps >= np.r_[-np.inf, thresholds]) & (cells - eps < np.r_[thresholds, np.inf])
        margins += np.where(reachable, np.outer(signs, values), np.inf).min(1)
    return margins


def two_class_error(model: Any, data: Split, norm: str, eps: float) -> float:
    return 100 * float(np.mean(worst_margins(model, data.x_test, data.y_test, norm, eps) <= 0))


def pair_models(model: Any) -> Any:
    """The two-class model of each pair of classes, for a one-vs-one or multiclass linear model."""
    if "pairs" in model:
        return model["pairs"]
    classes = zip(np.asarray(model["weights"]), model["intercepts"])
    return [{"weights": w - v, "intercept": b - a} for (v, a), (w, b) in combinations(classes, 2)]


def multiclass_error(model: Any, data: Split, norm: str, eps: float) -> float:
    """A row is an error unless its class wins every pairwise comparison under attack."""
    fails = np.zeros(len(data.y_test), bool)
    for pair, pair_model in zip(combinations(np.unique(data.y), 2), pair_models(model), strict=True):
        rows = np.isin(data.y_test, pair)
        signs = np.where(data.y_test[rows] == pair[1], 1.0, -1.0)
        fails[rows] |= worst_margins(pair_model, data.x_test[rows], signs, norm, eps) <= 0
    return 100 * float(fails.mean())


def error_after_flips(model: Any, data: Split, count: int) -> float:
    """The balanced robust error on binary rows, when `count` columns of each positive row may be flipped."""
    x, is_positive = data.x_test.toarray(), data.y_test > 0
    scores = x @ model["weights"] + model["intercept"]
    changes = np.sort((1 - 2 * x[is_positive]) * model["weights"])[:, :count]
    missed = scores[is_positive] + np.minimum(changes, 0).sum(1) <= 0
    return 50 * float(np.mean(missed) + np.mean(scores[~is_positive] >= 0))
