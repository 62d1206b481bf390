import importlib.util
import shutil
import sys
from pathlib import Path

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
    from pyspark.sql import SparkSession

    folder = tmp_path_factory.mktemp("spark")
    quick = f"-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.io.tmpdir={folder}"
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": quick,
        "spark.executor.extraJavaOptions": quick,
        "spark.executor.memory": "512m",
        "spark.executorEnv.PYTHONPATH": str(ROOT),
        "spark.log.level": "ERROR",
        "spark.master.rest.enabled": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    # Workers write their logs under Spark's home, so they get one of their own.
    for name in ("bin", "jars", "python"):
        (folder / name).symlink_to(Path(pyspark.__file__).with_name(name))
    environment = {
        "SPARK_HOME": str(folder),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "SPARK_SCALA_VERSION": "2.13",
        "PYSPARK_PYTHON": sys.executable,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        session = SparkSession.builder.master("local-cluster[2,1,512]").config(map=settings).getOrCreate()
    yield session
    session.stop()
