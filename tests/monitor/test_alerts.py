import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from dm_lib.access.actor import Actor, Reach
from dm_lib.cli.alerts import alerts as command
from dm_lib.core.errors import UserError
from dm_lib.monitor import sending
from dm_lib.monitor.destinations import Webhook
from dm_lib.project.history import events
from dm_lib.project.project import Project
from dm_lib.project.sections.alerts import log, standings
from dm_lib.project.watch import channels
from dm_lib.project.watch.alerts import notify, send_test
from dm_lib.report.text import as_text
from dm_lib.store.catalog import Catalog
from dm_lib.store.reviews import MonitoringPlan
from tests.goals.generated import people, pursued
from tests.monitor.receivers import TOKEN, mail_server, webhook
from tests.support import customers, delivered, trained


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    project = trained(tmp_path_factory.mktemp("alerts") / "p", customers(), "logistic tree")
    project.deployments.deploy(project.modeling.candidate("logistic"))
    project.review.save(MonitoringPlan(days=7))
    return project.folder


@pytest.fixture
def project(deployed, home, monkeypatch):
    monkeypatch.setattr(sending, "PAUSES", (0, 0))
    return Project(shutil.copytree(deployed, home / "p"))


@pytest.fixture
def hook(project):
    with webhook() as hook:
        channels.add(project, "Chat", Webhook(hook.address))
        yield hook


def late():
    return datetime.now(UTC) + timedelta(days=10, hours=1)


def heard(hook):
    """Since it was last asked."""
    news = [(each["event"], each["trouble"]) for each in hook.got]
    hook.got.clear()
    return news


def check(project, seed, rows=400, **changes):
    batch = customers(rows, seed).drop(columns="bought").assign(**changes)
    entry = project.monitoring.check(delivered(batch, project.folder.parent / "batch.csv"))
    notify(project)
    return entry.body.verdict


def richer(frame):
    return frame.spend * 2.5


def test_each_trouble_is_told_once_and_so_is_its_end(project, hook):
    assert check(project, 1).level == "fine" and heard(hook) == []

    verdict = check(project, 2, region="atlantis")
    (alert,) = hook.got
    assert "atlantis" in verdict.sentence and "atlantis" not in json.dumps(alert)
    assert (alert["columns"], alert["rows"], alert["model"]) == (["region"], 400, "logistic-1")
    assert heard(hook) == [("alert", "fix the feed")]
    check(project, 3, region="atlantis")
    check(project, 4, rows=10)
    assert heard(hook) == []

    check(project, 5, spend=None)
    assert hook.got[0]["columns"] == ["spend"] and heard(hook) == [("alert", "fix the feed")]
    check(project, 6, spend=richer)
    check(project, 7, spend=richer, age=lambda frame: frame.age + 20)
    incident = hook.got[0]["incident"]
    assert heard(hook) == [("alert", "retrain")]
    check(project, 8)
    assert hook.got[0]["incident"] == incident and heard(hook) == [("all-clear", "retrain")]

    check(project, 9, spend=richer)
    project.deployments.deploy(project.modeling.candidate("tree"))
    notify(project)
    assert "no longer live" in hook.got[1]["text"]
    assert heard(hook) == [("alert", "retrain"), ("all-clear", "retrain")]


def test_each_deployment_is_overdue_once_and_a_new_channel_hears_of_what_is_open(project, hook):
    project.on("other").deployments.deploy(project.modeling.candidate("tree"))
    assert notify(project) == []
    assert len(notify(project, late())) == 2 and notify(project, late()) == []
    assert [(each["deployment"], each["days_overdue"]) for each in hook.got] == [("main", 3), ("other", 3)]
    with webhook() as second, webhook() as third:
        channels.add(project, "Second", Webhook(second.address))
        notify(project, late())
        notify(project)
        assert heard(second) == heard(hook) == [("alert", "overdue")] * 2 + [("all-clear", "overdue")] * 2
        channels.add(project, "Third", Webhook(third.address))
        assert notify(project) == []


def test_another_goal_has_incidents_too(tmp_path):
    project = pursued(tmp_path / "p", "segments")
    pursuit = project.goals.current
    pursuit.release.deploy(pursuit.models.selected)
    with webhook() as hook:
        channels.add(project, "Chat", Webhook(hook.address))
        for frame in (people(1).assign(Spend=lambda f: f.Spend * 100), people(2, rows=5), people(3)):
            pursuit.batches.check(delivered(frame, tmp_path / "batch.csv"))
            assert len(notify(project)) == (len(frame) > 5)
    assert (hook.got[0]["goal"], hook.got[0]["columns"]) == ("segments", ["Spend"])
    assert heard(hook) == [("alert", "fix the feed"), ("all-clear", "fix the feed")]


