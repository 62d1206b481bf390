"""Batches over time: periods, outcomes that come late and in part, estimates, and challengers."""

import shutil
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from dm_lib.campaign.outcomes import Reading
from dm_lib.campaign.plan import Plan
from dm_lib.core.errors import UserError
from dm_lib.evaluate.criteria import Criterion
from dm_lib.evaluate.economics import Economics
from dm_lib.project.campaigns import Campaigns
from dm_lib.project.data import Choice
from dm_lib.project.project import Project
from dm_lib.project.sections.monitoring import challengers, points
from dm_lib.project.watch.cutting import Cut
from dm_lib.project.watch.health import health
from dm_lib.project.watch.late_outcomes import Timing, load_outcomes
from dm_lib.report.performance import performance_section
from dm_lib.report.text import as_text
from tests.support import customers, delivered, learners, scores_of, trained

NEW = customers(3000, seed=1)
MARCH, APRIL, FINAL = date(2026, 3, 1), date(2026, 4, 1), Timing(final=True)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = trained(tmp_path_factory.mktemp("outcomes") / "p", customers(4000))
    criteria = Criterion("AUC", value=0.6), Criterion("lift", 0.1, value=1.2)
    project.business.update(economics=Economics(cost=7, value=20, fixed_cost=100), criteria=criteria)
    project.deployments.deploy(project.modeling.selected)
    return project


@pytest.fixture
def project(original, tmp_path):
    return Project(shutil.copytree(original.folder, tmp_path / "p"))


@pytest.fixture(scope="module")
def scored(original, tmp_path_factory):
    score = scores_of(original, NEW, tmp_path_factory.mktemp("scores"))
    return NEW.assign(
        score=score, hit=NEW.bought == "yes", acted=score >= original.deployments.live.body.policy.cutoff
    )


@pytest.fixture
def check(project, tmp_path):
    def run(frame, name="batch", outcomes=False, **options):
        rows = delivered(frame if outcomes else frame.drop(columns="bought"), tmp_path / "batch.csv")
        return project.monitoring.check(rows, name, **options).body

    return run


@pytest.fixture
def load(project, tmp_path):
    def run(frame, absent="unknown", timing=FINAL, **reading):
        found = load_outcomes(
            project, delivered(frame, tmp_path / "outcomes.csv"), Reading(absent, **reading), timing
        )
        return [entry.body for entry in found]

    return run


def profit(rows):
    return 20 * rows.hit[rows.acted].sum() - 7 * rows.acted.sum() - 100


def test_late_outcomes_give_the_figures_of_a_hand_count_and_of_the_same_rows_with_their_outcomes(
    project, check, load, scored
):
    before = check(NEW)
    assert before.delivered is None and "estimates" in as_text(performance_section(points(project)))
    shouted = NEW[["id", "bought"]].assign(id=NEW.id.str.lower() + " ")[::-1]
    (batch,) = load(shouted)
    got = batch.delivered
    assert got.auc == pytest.approx(roc_auc_score(scored.hit, scored.score))
    assert got.profit == pytest.approx(profit(scored)) and got.intervals["profit"][0] < got.profit
    top = scored.nlargest(300, "score")
    assert (got.bands[0].expected, got.bands[0].actual) == pytest.approx((top.score.mean(), top.hit.mean()))
    assert [each.verdict for each in got.criteria] == ["met", "met"] and batch.verdict.level == "fine"
    assert check(NEW, outcomes=True).delivered == got and len(project.monitoring.batches) == 1

    expected = scored.assign(hit=scored.score)
    assert before.estimate["profit"] == pytest.approx(profit(expected))
    both = np.r_[scored.score, scored.score]
    auc = roc_auc_score([1] * 3000 + [0] * 3000, both, sample_weight=np.r_[scored.score, 1 - scored.score])
    assert before.estimate["auc"] == pytest.approx(auc)


def test_the_promised_profit_is_that_of_the_sign_off_for_a_list_of_this_size(project, check):
    promise = project.signoffs.case(project.deployments.scorer).promise.profit
    assert check(NEW).promised_profit == pytest.approx((promise + 100) * 3000 / 4000 - 100, abs=0.01)


def test_the_same_rows_count_once_in_any_order_and_keep_their_outcomes(project, check, scored, tmp_path):
    first = check(NEW, outcomes=True)
    again = check(NEW.sample(frac=1, random_state=0).iloc[:, ::-1])
    assert len(project.monitoring.batches) == 1 and again.delivered.auc == first.delivered.auc
    project.monitoring.export(again, tmp_path / "out.csv")
    assert list(pd.read_csv(tmp_path / "out.csv").id) == list(NEW.sample(frac=1, random_state=0).id)
    check(NEW, day=MARCH), check(NEW, day=APRIL)
    assert [batch.days[0] for batch in project.monitoring.history] == [MARCH, APRIL]


