"""Default fits beside the certified test errors in published papers, on those papers' own splits."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import datasets
from datasets import Matrix, Split
from runner import NORMS, print_header, print_row, run_driver

IMAGE_SIDE = 28


@dataclass
class PublishedCase:
    title: str
    table: str
    # The positive and the negative class, if only two of an image set's classes are used.
    pair: tuple[int, int] | None
    norm: str
    eps: float
    # The best published errors in percent, of robust boosted trees and of certified neural networks.
    trees: float | None
    networks: float | None = None

    def load(self, fashion: Path, tables: Path | None) -> Split | None:
        data = datasets.whole_fashion(fashion) if self.table == "fashion" else datasets.from_folder(tables, self.table)
        return datasets.two_classes(data, *self.pair) if data and self.pair else data


CASES = [
    PublishedCase("breast cancer", "breast_cancer", None, "inf", 0.3, 6.6),
    PublishedCase("Pima diabetes", "diabetes", None, "inf", 0.05, 30.5),
    PublishedCase("cod-rna", "cod_rna", None, "inf", 0.025, 21.3),
    PublishedCase("MNIST, 1 or 5", "mnist", (5, 1), "inf", 0.3, 1.3),
    PublishedCase("MNIST, 2 or 6", "mnist", (6, 2), "inf", 0.3, 3.8),
    PublishedCase("sandal or sneaker", "fashion", (7, 5), "inf", 0.1, 8.0),
    PublishedCase("MNIST", "mnist", None, "inf", 0.3, 12.46, 6.6),
    PublishedCase("Fashion-MNIST", "fashion", None, "inf", 0.1, 23.17, 20.77),
    PublishedCase("MNIST", "mnist", None, "2", 1.58, None, 37.2),
]


def compare(driver: str, fashion: Path, tables: Path | None) -> None:
    print_header("data", "attack", "published trees", "published networks", "ours", "our clean error", "time")
    for case in CASES:
        if data := case.load(fashion, tables):
            trees = "trees" if len(np.unique(data.y)) == 2 else "tree-pairs"
            run = run_driver(
                driver, "piecewise" if case.norm == "2" else trees, data, case.norm, case.eps, 1, brief=True
            )
            clean, robust = run["errors"]
            theirs = ("" if error is None else f"{error}%" for error in [case.trees, case.networks])
            attack = f"{NORMS[case.norm]} {case.eps}"
            print_row(case.title, attack, *theirs, f"{robust:.2%}", f"{clean:.2%}", f"{run['seconds']:.2f} s")


def shifted_copies(x: Matrix) -> Matrix:
    """The images, followed by copies that are moved one pixel up, down, left and right, and padded with zeros."""
    padded = np.pad(x.reshape(-1, IMAGE_SIDE, IMAGE_SIDE), [(0, 0), (1, 1), (1, 1)])
    corners = [(1, 1), (2, 1), (0, 1), (1, 2), (1, 0)]
    copies = [padded[:, top : top + IMAGE_SIDE, left : left + IMAGE_SIDE] for top, left in corners]
    return np.concatenate(copies).reshape(-1, IMAGE_SIDE**2)


def shifted(driver: str, fashion: Path, tables: Path | None) -> None:
    """Trees on pairs of image classes, trained without and with shifted copies."""
    print_header("data", "attack", "the images alone", "with shifted copies")
    hard_pairs = [
        PublishedCase("MNIST, 4 or 9", "mnist", (9, 4), "inf", 0.3, None),
        PublishedCase("pullover or coat", "fashion", (4, 2), "inf", 0.1, None),
    ]
    for case in [*(case for case in CASES if case.pair), *hard_pairs]:
        if data := case.load(fashion, tables):
            x = shifted_copies(data.x)
            # The copies of an image form a group, so that no validation set holds a copy of a training image.
            originals = np.arange(len(x), dtype=np.uint32) % np.uint32(len(data.y))
            augmented = Split(x, data.y[originals], data.x_test, data.y_test)
            runs = [
                run_driver(driver, "trees", data, case.norm, case.eps, 1),
                run_driver(driver, "trees", augmented, case.norm, case.eps, 1, groups=originals),
            ]
            cells = (f"{run['errors'][2]:.2%}, {run['seconds']:.1f} s" for run in runs)
            print_row(case.title, f"{NORMS[case.norm]} {case.eps}", *cells)
