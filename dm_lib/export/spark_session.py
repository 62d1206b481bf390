"""Starting Spark, and telling its failures as refusals."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from dm_lib.core.errors import UserError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_LOOPBACK = "127.0.0.1"
_QUIET = {"spark.log.level": "ERROR", "spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
_ONE_MACHINE = {
    "spark.driver.host": _LOOPBACK,
    "spark.driver.bindAddress": _LOOPBACK,
    "spark.master.rest.enabled": "false",
}
_REMEDIES = {
    "JAVA_GATEWAY_EXITED": "Install Java 17 or later, and check the master and the settings.",
    "PATH_ALREADY_EXISTS": "Write to a new name.",
    "TABLE_OR_VIEW_ALREADY_EXISTS": "Write to a new name.",
    "UNABLE_TO_INFER_SCHEMA": "Give a folder that holds Parquet files.",
}


@contextmanager
def session(master: str, settings: Mapping[str, str]) -> Iterator[SparkSession]:
    """The running session, or else a new one that ends with the block. On one machine it keeps to loopback."""
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        raise UserError("Spark is not installed. Run “pip install 'dm-workbench[spark]'”.") from None

    with _refusing(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # rows go as Arrow
        if running := SparkSession.getActiveSession():
            yield running
            return
        if local := master.startswith("local"):
            os.environ.update(SPARK_LOCAL_IP=_LOOPBACK, SPARK_LOCAL_HOSTNAME=_LOOPBACK)
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        chosen = {**_QUIET, **(_ONE_MACHINE if local else {}), **settings}
        with (
            SparkSession.builder.appName("DM Workbench")
            .master(master)
            .config(map={**chosen})
            .getOrCreate() as spark
        ):
            yield spark


@contextmanager
def _refusing() -> Iterator[None]:
    from py4j.protocol import Py4JJavaError  # type: ignore[import-untyped]
    from pyspark.errors import PySparkException, PythonException

    try:
        yield
    except PythonException as error:
        last = str(error).strip().splitlines()[-1]
        raise UserError(
            f"An executor failed: {last}. Check that each has this release of DM Workbench."
        ) from error
    except PySparkException as error:
        remedy = _REMEDIES.get(error.getCondition() or "", "Check the names and the settings.")
        raise _stopped(str(error), remedy) from error
    except Py4JJavaError as error:
        raise _stopped(
            error.java_exception.toString(), "Check the data, the master and the settings."
        ) from error


def _stopped(cause: str, remedy: str) -> UserError:
    first = cause.strip().partition("\n")[0].partition(". ")[0].rstrip(".")
    return UserError(f"Spark stopped: {first}. {remedy}")
