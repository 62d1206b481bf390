"""Ways to look at a table. A view is stored settings; `run` computes its result over any relation."""

from typing import Annotated, ClassVar, Literal, get_args

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.params import Param, Settings
from dm_lib.core.table import Column, Relation
from dm_lib.profile import association, columns, counts, results, sample
from dm_lib.profile.groups import Aggregate, Filter, Period, filtered, fitting_period, groups, measure

MOST_POINTS = 2_000
GRID = 50
MOST_PERIODS = 2_000
PATTERN_COLUMNS = 20
PATTERNS = 15
MATRIX_COLUMNS = 40
MATRIX_ROWS = 30_000

Measured = Annotated[str | None, Param("Measure", "Leave it empty to count rows.", pick="column")]
Summary = Annotated[Aggregate, Param("Aggregate", "How the measure is summed up.")]
Level = Annotated[str | None, Param("Share of value", "Measure how often it has this value, such as “yes”.")]


class Histogram(Settings, frozen=True, tag="histogram"):
    title: ClassVar[str] = "Histogram"

    column: Annotated[str, Param("Column", pick="numeric column")]
    bins: Annotated[int, Param("Most bins", "Edges fall on round numbers.", low=2, high=200)] = 40
    extremes: Annotated[bool, Param("Include placeholders and outliers")] = False

    def run(self, db: Db, relation: Relation) -> results.Distribution:
        column = _ordered(relation, self.column, dates=True)
        [fetched] = counts.fetch_numbers(db, relation, [column])
        numbers = counts.Numbers.of(fetched)
        if not len(numbers):
            raise UserError(f"“{column.name}” has no values. Choose another column.")
        kept = numbers if self.extremes else columns.sift(column, numbers)[1]
        histogram = columns.histogram(column, kept, self.bins)
        missing = len(fetched) - numbers.rows
        return results.Distribution(
            column.name, histogram, column.temporal, numbers.rows - kept.rows, missing
        )


class Bar(Settings, frozen=True, tag="bar"):
    title: ClassVar[str] = "Bar chart"

    column: Annotated[str, Param("Column", pick="column")]
    measure: Measured = None
    aggregate: Summary = "mean"
    level: Level = None
    most: Annotated[int, Param("Most bars", low=2, high=100, advanced=True)] = 20

    def run(self, db: Db, relation: Relation) -> results.Breakdown:
        by = groups(db, relation, self.column, self.most)
        what = measure(db, relation, self.measure, self.aggregate, self.level)
        found = db.rows(f"SELECT {by.sql}, count(*), {what.sql} FROM {relation.sql} GROUP BY 1 ORDER BY 1")
        return results.Breakdown(self.column, what, [results.Part(by.labels[i], *rest) for i, *rest in found])


class Pie(Settings, frozen=True, tag="pie"):
    title: ClassVar[str] = "Pie chart"

    column: Annotated[str, Param("Column", pick="category column")]
    most: Annotated[int, Param("Most slices", "The rest share one more.", low=2, high=6, advanced=True)] = 6

    def run(self, db: Db, relation: Relation) -> results.Breakdown:
        bars = Bar(self.column, most=self.most).run(db, relation)
        return results.Breakdown(bars.column, bars.measure, bars.parts, pie=True)


class BoxPlot(Settings, frozen=True, tag="box"):
    title: ClassVar[str] = "Box plot"

    column: Annotated[str, Param("Column", pick="numeric column")]
    group: Annotated[str | None, Param("Group by", pick="column")] = None
    most: Annotated[int, Param("Most groups", low=2, high=50, advanced=True)] = 15

    def run(self, db: Db, relation: Relation) -> results.Boxes:
        column, by = _ordered(relation, self.column), groups(db, relation, self.group, self.most)
        inside = "x BETWEEN q[1] - 1.5 * (q[3] - q[1]) AND q[3] + 1.5 * (q[3] - q[1])"
        found = db.rows(f"""
            WITH cells AS (SELECT {by.sql} AS g, {column.sql}::DOUBLE AS x FROM {relation.sql}),
            quartiles AS (SELECT g, quantile_cont(x, [0.25, 0.5, 0.75]) AS q FROM cells GROUP BY g)
            SELECT g, count(*), min(x) FILTER ({inside}), min(q[1]), min(q[2]), min(q[3]),
                max(x) FILTER ({inside}), count(*) FILTER (NOT {inside})
            FROM cells JOIN quartiles USING (g) WHERE x IS NOT NULL GROUP BY g ORDER BY g""")
        boxes = [results.Box(by.labels[i], *rest) for i, *rest in found]
        return results.Boxes(column.name, self.group or "", boxes)


