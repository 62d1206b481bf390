"""`dm rules`."""

from pathlib import Path
from typing import Any

import click

from dm_lib.cli.terminal import emit, file_argument, json_option, reading_options, say, show_progress

_SHARE = click.FloatRange(0, 1)


@click.command()
@file_argument
@click.option(
    "--support", type=_SHARE, metavar="S", help="The least share of baskets with all of a rule’s items."
)
@click.option(
    "--confidence", type=_SHARE, metavar="C", help="The least share of them in which a rule is right."
)
@click.option("--basket", metavar="C", help="For order lines: the column that names the basket.")
@click.option("--item", metavar="C", help="For order lines: the column that names the item.")
@click.option("--quantity", metavar="C", help="Leave out lines where this is zero or less; '' for none.")
@click.option(
    "--columns", multiple=True, metavar="C", help="Take each row’s values in these columns as a basket."
)
@click.option("--ranges", type=int, help="How many to cut a numeric column into. Default: 4.")
@click.option("--longest", type=int, help="The most items in a rule. Default: 4, or no limit with --support.")
@click.option(
    "--keep",
    type=click.Choice(["all", "not redundant", "significant"]),
    help="Which rules to keep. Default: significant, or all with --support.",
)
@click.option("--having", multiple=True, metavar="ITEM", help="Keep rules with one of these on either side.")
@click.option("--then", multiple=True, metavar="ITEM", help="Keep rules that lead to one of these.")
@click.option("--without", multiple=True, metavar="ITEM", help="Leave these out of every basket.")
@click.option("--lift", type=float, help="The least lift.")
@click.option("--largest", type=int, help="Leave out baskets with more items than this.")
@click.option(
    "--top", default=20, type=click.IntRange(0), help="How many rules to print as text. Default: 20."
)
@click.option("--out", type=click.Path(path_type=Path), help="Write every rule, in the suffix’s format.")
@reading_options
@json_option
def rules(file: Path, top: int, out: Path | None, as_json: bool, **options: Any) -> None:
    """Find association rules in FILE. It needs no project.

    FILE holds one basket a line (with --baskets), order lines, or an ordinary table. Thresholds run from 0
    to 1 and are inclusive; one that is left out is chosen to suit the data.
    """
    import msgspec

    from dm_lib.discover.rules.settings import BasketSetup, RuleSearch
    from dm_lib.ingest.options import ReadOptions
    from dm_lib.project.rules_file import mine_file
    from dm_lib.report.goals.rule_table import listed_section
    from dm_lib.report.text import as_text

    def given(kind: type[msgspec.Struct]) -> dict[str, Any]:
        return {name: options[name] for name in kind.__struct_fields__ if options.get(name) not in (None, ())}

    exact: dict[str, Any] = {} if options["support"] is None else {"longest": None, "keep": "all"}
    search, reading = RuleSearch(**exact | given(RuleSearch)), ReadOptions(**given(ReadOptions))
    found, remarks = mine_file(file, reading, given(BasketSetup), search, out, show_progress)
    for remark in remarks:
        say(remark)
    if as_json:
        # The standard encoder takes many seconds over a million rules.
        show_progress(1, "")
        click.echo(msgspec.json.format(msgspec.json.encode(found)))
    else:
        emit(False, {}, as_text(listed_section(found, top, out)))
