"""Other libraries' fits. Each is timed without the conversion of its input."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
import pymanopt
from liblinear import liblinearutil
from scipy.sparse import csr_matrix
from scipy.special import ndtr
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from certificates import two_class_error
from datasets import Matrix, Split


@dataclass
class Fit:
    weights: Matrix
    intercept: float
    seconds: float
    peak: float | None = None
    silence: float | None = None

    def robust_error(self, data: Split, norm: str, eps: float) -> float:
        """In percent, on the test rows."""
        return two_class_error(vars(self), data, norm, eps)


def timed(work: Callable[[], Any], repeats: int = 3) -> tuple[Any, float]:
    """The result, and the minimum time of `repeats` runs."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return result, min(times)


def scikit_learn(data: Split) -> Fit:
    model, seconds = timed(lambda: LogisticRegression().fit(data.x, data.y))
    return Fit(model.coef_[0], model.intercept_[0], seconds)


def tuned_scikit_learn(data: Split, norm: str, eps: float) -> Fit:
    """Logistic regression whose L2 regularisation minimises the cross-validated robust error."""

    def score(model: Any, x: Matrix, y: Matrix) -> float:
        return -Fit(model.coef_[0], model.intercept_[0], 0).robust_error(Split(x, y, x, y), norm, eps)

    grid = GridSearchCV(LogisticRegression(), {"C": [0.01, 0.1, 1, 10]}, scoring=score, cv=min(4, len(data.y) // 2))
    model, seconds = timed(lambda: grid.fit(data.x, data.y).best_estimator_, 1)
    return Fit(model.coef_[0], model.intercept_[0], seconds)


def softmax(data: Split) -> dict[str, Any]:
    """scikit-learn's plain softmax regression, in the form in which the driver prints a multiclass linear model."""
    model, seconds = timed(lambda: LogisticRegression().fit(data.x, data.y), 1)
    return {"weights": model.coef_, "intercepts": model.intercept_, "seconds": seconds}


def boosted_trees(data: Split) -> tuple[float, float]:
    """The clean test error of 400 rounds of LightGBM, in percent, and their time."""
    model, seconds = timed(lambda: lightgbm.LGBMClassifier(n_estimators=400, verbose=-1).fit(data.x, data.y), 1)
    return 100 * float(np.mean(model.predict(data.x_test) != data.y_test)), seconds


def monotone_boosting(data: Split, eps: float, rate: float) -> tuple[float, float]:
    """The certified recall of LightGBM at a false-positive rate, and its time.

    The model gets each column with both signs and is constrained to increase in all of them. So the worst
    attack on a positive row decreases every column by ε.
    """

    def attacked(x: Matrix, y: Matrix) -> Matrix:
        return np.where(y[:, None] > 0, np.c_[x, -x] - 1.0001 * eps, np.c_[x, -x])

    x, validation = attacked(data.x, data.y), np.arange(len(data.y)) % 4 == 0
    model = lightgbm.LGBMClassifier(
        num_leaves=15, learning_rate=0.05, n_estimators=1500, metric="auc", monotone_constraints=[1] * x.shape[1]
    ).set_params(verbose=-1)
    stopping: dict[str, Any] = {"eval_set": [(x[validation], data.y[validation])]}
    callback = lightgbm.early_stopping(100, verbose=False)
    _, seconds = timed(lambda: model.fit(x[~validation], data.y[~validation], callbacks=[callback], **stopping), 1)
    scores = np.asarray(model.predict(attacked(data.x_test, data.y_test), raw_score=True))
    negatives = np.sort(scores[data.y_test < 0])[::-1]
    return float(np.mean(scores[data.y_test > 0] > negatives[int(rate * len(negatives))])), seconds


def liblinear(data: Split) -> Fit:
    problem = liblinearutil.problem(data.y, csr_matrix(data.x))
    model, seconds = timed(lambda: liblinearutil.train(problem, "-s 0 -B 1 -q"))
    weights, intercept = model.get_decfun(model.get_labels().index(1))
    return Fit(np.pad(weights, (0, data.x.shape[1] - len(weights))), intercept, seconds)


def paper_objective(data: Split, eps: float, w: Matrix) -> float:
    return float(ndtr((eps - data.y * (data.x @ w) / np.linalg.norm(w)) / paper_bandwidth(data)).mean())


def paper_bandwidth(data: Split) -> float:
    rows, columns = data.x.shape
    return float(np.sqrt(columns * np.log(rows) / rows))


def trust_regions(data: Split, eps: float) -> Fit:
    """Pymanopt on Dohmatob's problem, with exact derivatives that share one product for each point."""
    signed, h = data.y[:, None] * data.x, paper_bandwidth(data)
    sphere, last = pymanopt.manifolds.Sphere(signed.shape[1]), dict[str, Any]()

    def at(w: Matrix) -> dict[str, Any]:
        if not np.array_equal(last.get("w", []), w):
            t = (signed @ w - eps) / h
            slope = -np.exp(-0.5 * t * t) / (np.sqrt(2 * np.pi) * len(t) * h)
            last.update(w=w.copy(), t=t, slope=slope, curvature=-t * slope / h)
        return last

    function = pymanopt.function.numpy(sphere)
    problem = pymanopt.Problem(
        sphere,
        function(lambda w: ndtr(-at(w)["t"]).mean()),
        euclidean_gradient=function(lambda w: at(w)["slope"] @ signed),
        euclidean_hessian=function(lambda w, v: (at(w)["curvature"] * (signed @ v)) @ signed),
    )
    start, optimiser = signed.mean(0), pymanopt.optimizers.TrustRegions(verbosity=0)
    result, seconds = timed(lambda: optimiser.run(problem, initial_point=start / np.linalg.norm(start)))
    return Fit(result.point, 0.0, seconds)
