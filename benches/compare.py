"""Compares the crate with Pymanopt, LIBLINEAR, LightGBM and others, for docs/method/benchmarks.md."""

import argparse
import os
import subprocess
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import gmean

import boosters
import datasets
import defences
import exports
import peers
import published
from certificates import error_after_flips, multiclass_error, two_class_error
from datasets import Case, Split
from peers import Fit
from runner import NORMS, ROOT, build, print_header, print_row, run_driver

METHODS = ["hinge", "tuned", "default"]
N_DRAWS = 10
AUDITED_ROWS = 100
AUDITED_EPS = 0.021


def ours(driver: str, method: str, data: Split, norm: str, eps: float, repeats: int = 3) -> Fit:
    best = run_driver(driver, method, data, norm, eps, repeats)
    return Fit(np.array(best["weights"]), best["intercept"], best["seconds"], best["peak"], best.get("silence"))


def errors_on(driver: str, cases: Iterable[Case]) -> dict[str, list[float]]:
    """Prints each case's robust test errors, and returns them keyed by the case's name."""
    print_header("data", "attack", "scikit-learn", "our hinge", "tuned convex", "default")
    results = {}
    for name, splits, attacks in cases:
        plain = [peers.scikit_learn(data) for data in splits]
        for norm, eps in attacks:
            fits = [[ours(driver, method, data, norm, eps, 1) for data in splits] for method in METHODS]
            errors = [
                float(np.mean([fit.robust_error(data, norm, eps) for fit, data in zip(runs, splits)]))
                for runs in [plain, *fits]
            ]
            print_row(name, f"{NORMS[norm]} {eps}", *(f"{error:.1f}%" for error in errors))
            results[f"{name}, {NORMS[norm]} {eps}"] = errors
    print_row("mean", "", *(f"{mean:.2f}%" for mean in np.mean(list(results.values()), 0)))
    return results


def accuracy(driver: str, fashion: Path) -> None:
    errors_on(driver, datasets.used_in_tuning(fashion))


def unseen(driver: str, _: Path) -> None:
    results = errors_on(driver, datasets.unseen())
    axes = plt.subplots(figsize=(8, 6.4), layout="constrained")[1]
    for column, label, colour, marker in [
        (0, "plain logistic regression", "#999999", "x"),
        (2, "tuned convex adversarial training", "#cc6677", "s"),
        (3, "RobustLinear::fit", "#332288", "o"),
    ]:
        axes.plot(
            [errors[column] for errors in results.values()],
            list(results),
            marker,
            color=colour,
            label=label,
            markersize=5,
        )
    axes.set(xlabel="robust test error, % (logarithmic; lower is better)", xscale="log")
    axes.set_xticks([5, 10, 20, 30, 50, 100], labels=["5", "10", "20", "30", "50", "100"])
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.grid(alpha=0.2)
    axes.legend(loc="upper right")
    with plt.rc_context({"svg.fonttype": "none"}):
        plt.savefig(ROOT / "target" / "accuracy.svg", metadata={"Date": None})


def few(driver: str, fashion: Path) -> None:
    sizes = [4, 16, 100, 400]
    print_header("data", "attack", *(f"{rows} rows" for rows in sizes), f"times at {sizes[-1]}")
    errors: dict[str, list[Any]] = {norm: [] for norm in NORMS}
    for name, (whole,), attacks in datasets.to_draw_from(fashion):
        for norm, eps in attacks:
            figures = np.zeros((len(sizes), 2, 2))  # by size, method, and error or time
            for index, rows in enumerate(sizes):
                for data in datasets.draws(whole, rows, N_DRAWS):
                    fits = peers.tuned_scikit_learn(data, norm, eps), ours(driver, "default", data, norm, eps, 1)
                    figures[index] += [[fit.robust_error(data, norm, eps), 1e3 * fit.seconds] for fit in fits]
            figures /= N_DRAWS
            errors[norm].append(figures[..., 0])
            times = "{:.0f} / {:.0f} ms".format(*figures[-1, :, 1])
            print_row(
                name,
                f"{NORMS[norm]} {eps}",
                *(f"{plain:.1f} / {robust:.1f}" for plain, robust in errors[norm][-1]),
                times,
            )
    for norm, cases in errors.items():
        print_row("mean", NORMS[norm], *(f"{plain:.1f} / {robust:.1f}" for plain, robust in np.mean(cases, 0)), "")


