import importlib.util
import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import pytest

from tests.support import need

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def java():
    need(shutil.which("java"), "Java is absent; install version 17 or later")


@pytest.fixture(scope="session")
def spark(java, tmp_path_factory):
    """The run's one Spark session, with two executor processes. Mark its tests `xdist_group("spark")`."""
    need(importlib.util.find_spec("pyspark"), "PySpark is absent; install the extra “spark”")
    import pyspark

    from dm_lib.export.spark_session import session

    folder = tmp_path_factory.mktemp("spark")
    quick = f"-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.io.tmpdir={folder}"
    settings = {
        "spark.driver.extraJavaOptions": quick,
        "spark.executor.extraJavaOptions": quick,
        "spark.executor.memory": "512m",
        "spark.executorEnv.PYTHONPATH": str(ROOT),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    # Workers write their logs under Spark's home, so they get one of their own.
    for name in ("bin", "jars", "python"):
        (folder / name).symlink_to(Path(pyspark.__file__).with_name(name))
    with ExitStack() as stack:
        with mock.patch.dict(os.environ, SPARK_HOME=str(folder), SPARK_SCALA_VERSION="2.13"):
            started = stack.enter_context(session("local-cluster[2,1,512]", settings))
        yield started
