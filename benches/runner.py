"""Builds and runs `driver.rs`, which fits the crate's models, and prints results as Markdown tables."""

import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from datasets import Split

ROOT = Path(__file__).resolve().parent.parent
NORMS = {"2": "ℓ2", "inf": "ℓ∞"}


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def build(*arguments: str) -> str:
    """Runs Cargo with these arguments, and returns the path of the program that it built."""
    command = ["cargo", *arguments, "--message-format", "json"]
    messages = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    return next(str(path) for message in reversed(messages) if (path := json.loads(message).get("executable")))


def run_driver(
    driver: str,
    method: str,
    data: Split,
    norm: str,
    eps: float,
    repeats: int,
    model: bytes = b"",
    brief: bool = False,
    **arrays: Any,
) -> Any:
    """The driver's JSON output for the fastest of `repeats` fits. Each fit runs in a new process.

    Each of the `arrays` is saved for the driver under its name.
    """
    with tempfile.TemporaryDirectory() as folder:
        parts = ["x"] if isinstance(data.x, np.ndarray) else ["indptr", "indices", "data", "shape"]
        for part in parts:
            np.save(f"{folder}/{part}", data.x if part == "x" else getattr(data.x, part))
        for name, array in {"y": data.y, **arrays}.items():
            np.save(f"{folder}/{name}", array)
        Path(folder, "model").write_bytes(model)
        if method in ("piecewise", "trees", "tree-pairs", "rare", "kinds", "detector", "norms"):
            np.save(f"{folder}/x_test", data.x_test)
            np.save(f"{folder}/y_test", data.y_test)
        if repeats > 1:
            time.sleep(0.2)  # The peers' BLAS threads spin for a moment after their last call.
        command = [driver, method, folder, norm, repr(eps), *["--brief"] * brief]
        runs = [json.loads(subprocess.check_output(command)) for _ in range(repeats)]
    return min(runs, key=lambda run: run["seconds"])