def additive(driver: str, fashion: Path) -> None:
    for cases in [datasets.unseen(), datasets.used_in_tuning(fashion)]:
        print_header("data", "ε", "linear", "additive", "without attack", "steps", "time", "scikit-learn's time")
        errors = []
        for name, splits, attacks in cases:
            plain = np.mean([peers.scikit_learn(data).seconds for data in splits])
            for eps in [eps for norm, eps in attacks if norm == "inf"]:
                figures = []
                for data in splits:
                    model = run_driver(driver, "additive", data, "inf", eps, 3)
                    linear = ours(driver, "default", data, "inf", eps, 1).robust_error(data, "inf", eps)
                    steps = sum(len(function["thresholds"]) for function in model["steps"])
                    attacked, clean = (two_class_error(model, data, "inf", radius) for radius in (eps, 0))
                    figures.append([linear, attacked, clean, steps, model["seconds"]])
                *percents, steps, seconds = np.mean(figures, 0)
                errors.append(percents)
                costs = f"{steps:.0f}", f"{1e3 * seconds:.0f} ms", f"{1e3 * plain:.0f} ms"
                print_row(name, eps, *(f"{percent:.1f}%" for percent in percents), *costs)
        print_row("mean", "", *(f"{mean:.2f}%" for mean in np.mean(errors, 0)), "", "", "")


def classes(driver: str, fashion: Path) -> None:
    print_header(
        "data", "attack", "softmax", "convex stage", "multiclass linear", "one-vs-one linear", "one-vs-one additive"
    )
    for name, splits, attacks in datasets.many_classes(fashion):
        plain = [peers.softmax(data) for data in splits]
        for norm, eps in attacks:
            methods = ["convex-multiclass", "multiclass", "linear-pairs"] + ["additive-pairs"] * (norm == "inf")
            fits = [[run_driver(driver, method, data, norm, eps, 1) for data in splits] for method in methods]
            cells = []
            for models in [plain, *fits]:
                clean, certified = (
                    np.mean([multiclass_error(model, data, norm, radius) for model, data in zip(models, splits)])
                    for radius in (0, eps)
                )
                seconds = np.mean([model["seconds"] for model in models])
                cells.append(f"{clean:.1f} / {certified:.1f}" + f", {seconds:.1f} s" * (len(splits) == 1))
            print_row(name, f"{NORMS[norm]} {eps}", *cells, *[""] * (norm != "inf"))


def pieces(driver: str, fashion: Path) -> None:
    print_header("data", "ε", "one piece", "clean", "attacked", "robust", "pieces", "time")
    for cases in [datasets.unseen(), datasets.used_in_tuning(fashion), datasets.many_classes(fashion)]:
        for name, splits, attacks in cases:
            eps = [eps for norm, eps in attacks if norm == "2"][-1]
            method, error = ("multiclass", multiclass_error) if "classes" in name else ("default", two_class_error)
            simple = np.mean([error(run_driver(driver, method, data, "2", eps, 1), data, "2", eps) for data in splits])
            runs = [run_driver(driver, "piecewise", data, "2", eps, 1) for data in splits]
            errors, count, seconds = (np.mean([run[key] for run in runs], 0) for key in ["errors", "size", "seconds"])
            print_row(
                name,
                eps,
                *(f"{percent:.1f}%" for percent in [simple, *100 * errors]),
                f"{count:.0f}",
                f"{seconds:.2f} s",
            )


def trees(driver: str, fashion: Path) -> None:
    print_header(
        "data", "ε", "LightGBM", "trees at ε = 0", "clean", "attacked", "robust", "at 1.1ε", "additive", "rules", "time"
    )
    # All ten classes of Fashion-MNIST, which come last, are among the published cases.
    for cases in [datasets.unseen(), datasets.used_in_tuning(fashion), [*datasets.many_classes(fashion)][:-1]]:
        for name, splits, attacks in cases:
            for eps in [eps for norm, eps in attacks if norm == "inf"][-1:]:
                print_row(name, eps, *cells_of_trees(driver, splits, "classes" in name, eps))