def test_a_failure_is_shown_and_retried_in_order_and_holds_up_no_other_channel(project, hook):
    hook.status = 500
    with webhook() as second:
        second.statuses = [503, 503]
        channels.add(project, "Second", Webhook(second.address))
        failed, sent = notify(project, late())
        assert "status 500" in failed and sent.startswith("Sent the alert") and len(second.got) == 1
        recorded = Project(project.folder).catalog.outline()
        assert notify(project, late()) == [failed] and hook.tries == 6
        assert Project(project.folder).catalog.outline() == recorded
        notify(project)
    chat, _ = standings(Project(project.folder))
    assert chat.waiting == 2 and "status 500" in chat.sentence
    hook.status = 200
    notify(project)
    assert heard(hook) == [("alert", "overdue"), ("all-clear", "overdue")]
    assert [(each.waiting, each.failure) for each in standings(Project(project.folder))] == [(0, "")] * 2


def test_runs_at_the_same_moment_send_once(project, hook):
    hook.before_answer = lambda: time.sleep(0.2)
    with ThreadPoolExecutor() as pool:
        said = list(pool.map(lambda _: notify(Project(project.folder), late()), range(3)))
    assert sorted(map(len, said)) == [0, 0, 1] and hook.tries == 1


def test_a_kill_before_the_record_repeats_the_message_under_its_id(project, hook, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Catalog, "add", killed)
        notify(project, late())
    notify(project, late())
    first, second = hook.got
    assert first == second


def test_the_address_is_nowhere_in_the_project(project, hook, home, tmp_path, monkeypatch):
    hook.status = 404
    said = notify(project, late())
    with pytest.raises(UserError, match="not by its address"):
        channels.add(project, hook.address, Webhook(hook.address))
    project = Project(project.folder)
    history = [event.text for event in events(project)]
    assert history[-3:] == [
        "added the alert channel “Chat”.",
        "opened an incident on the overdue batch for “main”.",
        "could not send the alert on the overdue batch for “main” to “Chat”.",
    ]
    assert TOKEN not in " ".join([*said, *history, as_text(log(project))])
    (holder,) = [path for path in home.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()]
    assert not holder.is_relative_to(project.folder) and holder.stat().st_mode & 0o077 == 0

    with monkeypatch.context() as patch:
        patch.setenv("DM_HOME", str(tmp_path / "somebody else’s"))
        assert "not under this DM_HOME" in notify(project, late())[0] and hook.tries == 1
    channels.remove(project, "chat")
    assert not holder.exists() and notify(project, late()) == []


def test_a_shared_server_sends_only_where_its_settings_say(project, home):
    analyst = Project(project.folder, Actor("Analyst", reach=Reach(None, {})))
    (home / "server.toml").write_text('sign_in = "keys"\nurl = "https://dm.example.com"')
    with webhook() as hook:
        (home / "alerts.toml").write_text(f'[Ops]\nkind = "webhook"\naddress = "{hook.address}"')
        with pytest.raises(UserError, match="only to the destinations"):
            channels.add(analyst, "Mine", Webhook(hook.address))
        with pytest.raises(UserError, match="Choose from “Ops”"):
            channels.add(analyst, "Mine")
        channels.add(analyst, "Ops")

        reviewer = Project(project.folder, Actor("Reviewer", "reviewer"))
        for act in (send_test, channels.add, channels.remove):
            with pytest.raises(UserError, match="A reviewer can"):
                act(reviewer, "Ops")
        assert notify(reviewer, late()) == [] and not hook.tries

        assert send_test(analyst, "Ops").sent
        assert hook.got[0]["link"] == "https://dm.example.com/deployment?project=p"
        (home / "alerts.toml").write_text("")
        assert "alerts.toml" in notify(analyst, late())[0] and hook.tries == 1


def test_the_commands(project):
    def dm(line, status=0, **options):
        result = CliRunner().invoke(command, [*line.split(), "--project", "p"], **options)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in line else result.output

    check(project, 1, spend=None)
    with webhook() as hook, mail_server() as box:
        hook.status = 410
        assert "status 410" in dm("add Chat --webhook -", input=f"{hook.address}\n")
        assert "--host" in dm("add Mail --to a@example.com", status=2)
        dm(
            f"add Mail --to a@example.com --from dm@example.com --host 127.0.0.1 --port {box.port} --security none"
        )
        assert box.got[0][1]["Subject"] == "[p] The feed looks broken for “main”"
        assert [each["waiting"] for each in dm("retry --json", status=1)["channels"]] == [1, 0]
        assert "not reaching “Chat”" in dm("list")
        dm("test Chat", status=1)
        hook.status = 200
        assert "Sent the alert" in dm("retry") and "Sent a test" in dm("test Mail")
    dm("remove Chat")
    state = dm("list --json")
    assert state["channels"] == [{"name": "Mail", "kind": "email", "waiting": 0, "failure": None}]
    assert [each["columns"] for each in state["incidents"]] == [["spend"]]
