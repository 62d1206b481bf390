"""The goal of mapping which columns depend on which."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.params import Param, Settings
from dm_lib.core.progress import Progress
from dm_lib.core.table import Table
from dm_lib.core.words import count, listing
from dm_lib.discover.dependencies.checking import NetworkCheck, check_network, judge_network
from dm_lib.discover.dependencies.network import (
    Columns,
    Network,
    NetworkAssessment,
    describe_columns,
    fit_network,
)
from dm_lib.discover.dependencies.scoring import scored_rows
from dm_lib.discover.dependencies.settings import MOST_COLUMNS, NetworkSearch, NetworkSetup
from dm_lib.discover.states import encode
from dm_lib.project.goals.goal import Checked, Described, Fit, Goal, Measure, Mined, Output, View
from dm_lib.report.section import Answer, Block, Section

Learned = Mined[NetworkSetup, NetworkSearch, Network, NetworkAssessment]


class Child(Settings, frozen=True):
    column: Annotated[str, Param("Column", pick="option")]


class Question(Settings, frozen=True):
    asked: Annotated[str, Param("Column to ask about", pick="option")]
    known: Annotated[tuple[str, ...], Param("Values that are known", pick="option")] = ()


class MapDependencies(Goal[NetworkSetup, Columns, NetworkSearch, Network, NetworkAssessment, NetworkCheck]):
    key, title = "dependencies", "Map dependencies"
    question = "Which columns depend on which, and how strongly?"
    scoring = (
        "Give rows with some or all of the network’s columns, and get each row’s likelihood and the likeliest "
        "value of whatever it lacks."
    )
    measures = (
        Measure(
            "Gain in bits", "Held-out log-likelihood a row, above that of independent columns.", True, 0.5
        ),
        Measure(
            "Guessed right",
            "How often the column to predict, or else any column, is guessed from the others on held-out rows.",
            True,
            0.7,
            share=True,
        ),
    )
    setup, method, prepared = NetworkSetup, NetworkSearch, Columns
    model, assessment, figures = Network, NetworkAssessment, NetworkCheck

    def suggest(self, table: Described, given: Mapping[str, Any]) -> NetworkSetup:
        if len(table.usable) < 2 and not given.get("columns"):
            raise UserError(
                "A network needs two columns of numbers or categories that vary. Choose another table."
            )
        return NetworkSetup(tuple(column.name for column in table.usable[:MOST_COLUMNS]))

    def prepare(self, db: Db, rows: Table, setup: NetworkSetup, progress: Progress) -> Columns:
        progress(0, "Cutting columns into states")
        return describe_columns(db, rows, setup)

    def preparation(self, setup: NetworkSetup, prepared: Columns) -> Section:
        from dm_lib.report.goals.dependencies import columns_section

        return columns_section(prepared, setup.columns)

    def fit(
        self,
        db: Db,
        rows: Table,
        setup: NetworkSetup,
        method: NetworkSearch,
        folder: Path,
        progress: Progress,
    ) -> Fit[Network, NetworkAssessment]:
        network, found = fit_network(db, rows, setup, method, progress)
        guessed = [
            g for name, g in zip(network.names, found.guessed, strict=True) if setup.predict in (None, name)
        ]
        tries = sum(each.rows for each in guessed)
        values = found.held.gain, sum(each.right for each in guessed) / tries if tries else None
        title = f"{'Chow-Liu tree' if method.parents == 1 else 'Bayesian network'}, {count(len(found.links), 'link')}"
        return Fit(
            title, network, found, {m.name: value for m, value in zip(self.measures, values, strict=True)}
        )

    def inputs(self, mined: Learned) -> Sequence[str]:
        """None is essential: the network infers whichever columns are absent."""
        return ()

    def watched(self, mined: Learned) -> Mapping[str, float]:
        names = [name for name in mined.model.names if name != mined.setup.predict]
        return dict.fromkeys(names, 1 / len(names))

    def modeling(self, mined: Learned) -> Sequence[Section]:
        from dm_lib.report.goals.dependencies import network_section, tables_section

        builders = (network_section, tables_section) if mined.assessment.links else (network_section,)
        return [build(mined.model, mined.assessment, mined.setup.predict) for build in builders]

    def evaluation(self, mined: Learned) -> Sequence[Section]:
        from dm_lib.report.goals.dependencies import fit_section

        return [fit_section(mined.model, mined.assessment, mined.setup.predict)]

    def views(self, mined: Learned) -> Sequence[View[Any]]:
        network, names = mined.model, mined.model.names
        first = mined.setup.predict or names[next((link.child for link in mined.assessment.links), 0)]
        return [
            View("Look up a table", Child(first), partial(_table, network), {"column": names}),
            View(
                "What if",
                Question(first),
                partial(_what_if, network),
                {"asked": names, "known": list(_values(network))},
            ),
        ]

    def score(self, db: Db, mined: Learned, rows: Table, folder: Path, progress: Progress) -> Output:
        network, predict = mined.model, mined.setup.predict
        codes = encode(db, rows, network.variables)
        progress(0.2, "Working out each row’s chances")
        remarks = []
        if absent := [name for name in network.names if not rows.find(name) and name != predict]:
            remarks.append(f"The rows lack {listing(absent)}, so the network inferred their values.")
        present = {place: column for place, name in enumerate(network.names) if (column := rows.find(name))}
        filled = db.row(f"SELECT {', '.join(f'count({c.sql})' for c in present.values())} FROM {rows.sql}")
        if new := [
            c.name
            for (place, c), n in zip(present.items(), filled, strict=True)
            if n > (codes[place] >= 0).sum()
        ]:
            remarks.append(
                f"Some values of {listing(new)} were never seen in training, and count as missing."
            )
        return Output(scored_rows(db, network, codes, predict), True, tuple(remarks))

    def check(
        self, db: Db, mined: Learned, rows: Table, folder: Path, progress: Progress
    ) -> Checked[NetworkCheck]:
        network, found, predict = mined.model, mined.assessment, mined.setup.predict
        check = check_network(network, found, encode(db, rows, network.variables), predict)
        return Checked(judge_network(network, found, check, predict), check)

    def batch(self, mined: Learned, figures: NetworkCheck) -> Sequence[Block]:
        from dm_lib.report.goals.dependencies import batch_blocks

        return batch_blocks(mined.model, mined.assessment, figures)

    def trend(self, mined: Learned, batches: Sequence[tuple[str, NetworkCheck]]) -> Sequence[Block]:
        from dm_lib.report.goals.dependencies import trend_blocks

        return trend_blocks(mined.assessment, batches)


def _values(network: Network) -> dict[str, tuple[int, int]]:
    """Each value that can be known, with the places of its variable and its state."""
    return {
        f"{variable.name}: {state}": (place, code)
        for place, variable in enumerate(network.variables)
        for code, state in enumerate(variable.states)
    }


def _table(network: Network, child: Child) -> Sequence[Block]:
    from dm_lib.report.goals.dependencies import conditional_table

    return [conditional_table(network, network.names.index(child.column))]


def _what_if(network: Network, question: Question) -> Sequence[Block]:
    from dm_lib.report.goals.dependencies import what_if

    known = dict(map(_values(network).__getitem__, question.known))
    if len(known) < len(question.known):
        return [Answer("Two of the known values belong to one column. Remove one of them.", "warning")]
    return what_if(network, known, network.names.index(question.asked))


GOAL = MapDependencies()
