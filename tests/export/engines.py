"""The real engines. Each takes an Arrow table as `name`, and then runs queries on it."""

import sqlite3
from datetime import date

from dm_lib.export.sql import dialects
from tests.support import TYPES

POSTGRES_TYPES = {"integer": "bigint", "number": "float8"}


class Duck:
    dialect = dialects.DUCKDB

    def __init__(self, db):
        self.db = db

    def load(self, name, rows):
        self.db.register("loaded", rows)
        self.db.run(f"CREATE OR REPLACE TABLE {self.dialect.name(name)} AS FROM loaded")

    def run(self, query):
        return self.db.arrow(query).to_pydict()


class Cursor:
    """An engine behind Python's usual database interface."""

    def __init__(self, connection):
        self.connection = connection

    def create(self, name, columns):
        self.connection.execute(f"DROP TABLE IF EXISTS {name}")
        cells = ", ".join(f"{self.dialect.name(column)} {type}" for column, type in columns)
        self.connection.execute(f"CREATE TABLE {name} ({cells})")

    def run(self, query):
        cursor = self.connection.execute(query)
        columns = zip(*cursor.fetchall(), strict=True)
        return {each[0]: list(cells) for each, cells in zip(cursor.description, columns, strict=True)}


class Lite(Cursor):
    dialect = dialects.SQLITE

    def __init__(self):
        super().__init__(sqlite3.connect(":memory:"))

    def load(self, name, rows):
        name = self.dialect.name(name)
        self.create(name, [(column, "COLLATE NOCASE") for column in rows.column_names])
        cells = ([str(v) if isinstance(v, date) else v for v in row.values()] for row in rows.to_pylist())
        self.connection.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * rows.num_columns)})", cells)


class Postgres(Cursor):
    dialect = dialects.POSTGRES

    def __init__(self, address, **options):
        import psycopg

        super().__init__(psycopg.connect(address, autocommit=True, **options))
        self.connection.execute("SET jit = off")

    def load(self, name, rows):
        name, kinds = self.dialect.name(name), [TYPES[type] for type in rows.schema.types]
        self.create(name, zip(rows.column_names, map(POSTGRES_TYPES.get, kinds, kinds), strict=True))
        with self.connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
            for row in rows.to_pylist():
                copy.write_row(list(row.values()))


class Spark:
    dialect = dialects.SPARK

    def __init__(self, session):
        self.session = session
        session.conf.set("spark.sql.codegen.wholeStage", "false")
        session.conf.set("spark.sql.codegen.factoryMode", "NO_CODEGEN")

    def load(self, name, rows):
        """Handed to the executors, since Spark would work a query on local rows out in its planner."""
        cells = self.session.createDataFrame(rows).coalesce(1).localCheckpoint()
        cells.createOrReplaceTempView(self.dialect.name(name))

    def run(self, query):
        found = self.session.sql(query)
        return dict(zip(found.columns, map(list, zip(*found.collect(), strict=True)), strict=True))
