"""A Bayesian network: its links, its conditional tables, and how well it describes other rows."""

from collections.abc import Mapping, Sequence

import numpy as np

from dm_lib.core.words import count, listing, percent
from dm_lib.discover.dependencies.checking import NetworkCheck
from dm_lib.discover.dependencies.inference import distributions
from dm_lib.discover.dependencies.network import Columns, Network, NetworkAssessment
from dm_lib.report.goals.network import Arrow, fitting, network_chart
from dm_lib.report.goals.plots import by_batch, paired_bars
from dm_lib.report.goals.states import states_grid
from dm_lib.report.section import Answer, Block, Chart, Figure, Figures, Grid, Heading, Section, Text

_TABLES_REPORTED = 3
_BARS = 25
_COMBINATIONS = 200
_GAIN = (
    "How much likelier a row is under the network than if no column depended on another. Each bit doubles it."
)


def columns_section(found: Columns, chosen: Sequence[str]) -> Section:
    ranges = sum(bool(variable.cuts) for variable in found.variables)
    answer = f"The network will link {count(len(found.variables), 'column')} of {count(found.rows, 'row')}."
    answer += (
        f" {count(ranges, 'numeric column is', 'numeric columns are')} cut into ranges of about equal size."
        * bool(ranges)
    )
    notes = ["A row with a missing value is kept, and counts wherever its other values are enough."]
    if fixed := [name for name in chosen if name not in [variable.name for variable in found.variables]]:
        notes.append(f"Left out for not varying: {listing(fixed)}.")
    grid = states_grid(found.variables, [missing / found.rows for missing in found.missing])
    return Section("States", [Answer(answer), Text(" ".join(notes)), grid])


def network_section(network: Network, found: NetworkAssessment, predict: str | None) -> Section:
    names, links, title = network.names, found.links, "Dependencies"
    if not links:
        return Section(
            title,
            [Answer(f"None of the {len(names)} columns depends on another by more than chance explains.")],
        )
    linked = {place for link in links for place in (link.parent, link.child)}
    first = links[0]
    answer = (
        f"{count(len(links), 'link joins', 'links join')} {len(linked)} of the {len(names)} columns. The strongest: "
        f"knowing “{names[first.parent]}” removes {percent(first.strength, 0)} "
        f"of the uncertainty about “{names[first.child]}”."
    )
    if predict and (
        near := [
            names[a]
            for k in links
            for a, b in ((k.parent, k.child), (k.child, k.parent))
            if names[b] == predict
        ]
    ):
        answer += f" “{predict}” is linked directly to {listing(near)}."
    alone = [name for place, name in enumerate(names) if place not in linked]
    notes = (
        [Text(f"Linked to nothing by more than chance explains: {listing(alone, most=12)}.")] if alone else []
    )
    headings = [Heading("From"), Heading("To")]
    headings += [
        Heading(
            "Strength", "bar", "The share of the second column’s uncertainty that this link alone removes."
        )
    ]
    headings += [
        Heading("Bits added", "decimal", "What the first says about the second, beyond its other parents.")
    ]
    headings += [Heading("Mutual information", "decimal", "What the two say about each other, in bits.")]
    rows = [(names[link.parent], names[link.child], link.strength, link.bits, link.mutual) for link in links]
    return Section(
        title, [Answer(answer), _drawing(network, found, predict), *notes, Grid(headings, rows, "Every link")]
    )


def _drawing(network: Network, found: NetworkAssessment, predict: str | None) -> Chart:
    arrows = []
    for link in found.links:
        start, end = network.names[link.parent], network.names[link.child]
        figure = f"{link.strength:.0%}" if link.strength >= 0.005 else "<1%"
        arrows.append(Arrow(start, end, link.strength, figure, f"{start} → {end}"))
    drawn = fitting(sorted(arrows, key=lambda arrow: predict not in (arrow.start, arrow.end)))
    caption = (
        "Each arrow shows the share of the uncertainty about its end that its start removes, once the other "
        "arrows to that end are allowed for. An arrow shows dependence and not cause: many could be turned round."
    )
    caption += f" The strongest {len(drawn)} of {len(arrows)} are drawn." * (len(drawn) < len(arrows))
    return Chart("The network", network_chart(drawn, [predict] if predict else []), caption)


def tables_section(network: Network, found: NetworkAssessment, predict: str | None) -> Section:
    """The tables of the column to predict, and of the most strongly linked ones."""
    children = [place for place, name in enumerate(network.names) if name == predict]
    children = list(dict.fromkeys([*children, *(link.child for link in found.links)]))[:_TABLES_REPORTED]
    answer = Answer(
        "A column’s table gives the chance of each of its states, for each combination of the columns that "
        f"point to it. Here are those of {listing(network.names[child] for child in children)}."
    )
    return Section("Conditional tables", [answer, *(conditional_table(network, child) for child in children)])