class Scatter(Settings, frozen=True, tag="scatter"):
    title: ClassVar[str] = "Scatter plot"

    x: Annotated[str, Param("Across", pick="numeric column")]
    y: Annotated[str, Param("Up", pick="numeric column")]

    def run(self, db: Db, relation: Relation) -> results.Cloud:
        x, y = _ordered(relation, self.x), _ordered(relation, self.y)
        both = relation.where(f"{x.sql} IS NOT NULL AND {y.sql} IS NOT NULL")
        pairs = f"(SELECT {x.sql}::DOUBLE AS x, {y.sql}::DOUBLE AS y FROM {both.sql})"
        rows, correlation = db.row(f"""
            SELECT count(*), {sql.finite("corr(x, y) FILTER (greatest(abs(x), abs(y)) < 1e100)")} FROM {pairs}""")
        if rows <= MOST_POINTS:
            return results.Cloud(x.name, y.name, rows, correlation, points=db.rows(f"FROM {pairs}"))
        xs, ys = (Histogram(column.name, GRID).run(db, both).histogram.edges for column in (x, y))
        found = db.rows(f"""
            SELECT {_bin("x", xs)} AS i, {_bin("y", ys)} AS j, count(*) FROM {pairs}
            WHERE i BETWEEN 0 AND {len(xs) - 2} AND j BETWEEN 0 AND {len(ys) - 2} GROUP BY i, j ORDER BY i, j""")
        cells = [(xs[i], xs[i + 1], ys[j], ys[j + 1], n) for i, j, n in found]
        return results.Cloud(x.name, y.name, rows, correlation, cells=cells)


class TimeTrend(Settings, frozen=True, tag="trend"):
    title: ClassVar[str] = "Time trend"

    column: Annotated[str, Param("Date", pick="date column")]
    measure: Measured = None
    aggregate: Summary = "mean"
    level: Level = None
    period: Annotated[Literal["automatic", Period], Param("Period")] = "automatic"

    def run(self, db: Db, relation: Relation) -> results.Series:
        column = relation.column(self.column)
        if not column.temporal:
            raise UserError(f"“{column.name}” does not hold dates. Choose a date column.")
        period = fitting_period(db, relation, column, 120) if self.period == "automatic" else self.period
        what = measure(db, relation, self.measure, self.aggregate, self.level)
        # A period without rows counts zero, which a line drawn across it would hide.
        points = db.rows(f"""
            WITH found AS (
                SELECT date_trunc('{period}', {column.sql})::TIMESTAMP AS start, count(*) AS n, {what.sql} AS v
                FROM {relation.sql} WHERE isfinite({column.sql}) GROUP BY 1
            ), span AS (SELECT min(start) AS a, max(start) AS b FROM found),
            periods AS (
                SELECT unnest(generate_series(a, b, INTERVAL 1 {period})) AS start FROM span
                WHERE date_diff('{period}', a, b) < {MOST_PERIODS}
            )
            SELECT start, coalesce(n, 0), {"coalesce(v, 0)" if what.style == "integer" else "v"}
            FROM found FULL JOIN periods USING (start) ORDER BY start LIMIT {MOST_PERIODS + 1}""")
        if len(points) > MOST_PERIODS:
            raise UserError(f"“{column.name}” spans over {MOST_PERIODS:,} {period}s. Choose a longer period.")
        return results.Series(column.name, what, period, points)


