"""Writes synthetic payments and a LightGBM fraud model for docs/guide/lightgbm.md to the current folder."""

import lightgbm
import numpy as np
import pandas as pd

ROWS = {"train": 20_000, "calibrate": 8_000, "test": 8_000}
CATEGORICAL = ["channel", "merchant_code"]


def payments(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """About 5% are fraud, which tends to be a large web order of few items from a new account."""
    is_fraud = rng.random(rows) < 0.05

    def by_class(honest: object, fraud: object) -> object:
        return np.where(is_fraud, fraud, honest)

    def category(levels: list[object], honest: list[float], fraud: list[float]) -> object:
        return by_class(rng.choice(levels, rows, p=honest), rng.choice(levels, rows, p=fraud))

    return pd.DataFrame(
        {
            "id": [f"p{number}" for number in rng.integers(10**12, size=rows)],
            "amount": np.round(rng.lognormal(by_class(4.2, 5.5), 0.6), 2),
            "items": 1 + rng.poisson(by_class(2.5, 0.5)),
            "channel": category(["app", "shop", "web"], [0.4, 0.4, 0.2], [0.1, 0.05, 0.85]),
            "account_age": np.round(rng.lognormal(by_class(6.0, 3.8), 1.0)),
            "merchant_code": category([5411, 5732, 5812, 7995], [0.5, 0.15, 0.3, 0.05], [0.1, 0.5, 0.1, 0.3]),
            "is_fraud": is_fraud.astype(int),
        }
    )


def main() -> None:
    rng = np.random.default_rng(0)
    tables = {name: payments(rows, rng) for name, rows in ROWS.items()}
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    features = tables["train"].drop(columns=["id", "is_fraud"]).astype(dict.fromkeys(CATEGORICAL, "category"))
    training_set = lightgbm.Dataset(features, tables["train"]["is_fraud"])
    lightgbm.train({"objective": "binary", "verbose": -1}, training_set).save_model("model.txt")


if __name__ == "__main__":
    main()
