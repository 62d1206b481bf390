"""Writing the demo's files: customers, their orders, a past campaign and later monthly mailing lists.

Each customer has a hidden appetite, which drives both their orders and their response, so the order
history predicts without giving the answer away.
"""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import msgspec
import numpy as np

from dm_lib.core import sql
from dm_lib.core.db import Db, connect
from dm_lib.core.resources import APP_ROOT
from dm_lib.evaluate.economics import Economics

REGIONS = ("North", "South", "East", "West", "Central")
_SOURCES = ("catalogue request", "referral", "search", "rented list")
_CATEGORIES = ("garden", "kitchen", "clothing", "gifts", "tools")
_TOWNS = 60
_DAYS_OF_HISTORY = 730


class DemoSettings(msgspec.Struct, frozen=True):
    seed: int
    customers: int
    campaign_rows: int
    batch_rows: int
    campaign_date: date
    batches: int
    broken_batch: int
    first_drifted: int
    economics: Economics

    @classmethod
    def load(cls) -> "DemoSettings":
        return msgspec.toml.decode((APP_ROOT / "data" / "demo.toml").read_bytes(), type=cls)

    def mailing_day(self, month: int) -> np.datetime64:
        """The first of the month, where the campaign's month is 0."""
        return np.datetime64(f"{np.datetime64(self.campaign_date, 'M') + month}-01")


@dataclass(frozen=True)
class DemoFiles:
    tables: dict[str, Path]
    batches: dict[str, Path]
    broken_orders: Path
    """The orders as a faulty export gives them."""


@dataclass(frozen=True)
class _People:
    age: np.ndarray
    town: np.ndarray
    source: np.ndarray
    member: np.ndarray
    income: np.ndarray
    appetite: np.ndarray
    online: np.ndarray
    adopts_app: np.ndarray


def generate(settings: DemoSettings, folder: Path) -> DemoFiles:
    """The same settings always give the same files."""
    rng = np.random.default_rng(settings.seed)
    people = _people(rng, settings.customers)
    tables = {name: folder / f"{name}.csv" for name in ("customers", "orders", "campaign")}
    files = DemoFiles(tables, {}, folder / "orders-in-cents.csv")
    with connect() as db:
        _write_customers(db, rng, people, settings, files.tables["customers"])
        _write_orders(db, rng, people, settings, files.tables["orders"])
        _copy(db, files.broken_orders, "SELECT * REPLACE ((amount * 100)::BIGINT AS amount) FROM orders")
        _write_mailing(db, rng, people, settings, 0, files.tables["campaign"])
        for month in range(1, settings.batches + 1):
            day = settings.mailing_day(month).item()
            path = files.batches[f"{day:%B %Y}"] = folder / f"mailing-{day:%Y-%m}.csv"
            _write_mailing(db, rng, people, settings, month, path)
    return files


def _people(rng: np.random.Generator, n: int) -> _People:
    age = np.clip(rng.normal(53, 14, n), 18, 92).round()
    size = 1 / np.arange(3, _TOWNS + 3)
    appetite = rng.normal(size=n)
    return _People(
        age=age,
        town=rng.choice(_TOWNS, n, p=size / size.sum()),
        source=rng.choice(len(_SOURCES), n, p=[0.35, 0.15, 0.3, 0.2]),
        member=rng.random(n) < _logistic(appetite * 0.7 - 1.1),
        income=rng.lognormal(10.8, 0.45, n).round(-2),
        appetite=appetite,
        online=_logistic((50 - age) / 12 + rng.normal(size=n)),
        adopts_app=rng.random(n) < 0.6,
    )


def _write_customers(
    db: Db, rng: np.random.Generator, people: _People, settings: DemoSettings, path: Path
) -> None:
    n = settings.customers
    db.register("people", {
        "id": np.arange(n), "age": people.age, "town": people.town, "source": people.source,
        "member": people.member, "income": people.income, "days": rng.integers(400, 3000, n),
        "dirt": rng.random(n), "gap": rng.random(n),
    })  # fmt: skip
    region = f"{_list(REGIONS)}[town % {len(REGIONS)} + 1]"
    _copy(db, path, f"""
        SELECT {_CUSTOMER_ID}, CASE WHEN dirt > 0.96 THEN NULL ELSE age::INTEGER END AS age,
               CASE WHEN dirt < 0.02 THEN upper({region}) WHEN dirt < 0.035 THEN lower({region})
                    ELSE {region} END AS region,
               printf('Town %02d', town + 1) AS town,
               CASE WHEN gap < 0.09 THEN NULL WHEN gap < 0.11 THEN 'n/a' ELSE income::INTEGER::VARCHAR END AS income,
               CASE WHEN gap > 0.95 THEN 'unknown' ELSE {_list(_SOURCES)}[source + 1] END AS acquired_by,
               CASE WHEN member THEN 'yes' ELSE 'no' END AS club_member,
               {sql.literal(settings.campaign_date)} - days::INTEGER AS joined_on,
               CASE WHEN id % 25 = 0 THEN 'overseas' ELSE 'home' END AS market
        FROM people""")  # fmt: skip


