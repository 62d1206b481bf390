"""The finished demo project, made through the same calls as a user's own."""

from datetime import date
from functools import reduce
from pathlib import Path
from typing import cast

from msgspec.structs import replace

from dm_lib.campaign.outcomes import Reading
from dm_lib.campaign.plan import Plan
from dm_lib.core import sql
from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import parquet
from dm_lib.demo.generate import REGIONS, DemoSettings, generate
from dm_lib.learn.learners.boosting import Boosting
from dm_lib.learn.learners.regression import Logistic
from dm_lib.learn.learners.scorecard import Scorecard
from dm_lib.learn.learners.splines import Splines
from dm_lib.learn.learners.tree import DecisionTree
from dm_lib.plan.brief import Objectives
from dm_lib.prepare.dataset import Dataset
from dm_lib.prepare.editing import inserted
from dm_lib.prepare.registry import AnyStep
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.prepare.steps.formula import Formula
from dm_lib.prepare.tables.history import History
from dm_lib.prepare.tables.join import Join
from dm_lib.profile.notes import ColumnNote
from dm_lib.profile.pins import Pin, TargetRate
from dm_lib.profile.rules import Allowed, Range, Unique
from dm_lib.profile.views import Bar
from dm_lib.project.campaigns import Campaigns
from dm_lib.project.data import Choice
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.store.records import Demo
from dm_lib.store.reviews import DeploymentPlan, MonitoringPlan

_OBJECTIVES = Objectives(
    objective="Make the monthly catalogue pay, by mailing only the customers who are likely to order from it.",
    background=(
        "A made-up mail-order business, with generated data. Its last catalogue went to everyone on the "
        "list, and barely covered its printing and postage."
    ),
)
_TABLE = "model_input"
_ORDERS = History("orders", "customer_id", "ordered_on", "mailed_on", amount="amount", windows=(90, 365))
_DATASET = Dataset(
    "campaign",
    (
        Join("customers", on="customer_id"),
        replace(_ORDERS, reason="What somebody has bought says most about what they will buy."),
        replace(_ORDERS, amount="", condition="channel = 'web'", windows=(365,), prefix="web"),
    ),
)
_OWN_STEPS: tuple[AnyStep, ...] = (
    Formula("web_share", "web_orders_365d / orders_365d", reason="Online shoppers ignore catalogues."),
    Exclude(
        (
            "tenure_days",
            "orders_total",
            "amount_total",
            "web_recency_days",
            "web_tenure_days",
            "web_orders_total",
        ),
        reason="These grow as the records get longer, whatever the customers do.",
    ),
)
_NOTES = (
    ColumnNote("recency_days", description="Blank for customers with no order on record."),
    ColumnNote("order_value", description="What a responder spent. Known only after the campaign."),
)
_PINS = (
    Pin(TargetRate("orders_365d"), "Frequent buyers respond many times as often as lapsed ones."),
    Pin(Bar("acquired_by", "responded", level="yes"), "Customers from rented lists respond least."),
)
_LEARNERS = (DecisionTree(depth=4), Scorecard(), Logistic(), Splines(), Boosting(leaves=6))
_PLANS = (
    DeploymentPlan(
        use="The mailing house gets the contact list a week before each catalogue is printed.",
        steps="Score the customer file on the first of the month, and send the list.",
        fallback="Mail those with two or more orders in the last year.",
        owner="The campaign manager",
    ),
    MonitoringPlan(
        "The analyst", response="Mend a broken feed before mailing. Retrain after two bad months."
    ),
)


def build_demo(project: Project, progress: Progress = silent, settings: DemoSettings | None = None) -> None:
    """Take an empty project through all six phases."""
    settings = settings or DemoSettings.load()
    if not project.catalog.empty:
        raise UserError(f"The project “{project.name}” is already in use. Give the demo a new name.")
    project.catalog.add(Demo())
    project.business.use_template("Response")
    project.business.update(
        objectives=_OBJECTIVES,
        economics=settings.economics,
        start=settings.campaign_date,
        current_rule="orders_365d >= 2",
        checked=("decision", "unit", "outcome", "timing", "history", "baseline"),
    )
    with project.files.scratch() as folder:
        progress(0, "Generating customers and orders")
        files = generate(settings, folder)
        for n, (name, path) in enumerate(files.tables.items()):
            progress(0.06 + 0.05 * n, f"Importing and profiling {name}")
            project.tables.import_file(path, name)
            project.tables.describe(name)
        project.tables.annotate("campaign", rules=(Unique("customer_id"),))
        project.tables.annotate("customers", rules=(Range("age", 18, 110), Allowed("region", REGIONS)))

        progress(0.2, "Building the customer table")
        project.building.build(_TABLE, _DATASET)
        project.tables.describe(_TABLE)
        project.tables.annotate(_TABLE, notes=_NOTES, pins=_PINS)
        choice = Choice(_TABLE, "responded", key="customer_id", population="market = 'home'")
        project.data.choose_target(choice, part(progress, 0.24, 0.28))
        project.preparation.save(project.preparation.suggestion(), edited=False)
        project.preparation.save(reduce(inserted, _OWN_STEPS, project.preparation.steps))
        best = project.modeling.train(_LEARNERS, part(progress, 0.28, 0.72))
        project.evaluation.open_holdout(best)
        project.review.decide(best, "deploy", "It earns more than today’s rule on the holdout.")
        for plan in _PLANS:
            project.review.save(plan)
        project.deployments.deploy(best, part(progress, 0.72, 0.76))
        for n, (name, path) in enumerate(files.batches.items()):
            progress(0.76 + 0.24 * n / len(files.batches), f"Scoring the mailing of {name}")
            fresh = {"orders": str(files.broken_orders)} if n + 1 == settings.broken_batch else {}
            project.monitoring.check(Delivery(str(path), fresh=fresh), name)
        _first_campaign(
            project, next(iter(files.batches.values())), cast("date", settings.mailing_day(1).item()), folder
        )


def _first_campaign(project: Project, mailing: Path, day: date, folder: Path) -> None:
    """Of those who would have answered the catalogue, about a tenth order without it."""
    campaigns, listed, orders = Campaigns(project), folder / "list.parquet", folder / "responders.csv"
    campaign = campaigns.create(
        f"{day:%B} catalogue", Delivery(str(mailing)), Plan(control=0.2, start=day), []
    )
    campaigns.export(campaign, listed)
    with connect() as db:
        db.run(f"""COPY (
            SELECT customer_id FROM read_csv({sql.source_path(mailing)}, all_varchar = true)
            WHERE responded = 'yes'
              AND (customer_id LIKE '%0' OR customer_id IN (SELECT customer_id::VARCHAR FROM {parquet(listed)}))
        ) TO {sql.literal(str(orders))}""")
    campaigns.load_outcomes(campaign, Delivery(str(orders)), Reading("no", only_hits=True))
