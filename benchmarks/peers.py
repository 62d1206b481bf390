"""What an analyst would write with pandas and scikit-learn: `python peers.py JOB ARGS…`."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd

NUMBERS = ["age", "income", "tenure", "visits", "balance", "recency", *(f"x{n}" for n in range(14))]
FEW = ["channel", "region", "plan", "device", "segment", "owner"]
MANY = ["job", "store", "product", "postcode"]


def read(path):
    return (
        pd.read_parquet(path) if path.endswith("parquet") else pd.read_csv(path, parse_dates=["contacted_on"])
    )


def write(frame, path):
    (frame.to_parquet if path.endswith("parquet") else frame.to_csv)(path, index=False)


def prepare(source, out):
    """The steps of ten_steps.yaml."""
    from sklearn.impute import SimpleImputer
    from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, StandardScaler, TargetEncoder

    frame = read(source)
    for name in ("income", "balance"):
        frame[name] = frame[name].clip(*frame[name].quantile([0.01, 0.99]))
    frame["income_per_visit"] = frame.income / (frame.visits + 1)
    dates = pd.to_datetime(frame.pop("contacted_on")).dt
    frame["month"], frame["weekday"] = dates.month, dates.weekday + 1
    imputer = SimpleImputer(strategy="median", add_indicator=True)
    filled = imputer.fit_transform(frame[["income", "balance", "x3", "income_per_visit"]])
    frame[imputer.get_feature_names_out()] = filled
    for name in ("job", "product"):
        shares = frame[name].value_counts(normalize=True)
        frame[name] = frame[name].where(frame[name].isin(shares.index[shares >= 0.01]), "other")
    frame[["income", "recency"]] = np.log1p(frame[["income", "recency"]])
    scaled = [*NUMBERS[6:], "balance"]
    frame[scaled] = StandardScaler().fit_transform(frame[scaled])
    frame[["age", "tenure"]] = KBinsDiscretizer(10, encode="ordinal").fit_transform(frame[["age", "tenure"]])
    flags = OneHotEncoder(sparse_output=False, drop="if_binary").set_output(transform="pandas")
    frame = pd.concat([frame.drop(columns=FEW), flags.fit_transform(frame[FEW])], axis=1)
    frame[MANY] = TargetEncoder(smooth=20.0).fit_transform(frame[MANY], frame.responded == "yes")
    write(frame, out)


def fit(source, model, trees):
    from lightgbm import LGBMClassifier
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, TargetEncoder

    frame = read(source)
    columns = make_column_transformer(
        (SimpleImputer(strategy="median", add_indicator=True), NUMBERS),
        (OneHotEncoder(sparse_output=False, handle_unknown="ignore"), [*FEW, "job"]),
        (TargetEncoder(), MANY[1:]),
    )
    boosting = LGBMClassifier(
        n_estimators=int(trees), num_leaves=20, max_depth=8, learning_rate=0.01, verbosity=-1
    )
    Path(model).write_bytes(
        pickle.dumps(make_pipeline(columns, boosting).fit(frame, frame.responded == "yes"))
    )


def score(source, model, out):
    frame = read(source)
    write(frame.assign(score=pickle.loads(Path(model).read_bytes()).predict_proba(frame)[:, 1]), out)


def drift(reference, current):
    from evidently import Report
    from evidently.presets import DataDriftPreset

    Report([DataDriftPreset()]).run(*(read(path)[NUMBERS + FEW + MANY] for path in (current, reference)))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
