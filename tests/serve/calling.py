import json
import time

from starlette.testclient import TestClient

from dm_lib.project.project import Project
from dm_lib.serve.app import Endpoint
from dm_lib.serve.guard import Guard
from dm_lib.serve.live import Follower
from dm_lib.serve.logbook import Logbook
from tests.support import customers

ROW = {"spend": 80.5, "age": 40, "region": "North", "shop": "shop 3"}


def caller(project, guard=None, batching=None):
    """A client of the endpoint, with no socket. Its background work runs only inside `with`."""
    follower = Follower(project)
    endpoint = Endpoint(follower, guard or Guard(), Logbook(follower, batching) if batching else None)
    return TestClient(endpoint.app, "http://localhost:8000")


def as_rows(frame):
    return json.loads(frame.to_json(orient="records", date_format="iso"))


def new_rows(rows, seed=1):
    return as_rows(customers(rows, seed).drop(columns="bought"))


def batches(project):
    return [entry.body for entry in Project(project.folder).monitoring.batches]


def eventually(check):
    end = time.monotonic() + 90
    while not (found := check()):
        assert time.monotonic() < end
        time.sleep(0.05)
    return found
