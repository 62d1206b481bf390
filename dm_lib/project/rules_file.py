"""Finding the association rules of a file, with no project."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec.structs import replace

from dm_lib.core.db import Db, connect
from dm_lib.core.output import check_destination, write_rows
from dm_lib.core.progress import Progress, part
from dm_lib.core.words import listing
from dm_lib.discover.rules.reading import read_baskets
from dm_lib.discover.rules.rules import Listing, measured
from dm_lib.discover.rules.search import find_rules
from dm_lib.discover.rules.settings import BasketSetup, RuleSearch
from dm_lib.discover.rules.writing import rule_rows
from dm_lib.ingest.baskets import BASKET, ITEM
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.read import Imported, read_file
from dm_lib.project.goals.reading import options_for
from dm_lib.report.goals.rule_table import left_out


def mine_file(
    path: Path,
    options: ReadOptions,
    given: Mapping[str, Any],
    search: RuleSearch,
    out: Path | None,
    progress: Progress,
) -> tuple[Listing, list[str]]:
    """The rules of all the baskets, and remarks on the file. `given` overrides fields of the set-up."""
    if out:
        check_destination(out, path)
    with TemporaryDirectory() as scratch, connect() as db:
        imported = read_file(path, Path(scratch), options_for("rules", path, options), part(progress, 0, 0.4))
        setup = replace(_suggested(db, imported, given), **given)
        baskets, lines, _ = read_baskets(db, imported.table, setup, holdout=0)
        found = find_rules(baskets, search, part(progress, 0.5, 0.9))
        counts, total = found.baskets.counts.tolist(), len(found.baskets)
        rules = [measured(rule, baskets.items, counts, total) for rule in found.rules]
        if out:
            write_rows(rule_rows(rules, Path(scratch)), out, db)
    remarks = [
        f"{finding.message} {finding.remedy}" for finding in imported.report.findings if not finding.column
    ]
    if not options.baskets:
        remarks.append("Each line is a basket." if imported.report.options.baskets else _layout(setup))
    return Listing(total, found.support, found.wanted.confidence, found.itemsets, rules), [
        *remarks,
        *left_out(lines),
    ]


def _suggested(db: Db, imported: Imported, given: Mapping[str, Any]) -> BasketSetup:
    if imported.report.options.baskets:
        return BasketSetup(basket=BASKET, item=ITEM)
    from dm_lib.profile.describe import profile
    from dm_lib.project.goals.goal import Described
    from dm_lib.project.goals.rules import GOAL

    spelled = {role: imported.table.column(given[role]).name for role in ("basket", "item") if role in given}
    return GOAL.suggest(
        Described(imported.table.rows, profile(db, imported.table).columns), {**given, **spelled}
    )


def _layout(setup: BasketSetup) -> str:
    if setup.layout == "attributes":
        columns = listing(setup.columns)
        return f"Each row is a basket of its values in {columns}. For order lines, give --basket and --item."
    quantity = f", with the quantity in “{setup.quantity}”" if setup.quantity else ""
    return f"Each row puts the item “{setup.item}” in the basket “{setup.basket}”{quantity}."