def test_a_corrected_batch_takes_the_place_of_the_broken_one(project, check):
    assert check(NEW.assign(spend=NEW.spend * 100), "cents").verdict.level == "fix the feed"
    check(customers(3000, seed=2), "others")
    check(NEW, "mended")
    assert [(b.name, b.verdict.level) for b in project.monitoring.history] == [
        ("mended", "fine"),
        ("others", "fine"),
    ]


def test_outcomes_of_the_contacted_are_held_against_the_promise_at_that_depth(check, load, scored):
    check(NEW)
    contacted = scored[scored.acted]
    (batch,) = load(contacted[["id", "bought"]])
    got = batch.delivered
    assert got.auc == pytest.approx(roc_auc_score(contacted.hit, contacted.score))
    assert got.auc < 0.7 and got.promised_auc == pytest.approx(got.auc, abs=0.05) and "top" in got.scope
    assert batch.verdict.level == "fine" and got.profit == pytest.approx(profit(scored)) and not got.criteria
    (same,) = load(scored[scored.hit][["id"]], "no if contacted", afresh=True)
    assert same.delivered == got


def test_a_random_part_stands_for_all_and_a_shallow_one_gives_no_profit(project, check, load, scored):
    check(NEW)
    (batch,) = load(NEW[["id", "bought"]][::3])
    assert (
        not batch.delivered.scope
        and batch.delivered.promised_auc == project.deployments.live.body.promised["auc"]
    )
    (batch,) = load(scored.nlargest(300, "score")[["id", "bought"]], afresh=True)
    assert batch.delivered.profit is None and batch.verdict.level == "fine"


def test_an_open_window_raises_no_alarm_until_it_closes(project, check, load, scored):
    check(NEW, day=MARCH)
    early = scored[scored.hit][["id"]][::3]
    (batch,) = load(early, "no", Timing(), through=MARCH + timedelta(9))
    assert batch.verdict.level == "fine" and "open until 2026-03-30" in batch.verdict.sentence
    (batch,) = load(early, "no", Timing())
    assert batch.verdict.needs_action
    (batch,) = load(scored[scored.hit][["id"]].drop(early.index), "no", Timing())
    assert batch.verdict.level == "fine" and batch.delivered.responders == scored.hit.sum()


def test_a_key_in_two_batches_needs_a_date_or_a_name(project, check, load, scored):
    check(NEW, "March", day=MARCH), check(NEW, "April", day=APRIL)
    hits = scored[scored.hit][["id"]]
    with pytest.raises(UserError, match="several batches"):
        load(hits, "no")
    dated = pd.concat(
        [hits.assign(on="2026-03-02"), hits[:400].assign(on="2026-04-30"), hits.assign(on="2026-05-01")]
    )
    march, april = load(dated, "no", only_hits=True, day="on")
    assert (march.delivered.responders, april.delivered.responders) == (len(hits), 400)
    assert f"{len(hits)} rows fell outside" in april.followed.remarks[0]
    (april,) = load(hits, "no", Timing("april"))
    assert april.delivered.responders == len(hits)


def test_a_fault_that_late_outcomes_show_stands_until_later_ones_clear_it(project, check, load):
    later = customers(4000, seed=6)
    check(NEW, "March"), check(later, "April")
    load(NEW[["id"]].assign(bought=NEW.bought.to_numpy()[::-1]))
    assert (health(project).batch, health(project).verdict.level) == ("March", "retrain")
    check(customers(10, seed=3), "A few")
    assert health(project).needs_action
    load(later[["id", "bought"]])
    assert (health(project).batch, health(project).verdict.level) == ("April", "fine")


def test_a_campaign_that_works_is_not_held_against_the_model(project, check, load, scored, tmp_path):
    campaigns = Campaigns(project)
    made = campaigns.create("Spring", delivered(NEW, tmp_path / "c.csv"), Plan(control=0.3, start=MARCH))
    campaigns.export(made, tmp_path / "list.csv")
    check(NEW, day=MARCH)
    reached = NEW.id.isin(pd.read_csv(tmp_path / "list.csv").id)
    (batch,) = load(NEW[["id"]].assign(bought=NEW.bought.mask(reached, "no")))
    assert (
        batch.verdict.level == "fine"
        and batch.delivered.campaign == "Spring"
        and batch.delivered.profit is None
    )
    assert batch.delivered.auc == pytest.approx(roc_auc_score(scored.hit[~reached], scored.score[~reached]))