def cells_of_trees(driver: str, splits: list[Split], is_pairs: bool, eps: float) -> list[str]:
    method, simple = ("tree-pairs", "additive-pairs") if is_pairs else ("trees", "additive")
    error = multiclass_error if is_pairs else two_class_error
    plain_error, plain_seconds = np.mean([peers.boosted_trees(data) for data in splits], 0)
    undefended = np.mean([run_driver(driver, method, data, "inf", 0, 1)["errors"][0] for data in splits])
    steps = np.mean([error(run_driver(driver, simple, data, "inf", eps, 1), data, "inf", eps) for data in splits])
    runs = [run_driver(driver, method, data, "inf", eps, 1) for data in splits]
    errors, size, seconds = (np.mean([run[key] for run in runs], 0) for key in ["errors", "size", "seconds"])
    above_eps = np.mean([run["above_eps"] for run in runs])
    percents = (f"{percent:.1f}%" for percent in [100 * undefended, *100 * errors, 100 * above_eps, steps])
    return [f"{plain_error:.1f}%, {plain_seconds:.2f} s", *percents, f"{size:.0f}", f"{seconds:.2f} s"]


def norms(driver: str, fashion: Path) -> None:
    """Additive models and trees under ℓ2, beside the linear model."""
    print_header("data", "ε", "linear", "additive", "trees", "times")
    errors = []
    for name, splits, attacks in [*datasets.unseen(), *datasets.used_in_tuning(fashion)]:
        eps = max(eps for norm, eps in attacks if norm == "2")
        figures = np.mean([run_driver(driver, "norms", data, "2", eps, 1)["figures"] for data in splits], 0)
        errors.append(100 * figures[:, 0])
        times = ", ".join(f"{seconds:.2f}" for seconds in figures[:, 1])
        print_row(name, eps, *(f"{error:.1f}%" for error in errors[-1]), f"{times} s")
    print_row("mean", "", *(f"{mean:.1f}%" for mean in np.mean(errors, 0)), "")


def choice(driver: str, fashion: Path) -> None:
    print_header("data", "attack", "best kind", "its error", "selected model's error", "its time", "time of selection")
    kinds, cases = ["piecewise-linear", "linear", "additive", "trees", "one-vs-one linear"], []
    # Fitting every one-vs-one kind to ten classes of images would take a quarter of an hour.
    multiclass = [case for case in datasets.many_classes(fashion) if "MNIST" not in case[0]]
    for name, splits, attacks in [*datasets.unseen(), *multiclass]:
        for norm, eps in dict(attacks).items():
            chosen, *singles = np.mean([run_driver(driver, "kinds", s, norm, eps, 1)["figures"] for s in splits], 0)
            # If several kinds have the same error, take the fastest.
            error, seconds, kind = min((round(error, 9), time, kind) for (error, time), kind in zip(singles, kinds))
            cases.append([100 * error, 100 * chosen[0], seconds, chosen[1]])
            percents, times = (f"{error:.1f}%" for error in cases[-1][:2]), (f"{time:.3f} s" for time in cases[-1][2:])
            print_row(name, f"{NORMS[norm]} {eps}", kind, *percents, *times)
    *errors, times_of_best, times_of_choice = np.transpose(cases)
    print_row("mean", "", "", *(f"{np.mean(column):.2f}%" for column in errors), "", "")
    ratios, in_all = times_of_choice / times_of_best, times_of_choice.sum() / times_of_best.sum()
    print(f"\nRatio of times: {in_all:.1f} in all, geometric mean {gmean(ratios):.1f}, median {np.median(ratios):.1f}")


