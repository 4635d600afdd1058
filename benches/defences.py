"""Trees beside the two simplest ways to defend LightGBM, by certified recall at low false-positive rates.

Only positive rows are attacked. They may move half of the columns: the most important one, the third, and so on.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
from scipy.stats import gmean

import datasets
from datasets import Matrix, Split
from peers import timed
from runner import print_header, print_row, run_driver

# These must match the rates in driver.rs.
RATES = [0.002, 0.005, 0.01, 0.02, 0.05]
# How far a movable column may move, in its standard deviations.
ATTACKS = {"none": 0.0, "half a deviation": 0.5, "unlimited": 1000.0}
TUNING_TABLES = ["url", "cod_rna", "adult", "spam", "letters", "dna"]
MIN_ROWS = 1000
MAX_TEST_ROWS = 50_000


def mean_recall(scores: Matrix, y: Matrix) -> float:
    """In percent, with each rate's threshold set on the negative rows themselves."""
    negatives = np.sort(scores[y < 0])[::-1]
    return 100 * float(np.mean([np.mean(scores[y > 0] > negatives[int(rate * len(negatives))]) for rate in RATES]))


def early_stopped(x: Matrix, y: Matrix, constraints: list[int] | None = None) -> Any:
    """LightGBM with its defaults, trained on all rows for the rounds that were best on a fifth of them."""
    parameters = {"objective": "binary", "verbose": -1, "monotone_constraints": constraints or [0] * x.shape[1]}
    validation, labels = np.arange(len(y)) % 5 == 0, y > 0
    trial = lightgbm.train(
        parameters,
        lightgbm.Dataset(x[~validation], labels[~validation]),
        num_boost_round=1000,
        valid_sets=[lightgbm.Dataset(x[validation], labels[validation])],
        callbacks=[lightgbm.early_stopping(30, verbose=False)],
    )
    return lightgbm.train(parameters, lightgbm.Dataset(x, labels), num_boost_round=trial.best_iteration)


def recall_without_movable_columns(data: Split, moves: Matrix) -> float:
    frozen = moves == 0
    return mean_recall(early_stopped(data.x[:, frozen], data.y).predict(data.x_test[:, frozen]), data.y_test)


def recall_with_monotone_constraints(data: Split, moves: Matrix) -> float:
    """Each movable column appears with both signs, and may only raise the score. The worst attack lowers both."""
    movable = moves > 0

    def attacked(x: Matrix, y: Matrix) -> Matrix:
        shifts = np.outer(y > 0, 1.0001 * moves[movable])
        return np.c_[x[:, ~movable], x[:, movable] - shifts, -x[:, movable] - shifts]

    constraints = [0] * int(np.sum(~movable)) + [1] * 2 * int(np.sum(movable))
    model = early_stopped(attacked(data.x, data.y), data.y, constraints)
    return mean_recall(model.predict(attacked(data.x_test, data.y_test)), data.y_test)


def figures(driver: str, data: Split) -> Iterator[list[float]]:
    """For each attack: the better defence's recall and ours, LightGBM's time, and ours with and without a rate."""
    stride = 1 + len(data.y_test) // MAX_TEST_ROWS
    data = Split(data.x, data.y, data.x_test[::stride].copy(), data.y_test[::stride].copy())
    undefended, seconds = timed(lambda: early_stopped(data.x, data.y), 1)
    movable = np.zeros(data.x.shape[1])
    movable[np.argsort(-undefended.feature_importance("gain"), kind="stable")[::2]] = 1
    for deviations in ATTACKS.values():
        moves = deviations * movable * data.x.std(0)
        if deviations:
            peer = max(recall_without_movable_columns(data, moves), recall_with_monotone_constraints(data, moves))
        else:
            peer = mean_recall(undefended.predict(data.x_test), data.y_test)
        run = run_driver(driver, "detector", data, "inf", 1.0, 1, scales=moves)
        yield [peer, 100 * run["recall"], seconds, run["seconds"], run["plain_seconds"]]


def compare(driver: str, _: Path, tables: Path | None) -> None:
    unseen = [(name, splits) for name, splits, _ in datasets.unseen() if len(splits[0].y) >= MIN_ROWS]
    tuning = [(name, [data]) for name in TUNING_TABLES if (data := datasets.from_folder(tables, name))]
    for group in filter(None, [unseen, tuning]):
        print_header("data", *ATTACKS, "LightGBM's time", "ours", "ours with no rate")
        results = []
        for name, splits in group:
            results.append(np.mean([list(figures(driver, data)) for data in splits], 0))
            print_figures(name, results[-1][:, :2], gmean(results[-1][:, 2:]))
        print_figures("mean", np.mean(results, 0)[:, :2], gmean(np.concatenate(results)[:, 2:]))


def print_figures(name: str, recalls: Matrix, times: Matrix) -> None:
    print_row(name, *(f"{peer:.1f} / {own:.1f}" for peer, own in recalls), *(f"{time:.2f} s" for time in times))