def test_a_table_is_cut_by_month_and_a_month_that_grows_is_revised(project, tmp_path, scored):
    dated = NEW.assign(on=pd.Timestamp(MARCH) + pd.to_timedelta(np.arange(3000) * 7 % 75, "D"))

    def cut(frame, how):
        project.monitoring.check_cut(delivered(frame, tmp_path / "all.csv"), how)
        return [(batch.name, batch.rows) for batch in project.monitoring.history]

    assert cut(dated[dated.on < "2026-04-11"], Cut()) == [("March 2026", 1240), ("April 2026", 400)]
    assert cut(dated, Cut()) == [("March 2026", 1240), ("April 2026", 1200), ("May 2026", 560)]
    records = len(project.catalog.outline())
    assert len(cut(dated, Cut())) == 3 and len(project.catalog.outline()) == records
    april = scored[dated.on.dt.month == 4]
    assert project.monitoring.history[1].delivered.auc == pytest.approx(roc_auc_score(april.hit, april.score))
    project.monitoring.export(project.monitoring.history[1], tmp_path / "april.csv")
    assert list(pd.read_csv(tmp_path / "april.csv").id) == list(april.id)
    with pytest.raises(UserError, match=r"“spend” does not hold dates.+“on”"):
        cut(dated, Cut(by="spend"))
    with pytest.raises(UserError, match="over 400 batches"):
        cut(dated, Cut("number of rows", rows=2))


def test_a_challenger_is_compared_on_the_same_rows_but_never_on_its_own_training_rows(
    project, check, scored, tmp_path
):
    check(pd.concat([customers(4000)[:500], NEW]), "Before", outcomes=True)
    rival = project.modeling.train(learners("tree"), select=False)
    project.deployments.deploy(rival, challenger=True)
    project.monitoring.shadow()
    before = project.monitoring.history[0].shadows[0].comparison
    assert 3000 < before.rows < 3150 and not project.monitoring.unshadowed  # a fifth of the 500 were held out

    auc, *_, earned = check(NEW, "After", outcomes=True).shadows[0].comparison.contests
    theirs = scores_of(project, NEW, tmp_path, "tree")
    expected = [roc_auc_score(scored.hit, each) for each in (scored.score, theirs)]
    assert [auc.champion, auc.challenger] == pytest.approx(expected) and auc.lead == -1
    cutoff = project.deployments.line.challengers[0].body.policy.cutoff
    assert earned.challenger == pytest.approx(profit(scored.assign(acted=theirs >= cutoff)))
    assert "is worse than the champion" in as_text(challengers(project)[0])


@pytest.mark.parametrize("target", ["amount", "class"])
def test_amounts_and_many_classes_take_late_outcomes_too(tmp_path, target):
    def table(rows, seed):
        frame = customers(rows, seed)
        amount = 3 * frame.spend + np.random.default_rng([seed, 1]).normal(0, 60, rows)
        return frame.assign(
            bought=amount if target == "amount" else pd.cut(amount, [-1e9, 120, 240, 1e9], labels=list("abc"))
        )

    project = trained(tmp_path / "p", table(1000, 0), "linear" if target == "amount" else "logistic")
    project.deployments.deploy(project.modeling.selected)
    new = table(400, 1)
    project.monitoring.check(delivered(new.drop(columns="bought"), tmp_path / "b.csv"))
    (late,) = load_outcomes(
        project, delivered(new[["id", "bought"]], tmp_path / "o.csv"), Reading("unknown"), FINAL
    )
    assert late.body.delivered == project.monitoring.check(delivered(new, tmp_path / "b.csv")).body.delivered
    assert late.body.verdict.level == "fine" and late.body.delivered.rows == 400


def test_a_file_saved_again_or_corrected_counts_once_and_a_mistake_can_be_discarded(project, check):
    precise = NEW.assign(id=[f"{n:06}" for n in range(3000)], spend=NEW.spend * 1.00000123456789)
    check(precise), check(precise.assign(id=np.arange(3000.0), spend=precise.spend.round(8)))
    assert len(project.monitoring.batches) == 1
    check(precise, outcomes=True, day=MARCH)
    assert check(precise.assign(age=precise.age + 1)[::-1], day=MARCH).delivered.rows == 3000
    check(precise.assign(spend=precise.spend * 2.5), day=APRIL)
    assert list(project.monitoring.labels.values()) == ["batch, 2026-03-01", "batch, 2026-04-01"]
    with pytest.raises(UserError, match="Several batches"):
        project.monitoring.named("batch")
    assert health(project).needs_action
    project.monitoring.discard(project.monitoring.named("2"))
    assert (len(project.monitoring.batches), health(project).needs_action) == (1, False)


