"""The `dm` command. Each subcommand imports what it needs when it runs, so that the others start quickly."""

import io
import sys

import click

from dm_lib import __version__
from dm_lib.cli import (
    access,
    alerts,
    app,
    campaigns,
    data,
    deployment,
    drift,
    economics,
    evidently,
    export,
    goals,
    lift,
    modeling,
    monitor,
    outcomes,
    preparation,
    registry,
    renewal,
    report,
    review,
    rules,
    serve,
    spark,
)
from dm_lib.cli.terminal import say
from dm_lib.core.errors import explain


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="DM Workbench")
def dm() -> None:
    """Whom to contact, what it will earn, and whether that is still true.

    Exit status: 0 done, 1 refused with a reason, 2 wrong usage, 3 drift that needs action.
    """


for command in (
    *(app.app, app.demo, access.access),
    *(data.import_, data.query, data.profile),
    *(preparation.recipe, preparation.prepare),
    *(modeling.train, economics.economics, lift.lift, lift.evaluate),
    report.report,
    *(review.review, review.history),
    *(registry.deploy, registry.registry, deployment.score),
    *(monitor.monitor, monitor.list_batches, outcomes.outcomes, drift.drift, alerts.alerts),
    *(evidently.evidently, evidently.drift_test, renewal.retrain, renewal.recalibrate, renewal.reference),
    *(goals.mine, goals.rename, rules.rules),
    *(campaigns.campaign, campaigns.write, export.export, serve.serve, spark.spark),
):
    dm.add_command(command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")  # a pipe on Windows would get the local code page
    try:
        dm(prog_name="dm")
    except Exception as error:
        if not (message := explain(error)):
            raise
        say(f"Error: {message}")
        sys.exit(1)


if __name__ == "__main__":
    main()
