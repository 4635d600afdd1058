"""Measures the time and peak memory of `fit_csv` and `score_csv` on a large categorical column.

Each table has ten numeric columns and a merchant. Every run is limited to 4 GB of address space.
The script needs Linux, and no packages:

    cargo build --release --features serde --example fit_csv --example score_csv
    python3 benches/categories.py target/release/examples
"""

import argparse
import math
import os
import random
import resource
import subprocess
import tempfile
import time
from pathlib import Path

MEMORY_LIMIT = 4 * 10**9
N_NUMBERS = 10


def write_table(path: Path, n_rows: int, n_merchants: int) -> None:
    """Writes payments whose risk depends on four numbers, and on one merchant in ten."""
    rng = random.Random(0)
    with path.open("w") as file:
        names = [f"x{column}" for column in range(N_NUMBERS)]
        print(*names, "merchant", "label", sep=",", file=file)
        for _ in range(n_rows):
            x = [rng.gauss(0, 1) for _ in range(N_NUMBERS)]
            merchant = rng.randrange(n_merchants)
            logit = 2 * x[0] - x[1] + 1.5 * x[2] * x[3] + 3 * (merchant % 10 == 0) - 2
            label = "fraud" if rng.random() < 1 / (1 + math.exp(-logit)) else "legit"
            cells = [f"{value:.4f}" for value in x]
            print(*cells, f"m{merchant}", label, sep=",", file=file)


def limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))


def measure(title: str, command: list[str | Path]) -> tuple[float, float]:
    """Runs a command, and prints and returns its seconds and its peak resident megabytes."""
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, preexec_fn=limit_memory)
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            log.seek(0)
            raise SystemExit(f"{title} failed:\n{log.read()}")
    seconds, megabytes = time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6
    print(f"{title:<45}{seconds:8.1f} s{megabytes:8.0f} MB", flush=True)
    return seconds, megabytes


def print_ratios(first: tuple[float, float], second: tuple[float, float]) -> None:
    print(f"{'ratio':<45}{second[0] / first[0]:8.2f}  {second[1] / first[1]:8.2f}\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path, help="the folder with the two programs")
    parser.add_argument("--rows", type=int, default=1_000_000)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as temporary:
        table, model = Path(temporary, "table.csv"), Path(temporary, "model")
        common = [args.examples / "fit_csv", table, "--out", model, "--eps", "0.1", "--frozen", "merchant"]
        fit = [*common, "--model", "trees"]
        fits = []
        for n_merchants in (500, 5000):
            write_table(table, args.rows, n_merchants)
            fits.append(measure(f"fit_csv, {args.rows:,} rows, {n_merchants:,} levels", fit))
        print_ratios(*fits)

        # The trees take milliseconds to certify and explain a row, so score with a faster model.
        measure("fit_csv --model additive, 5,000 levels", [*common, "--model", "additive"])
        score = [args.examples / "score_csv", table, "--model", model, "--out", os.devnull]
        scores = []
        for n_rows in (args.rows // 10, args.rows):
            write_table(table, n_rows, 5000)
            scores.append(measure(f"score_csv, {n_rows:,} rows, 5,000 levels", score))
        print_ratios(*scores)


if __name__ == "__main__":
    main()