def test_neither_an_old_batch_nor_a_few_outcomes_nor_a_rollback_clears_a_fault(project, check, load):
    check(NEW.assign(bought=NEW.bought.to_numpy()[::-1]), "April", outcomes=True, day=APRIL)
    check(customers(500, seed=2), "March", outcomes=True, day=MARCH)
    few = check(customers(400, seed=3), "May")
    load(
        customers(400, seed=3)[lambda rows: rows.spend < 60][["id", "bought"]][::4],
        timing=Timing(few.name, final=True),
    )
    project.deployments.deploy(project.modeling.train(learners("tree")))
    check(customers(500, seed=4), "June")
    assert not health(project).needs_action
    project.deployments.roll_back()
    assert (health(project).batch, health(project).verdict.level) == ("April", "retrain")


def test_outcomes_stay_with_the_model_whose_list_was_used(project, check, scored):
    first = check(NEW)
    project.deployments.deploy(project.modeling.train(learners("tree")))
    followed = check(NEW, outcomes=True)
    assert followed.deployment == first.deployment and followed.delivered.profit == pytest.approx(
        profit(scored)
    )
    again = check(NEW)
    assert (
        again.deployment != first.deployment
        and project.monitoring.history == [followed, again]
        and not again.delivered
    )


def test_an_offer_that_works_or_a_list_that_alone_was_mailed_is_no_fault(
    project, check, load, scored, tmp_path
):
    check(NEW)
    (batch,) = load(scored[scored.hit & scored.acted][["id"]], "no")
    assert batch.verdict.level == "fine" and batch.delivered.profit == pytest.approx(profit(scored))

    project.business.update(
        economics=Economics(kind="churn", cost=5, offer_cost=30, kept_value=300, save_rate=0.4)
    )
    policy, later = project.deployments.deploy(project.modeling.selected).body.policy, customers(3000, seed=2)
    offered = scores_of(project, later, tmp_path) >= policy.cutoff
    check(later, "Later")
    (untouched,) = load(later[["id", "bought"]])
    kept = offered & ((offered & (later.bought == "yes")).cumsum() % 5 < 2)
    (treated,) = load(later[["id"]].assign(bought=later.bought.mask(kept, "no")))
    assert (
        not untouched.delivered.treatment and treated.delivered.treatment and treated.verdict.level == "fine"
    )
    assert treated.delivered.profit == pytest.approx(untouched.delivered.profit, rel=0.01)


def test_for_credit_risk_it_is_the_approved_whose_silence_means_good(project, check, load, tmp_path):
    project.business.update(economics=Economics(kind="credit risk", margin=10, loss=30))
    approved = (
        scores_of(project, NEW, tmp_path)
        < project.deployments.deploy(project.modeling.selected).body.policy.cutoff
    )
    check(NEW)
    bad = approved & (NEW.bought == "yes")
    (batch,) = load(NEW[bad][["id"]], "no if contacted")
    assert batch.verdict.level == "fine" and "bottom" in batch.delivered.scope
    assert batch.delivered.profit == pytest.approx(10 * (approved & ~bad).sum() - 30 * bad.sum())


def test_what_would_spoil_the_figures_is_named(check, load):
    renamed = check(NEW.replace({"bought": {"yes": "bought"}}), "renamed", outcomes=True)
    assert renamed.delivered is None and "has “bought” in" in renamed.remarks[0]
    assert "“id” repeats in 300 rows" in check(pd.concat([customers(300, seed=2)] * 2), "twice").remarks[0]
    assert "There is no “id”" in check(customers(500, seed=3).drop(columns="id"), "keyless").remarks[0]
    trained_on = check(customers(4000), "training", outcomes=True)
    assert 700 < trained_on.delivered.rows < 900 and "The model trained on" in trained_on.remarks[0]
    anew = check(
        customers(4000).assign(bought=customers(4000, seed=9).bought), "anew", outcomes=True, day=APRIL
    )
    assert (anew.delivered.rows, anew.verdict.level) == (4000, "retrain")
    check(pd.concat([NEW[:100], customers(900, seed=4)]), "next")
    with pytest.raises(UserError, match="in “renamed”"):
        load(NEW[NEW.bought == "yes"][["id"]], "no", Timing("next"))


def test_outcomes_of_one_target_never_pass_for_those_of_another(project, check):
    check(NEW, outcomes=True)
    project.data.choose_target(Choice("people", "age", key="id"))
    project.preparation.adopt()
    project.deployments.deploy(project.modeling.train(learners("linear")))
    got = check(NEW, outcomes=True).delivered
    assert (got.rows, got.amounts.mean) == (NEW.age.count(), pytest.approx(NEW.age.mean()))
    assert len(project.monitoring.batches) == 2