def conditional_table(network: Network, child: int) -> Grid:
    """Combinations that no training row has are left out."""
    node = network.nodes[child]
    parents = [network.nodes[parent].variable for parent in node.parents]
    states, rows, table = [parent.states for parent in parents], node.counts.values.sum(axis=-1), node.table
    seen = [cell for cell in np.ndindex(rows.shape) if rows[cell]]
    shown = sorted(sorted(seen, key=lambda cell: -int(rows[cell]))[:_COMBINATIONS])
    headings = [*(Heading(parent.name) for parent in parents), Heading("Rows", "integer")]
    headings += [Heading(state, "percent") for state in node.variable.states]
    cells = [
        (*(own[n] for own, n in zip(states, cell, strict=True)), int(rows[cell]), *table[cell].tolist())
        for cell in shown
    ]
    title = f"The chances of “{node.variable.name}”"
    title += f", given {listing(parent.name for parent in parents)}" if parents else ", which has no parent"
    return Grid(
        headings, cells, title + f" (the commonest {len(shown)} combinations)" * (len(shown) < len(seen))
    )


def what_if(network: Network, known: Mapping[int, int], asked: int) -> list[Block]:
    variable = network.variables[asked]
    before, after = (distributions(network.parents, network.tables, given)[asked] for given in ({}, known))
    best = int(after.argmax())
    text = f"“{variable.name}” is most likely “{variable.states[best]}”: {percent(after[best])}"
    text += (
        f", against {percent(before[best])} in general."
        if known
        else ". Choose some values to see how that changes."
    )
    items = list(zip(variable.states, before.tolist(), after.tolist(), strict=True))
    chart = paired_bars(items, "In general", "With these values", "Chance")
    return [Answer(text), Chart(f"The chances of “{variable.name}”", chart)]


def fit_section(network: Network, found: NetworkAssessment, predict: str | None) -> Section:
    held = found.held
    margin, rows = 1.96 * held.error, count(held.rows, "held-out row")
    if held.gain > margin and found.links:
        answer = Answer(
            f"The dependencies hold on {rows}: the network gains {held.gain:.2f} bits a row over independent "
            f"columns (95% interval {held.gain - margin:.2f} to {held.gain + margin:.2f}). "
            "Each bit makes a row twice as likely.",
            "good",
        )
    else:
        answer = Answer(f"On {rows}, the network does no clearly better than independent columns.", "warning")
    figures = [
        Figure("Gain, held out", f"{held.gain:z.2f} bits", _GAIN),
        Figure(
            "Gain, in training",
            f"{found.training.gain:z.2f} bits",
            "Far above the held-out gain means overfitting.",
        ),
        Figure(
            "Log-likelihood", f"{held.network:z.2f} bits", "The mean for a held-out row. Nearer 0 is better."
        ),
        Figure("If independent", f"{held.independent:z.2f} bits", "The same, with no links."),
    ]
    shares = [
        (name, g.commonest / g.rows, g.rate)
        for name, g in zip(network.names, found.guessed, strict=True)
        if g.rows
    ]
    own = [
        Text(
            f"“{name}” was guessed right in {percent(right)} of rows; its commonest state covers {percent(usual)}."
        )
        for name, usual, right in shares
        if name == predict
    ]
    shares = sorted(shares, key=lambda each: each[1] - each[2])[:_BARS]
    chart = Chart(
        "Guessing each column from the others",
        paired_bars(shares, "Its commonest state", "The network", "Share of held-out rows guessed right"),
        "Each column was hidden in turn. Those that gain most from the network come first.",
    )
    return Section("Held-out rows", [answer, Figures(figures), *own, chart])


def batch_blocks(network: Network, found: NetworkAssessment, check: NetworkCheck) -> list[Block]:
    figures = [
        Figure("Rows", f"{check.fitted.rows:,}"),
        Figure("Gain", f"{check.fitted.gain:z.2f} bits", _GAIN),
        Figure(
            "Promised",
            f"{found.promised.gain:z.2f} bits",
            "The gain on held-out rows. Any column to predict is left out of both.",
        ),
        Figure("Harder to guess", f"{len(check.weaker)} of {count(len(network.nodes), 'column')}"),
    ]
    pairs = zip(network.names, found.guessed, check.guessed, strict=True)
    shares = [(name, before.rate, after.rate) for name, before, after in pairs if before.rows and after.rows]
    shares = sorted(shares, key=lambda each: each[2] - each[1])[:_BARS]
    chart = paired_bars(shares, "When held out", "This batch", "Share of rows guessed right")
    return [
        Figures(figures),
        Chart("Guessing each column from the others", chart, "The largest falls come first."),
    ]


def trend_blocks(found: NetworkAssessment, batches: Sequence[tuple[str, NetworkCheck]]) -> list[Block]:
    points = [(name, check.fitted.gain) for name, check in batches]
    chart = by_batch(points, found.promised.gain, "Bits a row", share=False)
    return [Chart("Gain over independent columns", chart, "The dashed line is the gain on held-out rows.")]
