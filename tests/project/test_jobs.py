import subprocess
import time

import pytest

from dm_lib.core.errors import UserError
from dm_lib.ingest.options import ReadOptions
from dm_lib.project.project import Project
from dm_lib.project.work import ImportFile, RunQuery, Train
from tests.support import customers, learners, saved, usual_project


def wait(job, until=lambda status: not status.active):
    for _ in range(2400):
        if until(status := job.status):
            return status
        time.sleep(0.05)
    raise TimeoutError(job.log.read_text())


@pytest.fixture
def project(tmp_path):
    return usual_project(tmp_path / "p")


def test_work_is_done_in_a_worker_and_only_an_upload_is_tidied_away(project, tmp_path):
    own, upload = (
        saved(customers(50), folder / "a.csv") for folder in (tmp_path, project.files.new_scratch())
    )
    for name, path in {"own": own, "upload": upload}.items():
        ImportFile(str(path), name, ReadOptions()).start(project)
        assert wait(ImportFile.job(project)).state == "done"
        assert Project(project.folder).tables.profile(name).rows == 50
    assert own.exists() and not upload.exists()


def test_a_refusal_becomes_the_jobs_message(project):
    ImportFile("absent.csv", "a", ReadOptions()).start(project)
    status = wait(ImportFile.job(project))
    assert status.state == "failed" and "absent.csv" in status.message


def test_a_job_runs_once_and_can_be_cancelled(project):
    Train(learners("logistic", "tree", "boosting")).start(project)
    with pytest.raises(UserError, match="already running"):
        Train(learners("logistic", "tree", "boosting")).start(project)
    Train.job(project).cancel()
    assert wait(Train.job(project)).state == "cancelled"
    assert len(Project(project.folder).modeling.candidates) == 1


def test_a_killed_worker_is_not_shown_as_running_and_loses_nothing(project, monkeypatch):
    workers, popen = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: workers.append(popen(*a, **k)) or workers[-1])
    Train(learners("logistic", "tree", "boosting")).start(project)
    wait(Train.job(project), until=lambda status: status.state == "running")
    workers[0].kill()
    assert "stopped before it finished" in wait(Train.job(project)).message
    assert Project(project.folder).modeling.selected.name == "logistic-1"


def test_one_endless_query_can_be_cancelled(project, tmp_path):
    RunQuery("SELECT sum(hash(range)) FROM range(1000000000000)", str(tmp_path / "out.parquet")).start(
        project
    )
    wait(RunQuery.job(project), until=lambda status: status.state == "running")
    RunQuery.job(project).cancel()
    assert wait(RunQuery.job(project)).state == "cancelled"
