"""The time that LightGBM, XGBoost and ONNX Runtime take to score our exported trees, and their rounding errors."""

import json
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import onnxruntime
import xgboost

import datasets
from datasets import Matrix, Split
from peers import timed
from runner import build, print_header, print_row

EPS = 0.02
N_ROWS = 10_000
PLAIN_ROUNDS = 400
MIN_ROWS = 1000

Scorer = Callable[[Matrix], Matrix]


def load(path: Path) -> Scorer:
    """A function that gives the raw scores of the exported file, in its own runtime and on one thread."""
    if path.suffix == ".txt":
        return partial(lightgbm.Booster(model_file=path).predict, raw_score=True, num_threads=1)
    if path.suffix == ".json":
        return partial(xgboost.Booster({"nthread": 1}, model_file=path).inplace_predict, predict_type="margin")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    return lambda rows: session.run(["scores"], {"x": rows})[0].ravel()


def exact_scores(model: Any, rows: Matrix) -> Matrix:
    """The scores of the model that `fit_npy` printed, added in extended precision."""
    x, scores = rows.astype(float), np.full(len(rows), model["intercept"], np.longdouble)
    for step in model["steps"]:
        scores += np.array(step["values"])[np.searchsorted(step["thresholds"], x[:, step["column"]], side="right")]
    for rule in model["rules"]:
        matches = np.ones(len(x), bool)
        for test in rule["tests"]:
            values = x[:, test["column"]]
            matches &= values >= test["at_least"] if "at_least" in test else values < test["below"]
        scores += rule["value"] * matches
    return scores


def measure(fit_npy: str, name: str, data: Split) -> None:
    rows = np.resize(data.x_test, (N_ROWS, data.x.shape[1])).astype(np.float32)
    plain = lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(data.x, data.y > 0), PLAIN_ROUNDS)
    seconds, errors = [timed(lambda: plain.predict(rows, num_threads=1))[1]], []
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/x", data.x)
        np.save(f"{folder}/y", data.y)
        for path in (Path(folder, f"model.{extension}") for extension in ["txt", "json", "onnx"]):
            command = [fit_npy, f"{folder}/x.npy", f"{folder}/y.npy", "inf", str(EPS), "--trees", "--export", str(path)]
            model = json.loads(subprocess.check_output(command))
            scores, time = timed(partial(load(path), rows))
            seconds.append(time)
            errors.append(np.abs(scores - exact_scores(model, rows)).max())
        n_trees = lightgbm.Booster(model_file=f"{folder}/model.txt").num_trees()
    times = (f"{1e6 * time / N_ROWS:.1f}" for time in seconds)
    print_row(name, f"{len(model['rules']):,}", n_trees, *times, ", ".join(f"{float(error):.0e}" for error in errors))


def compare(driver: str, _: Path, tables: Path | None) -> None:
    """Runs the example `fit_npy`, which can export, instead of the `driver`."""
    fit_npy = build("build", "--release", "--example", "fit_npy")
    print_header("data", "rules", "trees", "400 rounds", "LightGBM", "XGBoost", "ONNX Runtime", "largest errors")
    for name, splits, _attacks in datasets.unseen():
        if len(splits[0].y) >= MIN_ROWS:
            measure(fit_npy, name, splits[0])
    for name in ["spam", "cod_rna", "letters"]:
        if data := datasets.from_folder(tables, name):
            measure(fit_npy, name, data)