def _write_orders(
    db: Db, rng: np.random.Generator, people: _People, settings: DemoSettings, path: Path
) -> None:
    """Orders arrive at a steady rate, until the app adds small, frequent ones. They stay in `db`."""
    first = settings.mailing_day(0) - _DAYS_OF_HISTORY
    end = int((settings.mailing_day(settings.batches) - first).astype(int))
    launch = int((settings.mailing_day(settings.first_drifted - 1) - first).astype(int))
    everyone = np.arange(settings.customers)
    usual = np.repeat(everyone, rng.poisson(np.exp(0.75 * people.appetite + 0.8) * end / 365))
    by_app = np.repeat(everyone, rng.poisson(people.adopts_app * 1.6 * (end - launch) / 30))
    buyer = np.concatenate([usual, by_app])
    app = np.arange(len(buyer)) >= len(usual)
    db.register("drawn", {
        "id": buyer, "day": rng.integers(np.where(app, launch, 0), end),
        "web": app | (rng.random(len(buyer)) < people.online[buyer]),
        "amount": (rng.lognormal(np.where(app, 3.2, 3.9), 0.6) * (people.income[buyer] / 5e4) ** 0.3).round(2),
        "category": rng.integers(0, len(_CATEGORIES), len(buyer)),
    })  # fmt: skip
    db.run(f"""
        CREATE TABLE orders AS
        SELECT row_number() OVER (ORDER BY day, id, amount, category, web) AS order_id, {_CUSTOMER_ID},
               {sql.literal(first.item())} + day::INTEGER AS ordered_on,
               CASE WHEN web THEN 'web' ELSE 'catalogue' END AS channel,
               {_list(_CATEGORIES)}[category + 1] AS category, amount::DECIMAL(9, 2) AS amount
        FROM drawn""")
    _copy(db, path, "FROM orders ORDER BY order_id")


def _write_mailing(
    db: Db, rng: np.random.Generator, people: _People, settings: DemoSettings, month: int, path: Path
) -> None:
    """The customers mailed in a month, and what they then did."""
    day = sql.literal(settings.mailing_day(month).item())
    rows = settings.batch_rows if month else settings.campaign_rows
    who = np.sort(rng.choice(settings.customers, rows, replace=False))
    town_effect = np.random.default_rng(settings.seed).normal(0, 0.3, _TOWNS)
    logit = (
        -3.05
        + 1.05 * people.appetite
        + 0.45 * people.member
        - 1.1 * (people.online - 0.4)
        + 0.9 * ((people.age > 58) & (people.source == 0))
        - 0.6 * (people.source == 3)
        + town_effect[people.town]
    )
    if month >= settings.first_drifted:
        logit = np.where(people.adopts_app, 0.25 * logit - 3.0, logit)
    db.register("mailed", {
        "id": who, "responded": rng.random(rows) < _logistic(logit[who]),
        "basket": rng.lognormal(4.3, 0.5, rows).round(2),
    })  # fmt: skip
    _copy(db, path, f"""
        SELECT {_CUSTOMER_ID}, {day} AS mailed_on, CASE WHEN responded THEN 'yes' ELSE 'no' END AS responded,
               CASE WHEN mailed.responded THEN basket ELSE 0 END AS order_value
        FROM mailed ORDER BY id""")  # fmt: skip


_CUSTOMER_ID = "printf('C%06d', id + 1) AS customer_id"


def _logistic(logit: np.ndarray) -> np.ndarray:
    return np.asarray(1 / (1 + np.exp(-logit)))


def _list(names: tuple[str, ...]) -> str:
    return f"[{', '.join(map(sql.literal, names))}]"


def _copy(db: Db, path: Path, query: str) -> None:
    db.run(f"COPY ({query}) TO {sql.literal(str(path))} (FORMAT csv)")
