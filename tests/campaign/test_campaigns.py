import json
from datetime import date, timedelta
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from dm_lib.access.actor import Actor
from dm_lib.campaign.outcomes import Reading
from dm_lib.campaign.plan import Plan
from dm_lib.campaign.selection import Group
from dm_lib.cli.campaigns import campaign as command
from dm_lib.core.errors import UserError
from dm_lib.evaluate.economics import Economics
from dm_lib.ingest.read import read_file
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.project.campaign_list import Suppression
from dm_lib.project.campaigns import Campaigns
from dm_lib.project.data import Choice
from dm_lib.project.history import events
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.project.sections.campaigns import one, overview
from dm_lib.report.section import Chart, Charts
from dm_lib.report.text import as_text
from tests.support import customers, delivered, saved, trained

START = date(2024, 3, 1)
PEOPLE = customers(2000, seed=1).drop(columns="bought")


def table(project, name):
    return pd.read_parquet(project.tables.table(name).path)


def words(project, entry):
    return " ".join(as_text(one(project, entry)).split())


def made(project, tmp_path, name="May", rows=PEOPLE, suppress=(), **plan):
    delivery = delivered(rows, tmp_path / "rows.csv")
    entry = Campaigns(project).create(name, delivery, Plan(**{"start": START} | plan), suppress)
    return entry, table(project, f"{name}_scores")


def ids(scores, *groups):
    return list(scores.id[scores.campaign_group.isin(groups)])


def test_the_draw_ignores_row_order_and_differs_between_campaigns(project, tmp_path):
    tied = PEOPLE.assign(spend=PEOPLE.spend.round(-2), age=40, shop="shop 1")
    plan = {"size": "top N", "contacts": 300, "control": 0.2, "sample": 20}
    _, first = made(project, tmp_path, "a", tied, **plan)
    _, again = made(project, tmp_path, "b", tied.sample(frac=1, random_state=0), seed="a", **plan)
    _, other = made(project, tmp_path, "c", tied, **plan)
    assert first.set_index("id").campaign_group.equals(again.set_index("id").campaign_group.sort_index())
    assert first.campaign_group.value_counts().to_dict() == {
        "contact": 280, "control": 70, "sample": 20, "below the cut-off": 1630,
    }  # fmt: skip
    assert (
        ids(first, "contact", "control")
        == ids(other, "contact", "control")
        == list(first.id[first["rank"] <= 350])
    )
    assert len(set(ids(first, "control")) & set(ids(other, "control"))) < 30


def test_the_list_holds_each_contact_once_and_nobody_suppressed(project, tmp_path):
    rows = PEOPLE.assign(id=[f"{n:05}" for n in range(1, 2001)])
    best = rows.nlargest(200, "spend")
    rows = pd.concat([rows, best.assign(id=" " + best.id.str.lstrip("0")), best.head(5).assign(id="")])
    barred = tmp_path / "barred.csv"  # with no heading
    barred.write_text("".join(f"{int(key)}.0\n" for key in best.id[:40]) + "99999\n")
    project.tables.import_file(
        saved(best[40:50][["region", "id"]].astype({"id": int}), tmp_path / "asked.csv")
    )
    lists = [Suppression(Delivery(str(barred))), Suppression(Delivery(None, table="asked"))]
    entry, scores = made(
        project, tmp_path, rows=rows, suppress=lists, size="budget", budget=1253, reasons=True
    )
    assert [each.matched for each in entry.body.suppressed] == [40, 10]
    assert entry.body.counts[Group.SUPPRESSED :] == (100, 150, 5, 0)

    for name in ("list.csv", "list.xlsx"):
        Campaigns(project).export(entry, tmp_path / name)
        listed = pd.read_parquet(read_file(tmp_path / name, Path(mkdtemp(dir=tmp_path))).table.path)
        keys = set(listed.id.astype(int))
        assert len(keys) == len(listed) == 300 and listed.score.is_monotonic_decreasing
        assert keys == set(map(int, ids(scores, "contact")))
        assert keys.isdisjoint(map(int, [*best.id[:50], *ids(scores, "control")]))
        assert listed.id.str.startswith("00").any() and listed.reason_1.str.contains("spend").any()


def test_a_refusal_leaves_nothing(project, tmp_path):
    strangers = [Suppression(delivered(pd.DataFrame({"id": ["X1", "X2"]}), tmp_path / "strangers.csv"))]
    project.tables.import_file(tmp_path / "strangers.csv", "june_contacts")
    for asked, message in [
        ({"suppress": strangers}, "none is in “id”"),
        ({"size": "budget", "budget": 53}, r"Give \$54 or more"),
        ({"rows": PEOPLE.drop(columns="id")}, "lacks the key"),
        ({"name": "June"}, "would replace the table"),
    ]:
        with pytest.raises(UserError, match=message):
            made(project, tmp_path, **asked)
    assert list(project.tables.sources) == ["people", "june_contacts"] and not Campaigns(project).all
    project.business.update(economics=Economics(kind="credit risk"))
    project.deployments.deploy(project.deployments.scorer)
    with pytest.raises(UserError, match="do not apply to credit risk"):
        made(project, tmp_path)