def rare(driver: str, fashion: Path) -> None:
    print_header(
        "data", "ε", "convex", "balanced", "linear", "additive", "trees", "LightGBM", "false-positive rates", "times"
    )
    recalls = []
    for name, splits, attacks in [*datasets.unseen(), *datasets.used_in_tuning(fashion)]:
        if len(splits[0].y) < 1000:
            continue
        eps, splits = min(eps for norm, eps in attacks if norm == "inf"), list(map(datasets.thinned, splits))
        figures = np.mean([run_driver(driver, "rare", data, "inf", eps, 1)["figures"] for data in splits], 0)
        recall, seconds = np.mean([peers.monotone_boosting(data, eps, 0.01) for data in splits], 0)
        recalls.append(100 * np.array([*figures[:, 0], recall]))
        rates = ", ".join(f"{100 * rate:.1f}" for rate in figures[2:, 1])
        times = ", ".join(f"{1e3 * time:.0f}" for time in [*figures[2:, 2], seconds])
        print_row(name, eps, *(f"{percent:.1f}%" for percent in recalls[-1]), f"{rates}%", f"{times} ms")
    print_row("mean", "", *(f"{mean:.1f}%" for mean in np.mean(recalls, 0)), "", "")


def audits(driver: str, fashion: Path) -> None:
    print_header("data", "model", "robust", "Veritas", "ours", "ratio", "radius", "ℓ1", "ℓ1 radius")
    os.environ["RAYON_NUM_THREADS"] = "1"
    for name, (data, *_), _ in [*datasets.unseen(), *datasets.used_in_tuning(fashion)]:
        eps, stride = AUDITED_EPS, -(-len(data.y_test) // AUDITED_ROWS)
        x, y = data.x_test[::stride].astype(np.float32).astype(float), data.y_test[::stride]
        for method, (file, ensemble) in {
            "xgboost": boosters.xgboost(data),
            "lightgbm": boosters.lightgbm(data),
        }.items():
            box, edits = (
                run_driver(driver, "audit", Split(x, y, x, y), norm, size, 1, file)
                for norm, size in [("inf", eps), ("1", 4 * eps)]
            )
            verdicts, seconds = boosters.verify(ensemble, x, y, eps)
            disputed = sum(theirs not in (None, robust) for theirs, robust in zip(verdicts, box["robust"]))
            assert disputed <= box["undecided"], name
            cells = [
                f"{1e3 * time / len(y):.2f} ms" + (f" ({undecided})" if undecided else "")
                for time, undecided in [
                    (seconds, verdicts.count(None)),
                    (box["seconds"], box["undecided"]),
                    (box["radii"], 0),
                    (edits["seconds"], edits["undecided"]),
                    (edits["radii"], 0),
                ]
            ]
            ratio = f"{seconds / box['seconds']:.0f}"
            print_row(name, method, f"{sum(box['robust'])} of {len(y)}", *cells[:2], ratio, *cells[2:])
    del os.environ["RAYON_NUM_THREADS"]


def against_plain(driver: str, name: str, data: Split, attacks: list[tuple[str, float]]) -> list[float]:
    plain, ratios = [peers.liblinear(data), peers.scikit_learn(data)], []
    for norm, eps in attacks:
        fit = ours(driver, "default", data, norm, eps)
        ratios.append(min(peer.seconds for peer in plain) / fit.seconds)
        cells = [f"{run.seconds:.3f} s, {run.robust_error(data, norm, eps):.1f}%" for run in [*plain, fit]]
        silence = ours(driver, "watched", data, norm, eps, 1).silence or np.nan
        costs = f"{(fit.peak or np.nan) / 1e6:.0f} MB", f"{1e3 * silence:.0f} ms"
        print_row(name, f"{NORMS[norm]} {eps}", *cells, f"{ratios[-1]:.1f}×", *costs)
    return ratios


def speed(driver: str, fashion: Path) -> None:
    print_header(
        "data", "attack", "LIBLINEAR", "scikit-learn", "default", "speed-up", "our peak memory", "longest silence"
    )
    ratios = [
        *against_plain(driver, "Gaussians, 16,000 × 16", datasets.gaussians(16_000, 16), [("2", 0.9), ("inf", 0.22)]),
        *against_plain(
            driver, "T-shirt, shirt, 12,000 × 784", datasets.fashion(fashion, 0, 6), [("2", 0.5), ("inf", 0.1)]
        ),
        *against_plain(
            driver, "Gaussians, 1,000,000 × 50", datasets.gaussians(1_000_000, 50), [("2", 0.9), ("inf", 0.12)]
        ),
    ]
    print_row("geometric mean", "", "", "", "", f"{gmean(ratios):.1f}×", "", "")


def solver(driver: str, _: Path) -> None:
    print_header("rows × columns", "Pymanopt", "ours", "speed-up", "our objective minus theirs")
    ratios = []
    for rows, columns in [(10_000, 20), (1_000_000, 20), (100_000, 200), (20_000, 1_000)]:
        data = datasets.gaussians(rows, columns)
        theirs, fit = peers.trust_regions(data, 0.9), ours(driver, "paper", data, "2", 0.9)
        excess = peers.paper_objective(data, 0.9, fit.weights) - peers.paper_objective(data, 0.9, theirs.weights)
        ratios.append(theirs.seconds / fit.seconds)
        print_row(
            f"{rows:,} × {columns:,}",
            f"{theirs.seconds:.4f} s",
            f"{fit.seconds:.4f} s",
            f"{ratios[-1]:.1f}×",
            f"{excess:.0e}",
        )
    print_row("geometric mean", "", "", f"{gmean(ratios):.1f}×", "")


def sparse(driver: str, _: Path) -> None:
    print_header(
        "data", "attack", "LIBLINEAR", "scikit-learn", "default", "speed-up", "our peak memory", "longest silence"
    )
    data = datasets.words(200_000, 1_000_000, 50)
    against_plain(driver, "words, 200,000 × 1,000,000", data, [("2", 0.1), ("2", 0.01), ("inf", 0.01)])
    without, within = (ours(driver, method, data, "2", 0.1).seconds for method in ["default", "ranged"])
    print(f"\nWith ranges, the first takes {within / without:.2f} times as long.")


def edits(driver: str, _: Path) -> None:
    print_header("edits", "LIBLINEAR", "default", "our time over LIBLINEAR's")
    splits = datasets.text_messages(ROOT / "examples" / "data" / "sms.tsv")
    plain = [peers.liblinear(data) for data in splits]
    for count in [1, 3, 10]:
        runs = [plain, [ours(driver, "spam", data, "1", count) for data in splits]]
        errors = [
            np.mean([error_after_flips(vars(fit), data, count) for fit, data in zip(fits, splits)]) for fits in runs
        ]
        times = [np.mean([fit.seconds for fit in fits]) for fits in runs]
        cells = (f"{1e3 * seconds:.0f} ms, {error:.1f}%" for seconds, error in zip(times, errors))
        print_row(count, *cells, f"{times[1] / times[0]:.1f}×")


def scaling(driver: str, _: Path) -> None:
    print(flush=True)
    for bench in ["scaling", "additive", "multiclass", "piecewise", "trees", "sparse"]:
        subprocess.run(["cargo", "bench", "--quiet", "--bench", bench], cwd=ROOT, check=True)


def main() -> None:
    every = [unseen, accuracy, few, additive, classes, pieces, trees, norms, choice, rare, audits]
    every += [speed, solver, sparse, edits, scaling]
    parts = {part.__name__: part for part in every}
    # These parts also read the optional `--tables`.
    parts_with_tables = {"published": published.compare, "shifted": published.shifted, "defences": defences.compare}
    parts_with_tables["exports"] = exports.compare
    names = [*parts, *parts_with_tables]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument(
        "--fashion",
        type=Path,
        default=Path("/usr/share/datasets/fashion-mnist"),
        help="the folder of Fashion-MNIST's four .gz files",
    )
    parser.add_argument(
        "--tables", type=Path, help="a folder of tables that no package holds: see docs/method/benchmarks.md"
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    driver = build("bench", "--no-run", "--bench", "driver")
    for name, part in parts.items():
        if name in options.only:
            part(driver, options.fashion)
    for name, part_with_tables in parts_with_tables.items():
        if name in options.only:
            part_with_tables(driver, options.fashion, options.tables)


if __name__ == "__main__":
    main()