class MissingPattern(Settings, frozen=True, tag="missing"):
    title: ClassVar[str] = "Missing values"

    columns: Annotated[tuple[str, ...], Param("Columns", "Leave it empty for all.", pick="column")] = ()

    def run(self, db: Db, relation: Relation) -> results.Patterns:
        chosen = _chosen(relation, self.columns)
        rows, *present = db.row(
            f"SELECT count(*), {', '.join(f'count({c.sql})' for c in chosen)} FROM {relation.sql}"
        )
        gappy = [
            c for n, c in sorted(zip(present, chosen, strict=True), key=lambda pair: pair[0]) if n < rows
        ]
        if not gappy:
            return results.Patterns(rows, rows, 0, (), ())
        blanks = [f"{column.sql} IS NULL" for column in gappy]
        complete = db.value(
            f"SELECT count(*) FROM {relation.sql} WHERE NOT list_bool_or([{', '.join(blanks)}])"
        )
        found = db.rows(f"""
            SELECT {", ".join(blanks[:PATTERN_COLUMNS])}, count(*) FROM {relation.sql}
            GROUP BY ALL ORDER BY count(*) DESC, {", ".join(blanks[:PATTERN_COLUMNS])} LIMIT {PATTERNS}""")
        names = [column.name for column in gappy[:PATTERN_COLUMNS]]
        return results.Patterns(rows, complete, len(gappy), names, [(flags, n) for *flags, n in found])


class Associations(Settings, frozen=True, tag="associations"):
    title: ClassVar[str] = "Associations"

    columns: Annotated[
        tuple[str, ...], Param("Columns", f"Leave it empty for the first {MATRIX_COLUMNS}.", pick="column")
    ] = ()

    def run(self, db: Db, relation: Relation) -> results.Matrix:
        chosen = _chosen(relation, self.columns)
        rows = db.value(f"SELECT count(*) FROM {relation.sql}")
        drawn = f"(FROM {relation.sql} QUALIFY hash(row_number() OVER ()) % {max(rows, 1)} < {MATRIX_ROWS})"
        variables, _ = sample.fetch(db, Relation(drawn, chosen[:MATRIX_COLUMNS]))
        links = association.links(variables) if rows else []
        linked = {name for link in links for name in (link.first, link.second)}
        names = [variable.name for variable in variables if variable.name in linked]
        return results.Matrix(names, links, rows, len(variables[0].values), len(chosen) - len(names))


class Pivot(Settings, frozen=True, tag="pivot"):
    title: ClassVar[str] = "Pivot table"

    rows: Annotated[str, Param("Rows", pick="column")]
    columns: Annotated[str | None, Param("Columns", pick="column")] = None
    measure: Measured = None
    aggregate: Summary = "mean"
    level: Level = None
    most: Annotated[int, Param("Most groups", "On each side.", low=2, high=100, advanced=True)] = 25
    filters: tuple[Filter, ...] = ()  # each is a form of its own

    def run(self, db: Db, relation: Relation) -> results.PivotTable:
        relation = filtered(db, relation, self.filters)
        down, across = (groups(db, relation, name, self.most) for name in (self.rows, self.columns))
        what = measure(db, relation, self.measure, self.aggregate, self.level)
        keys = f"{down.sql}, {across.sql if self.columns else 'NULL'}"
        used = f"{sql.name(relation.column(self.measure).name)}, " if self.measure else ""
        found = db.rows(f"""
            SELECT __i, __j, {what.sql} FROM (SELECT {keys}, {used} FROM {relation.sql}) AS cells(__i, __j)
            GROUP BY CUBE (__i, __j)""")
        return results.PivotTable(what, relation, down, across, {(i, j): value for i, j, value in found})


View = Histogram | Bar | Pie | BoxPlot | Scatter | TimeTrend | MissingPattern | Associations | Pivot

VIEWS: tuple[type[View], ...] = get_args(View)


def _chosen(relation: Relation, names: tuple[str, ...]) -> tuple[Column, ...]:
    return tuple(dict.fromkeys(map(relation.column, names))) or relation.columns


def _ordered(relation: Relation, name: str, *, dates: bool = False) -> Column:
    column = relation.column(name)
    if not (column.numeric or (dates and column.temporal)):
        raise UserError(f"“{column.name}” does not hold numbers. Choose a numeric column, or a bar chart.")
    return column


def _bin(cell: str, edges: tuple[float, ...]) -> str:
    """The position among equal bins. The nudge keeps a value such as 0.3 in the bin that it starts."""
    return f"TRY_CAST(floor(({cell} - {sql.literal(edges[0])}) / {sql.literal(edges[1] - edges[0])} + 1e-9) AS INT)"
