import numpy as np
import pandas as pd

QUICK = ("epochs=20", "folds=5", "model.hidden=[16]")


def claims(rows=600, seed=0):
    """One claim in twelve is a fraud, and its amount half gives it away."""
    random = np.random.default_rng(seed)
    is_fraud = np.arange(rows) % 12 == 0
    return pd.DataFrame(
        {
            "id": [f"{row:05}" for row in range(rows)],
            "amount": random.normal(2.2 * is_fraud).round(3),
            "age": random.normal(40, 9, rows).round(1),
            "region": random.choice(["north", "south"], rows),
            "verdict": np.where(is_fraud, "fraud", "honest"),
        }
    )
