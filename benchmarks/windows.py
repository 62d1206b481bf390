"""Which rows retraining should learn from: plain LightGBM, refitted after each batch and tried on the next.

Usage: python benchmarks/windows.py
"""

import lightgbm
import numpy as np
import pandas as pd
from replay import FILES
from sklearn.metrics import log_loss, roc_auc_score
from timing import DATA

SETTINGS = {"objective": "binary", "num_leaves": 12, "learning_rate": 0.15, "lambda_l2": 5}
SETTINGS |= {"feature_fraction": 0.5, "max_bin": 63, "num_threads": 1, "verbosity": -1}


def windows(start, end, size):
    """The rows to learn from, when those before `end` have outcomes."""
    half = end - size // 2
    return {
        "the first rows, never refitted": slice(start),
        "everything, less the latest batch": slice(end - size),
        "everything, less half of it": slice(half),
        **{f"the last {n}, less half of it": slice(max(0, end - n * size), half) for n in (4, 2, 1)},
    }


for name, (file, separator, target, unwanted, start, size) in FILES.items():
    rows, found = pd.read_csv(DATA / file, sep=separator).drop(columns=unwanted), {}
    hit = (rows.pop(target).astype(str).isin(["1", "yes"])).to_numpy(float)
    features = rows.apply(lambda c: c if c.dtype.kind in "if" else pd.factorize(c)[0]).to_numpy(float)
    for end in range(start + size, len(rows), size):
        for title, window in windows(start, end, size).items():
            model = lightgbm.train(SETTINGS, lightgbm.Dataset(features[window], hit[window]), 50)
            actual, scores = hit[end : end + size], model.predict(features[end : end + size], num_threads=1)
            found.setdefault(title, []).append((roc_auc_score(actual, scores), log_loss(actual, scores)))
    for title, figures in found.items():
        auc, loss = np.mean(figures, axis=0)
        print(f"{name}  {title:36} AUC {auc:.3f}  log loss {loss:.3f}")