def test_outcomes_come_in_parts_and_are_corrected(project, tmp_path):
    entry, scores = made(project, tmp_path, size="top N", contacts=100, control=0.5)
    campaigns, ours, theirs = Campaigns(project), ids(scores, "contact"), ids(scores, "control")

    def load(keys, day, spent, absent="no", through=None, margin=1, **columns):
        rows = pd.DataFrame({"ID": [key.lower() for key in keys], "on": day, "spend": spent, **columns})
        reading = Reading(absent, amount="spend", day="on", only_hits=True, through=through, margin=margin)
        return campaigns.load_outcomes(entry, delivered(rows, tmp_path / "orders.csv"), reading)

    with pytest.raises(UserError, match="for nobody"):
        load(ours, START, 1, "unknown")
    with pytest.raises(UserError, match="may be revenue"):
        load(ours, START, 1, margin=None)
    with pytest.raises(UserError, match="day first"):
        load(ours, "03/04/2024", 1)
    early = load(ours[:30], START, 50, through=START + timedelta(28))
    assert "no if contacted" in early.cautions[0] and "Not final" in words(project, entry)
    assert campaigns.offer(entry) is None
    alone = load(ours[:30], START, 50, "no if contacted").results
    assert (alone.control, alone.profit, alone.assumed_profit) == (None, None, 30 * 50 - 450)

    load(ours[25:40] + theirs[:10], START + timedelta(29), 20)
    load(ours[40:] + theirs[10:], START + timedelta(30), 999)
    results = load(ours[:2], START, 0, bought="no").results
    assert (results.contact.mean.value, results.control.mean.value) == (0.38, 0.1)
    assert results.profit.value == pytest.approx(28 * 50 + 15 * 20 - 10 * 20 - 450)
    assert campaigns.adopt(entry).measured == project.evaluation.economics.success_rate == 0.737
    outcomes = table(project, "may_outcomes").set_index("id")
    assert list(outcomes) == [*PEOPLE.columns[1:], "campaign_name", "contacted", "outcome_amount", "bought"]
    assert outcomes.loc[ours[27], ["spend", "outcome_amount", "bought", "contacted"]].tolist() == [
        PEOPLE.set_index("id").spend[ours[27]], 70, "yes", True,
    ]  # fmt: skip
    project.data.choose_target(Choice("may_outcomes", "bought", key="id"))
    excluded = [step.columns for step in project.preparation.suggestion() if isinstance(step, Exclude)]
    assert any("outcome_amount" in columns for columns in excluded)
    with pytest.raises(UserError, match="has outcomes"):
        campaigns.withdraw(entry)


def test_the_commands_close_the_loop_and_a_reviewer_sees_only_results(project, tmp_path):
    def dm(*arguments):
        done = CliRunner().invoke(
            command, [*map(str, arguments), "--project", "shop", "--json"], catch_exceptions=False
        )
        return json.loads(done.stdout)

    rng, rows = np.random.default_rng(0), saved(PEOPLE, tmp_path / "rows.csv")
    dm("create", "May", rows, "--top", 5)
    dm("withdraw", "may")
    for name, more in (("May", []), ("June", ["--suppress", "may_contacts"])):
        asked = [
            "--top",
            400,
            "--control",
            0.4,
            "--sample",
            150,
            "--start",
            START,
            "--out",
            tmp_path / "list.csv",
        ]
        assert (
            dm("create", name, rows, *asked, *more)["contacts"]
            == len(pd.read_csv(tmp_path / "list.csv"))
            == 400
        )
        scores = table(Project(project.folder), f"{name}_scores")
        chance = scores.score * np.where(scores.campaign_group.isin(["contact", "sample"]), 1, 0.5)
        known = scores[["id"]].assign(ordered=(rng.random(2000) < chance).astype(int))
        results = dm(
            "outcomes", name, saved(known, tmp_path / "o.csv"), "--absent", "unknown", "--outcome", "ordered"
        )
        assert results["results"]["effect"]["low"] > 0 and results["results"]["auc"] > 0.6
    assert [each["groups"]["suppressed"] for each in dm("list")["campaigns"]] == [0, 400]

    project = Project(project.folder)
    assert project.tables.table("june_outcomes").rows == 1600
    assert "made the campaign “June”, with 400 contacts." in [event.text for event in events(project)]
    reviewer = Project(project.folder, Actor("Rae", "reviewer"))
    blocks = overview(reviewer)
    charts = [c for b in blocks if isinstance(b, Chart | Charts) for c in getattr(b, "items", [b])]
    assert len([chart.chart.to_dict() for chart in charts]) == 3 and "C1-" not in repr(blocks)
    campaigns = Campaigns(reviewer)
    for closed in (
        lambda e: campaigns.export(e, tmp_path / "x.csv"),
        campaigns.adopt,
        lambda e: made(reviewer, tmp_path, "x"),
    ):
        with pytest.raises(UserError, match="A reviewer"):
            closed(campaigns.named("May"))


def test_a_campaign_about_an_amount(tmp_path):
    past = customers(400).assign(
        bought=lambda rows: rows.spend * 0.3 + np.random.default_rng(0).normal(0, 9, 400)
    )
    project = trained(tmp_path / "amounts", past, "linear")
    project.business.update(economics=Economics(cost=5, amount_margin=0.5))
    project.deployments.deploy(project.modeling.require_selected())
    entry, scores = made(project, tmp_path, size="top N", contacts=100, control=0.5)
    assert entry.body.promised_profit == pytest.approx(100 * (entry.body.promised / 2 - 5))
    orders = pd.DataFrame({"id": ids(scores, "contact")[:50] * 2 + ids(scores, "control")[:20], "bought": 30})
    loaded = Campaigns(project).load_outcomes(entry, delivered(orders, tmp_path / "o.csv"), Reading("no"))
    assert (loaded.results.effect.value, loaded.results.profit.value) == pytest.approx((24, 700))
    assert "raised the average from 6 in the control group to 30" in words(project, entry)
