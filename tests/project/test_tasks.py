"""Many classes and amounts, from the choice of target to a monitored batch."""

import numpy as np
import pandas as pd
import pytest

from dm_lib.report.html import as_html
from dm_lib.report.monitoring import BatchPoint, batch_section, history_section
from tests.support import customers, delivered, trained

PLANS = np.array(["Basic", "note", "Plus"])


def with_plans(rows, seed):
    frame = customers(rows, seed)
    noise = np.random.default_rng([seed, 1]).normal(0, 0.5, rows)
    return frame.assign(bought=PLANS[np.digitize(np.log(frame.spend) + noise, [3.8, 4.6])])


def with_amounts(rows, seed):
    frame = customers(rows, seed)
    return frame.assign(
        bought=(3 * frame.spend + np.random.default_rng([seed, 1]).normal(0, 40, rows)).round(2)
    )


def checked(project, frame, folder):
    """The batch, and its rows as downloaded, which must be those that scoring a file gives."""
    project.deployments.deploy(project.modeling.selected)
    delivery = delivered(frame, folder / "new.csv")
    batch = project.monitoring.check(delivery).body
    project.monitoring.export(batch, folder / "batch.csv")
    project.scoring.score_file(project.deployments.scorer, delivery, folder / "scored.csv")
    assert (folder / "batch.csv").read_text() == (folder / "scored.csv").read_text()
    drift = project.monitoring.drift(batch)
    point = BatchPoint("new", batch.verdict, drift, batch.delivered)
    shown = as_html("", [batch_section(batch.verdict, drift, batch.delivered), history_section([point])])
    return batch, pd.read_csv(folder / "scored.csv"), shown


def test_many_classes_are_scored_and_monitored(tmp_path):
    project = trained(tmp_path / "p", with_plans(1200, 0), population="spend > 15", positive="plus")
    new = with_plans(600, 1).assign(Prediction="theirs", score_plus=1, score=2)
    batch, scored, shown = checked(project, new, tmp_path)
    kept, scores = ["prediction_input", "score_plus_input", "score"], [f"score_{name}" for name in PLANS]
    assert list(scored)[6:] == [*kept, "prediction", *scores, "score_note_2"]
    eligible = scored[scored.spend > 15]
    assert scored.prediction.notna().equals(scored.spend > 15) and len(eligible) < 600
    assert list(eligible.prediction) == list(PLANS[eligible[scores].to_numpy().argmax(axis=1)])
    assert batch.verdict.level == "fine"
    assert batch.delivered.classes.misclassified == pytest.approx(
        (eligible.prediction != eligible.bought).mean()
    )
    assert "Log loss against the promise" in shown and "Score for Plus" in shown

    project.monitoring.export(batch, tmp_path / "best.csv", contacts_only=True)
    best = pd.read_csv(tmp_path / "best.csv").score_Plus
    assert batch.contacts and list(best) == list(scored.score_Plus.nlargest(batch.contacts))


def test_amounts_are_scored_and_monitored(tmp_path):
    project, new = trained(tmp_path / "p", with_amounts(1200, 0), "linear"), with_amounts(600, 1)
    batch, scored, shown = checked(project, new, tmp_path)
    assert batch.verdict.level == "fine"
    assert batch.delivered.amounts.bias == pytest.approx((scored.score - new.bought).mean())
    assert "Error against the promise" in shown and "respon" not in shown.split("<body")[1].lower()
    assert checked(project, new.assign(bought=new.bought * 1.3), tmp_path)[0].verdict.level == "recalibrate"
    assert "No row has a number" in checked(project, new.assign(bought="?"), tmp_path)[0].remarks[-1]
