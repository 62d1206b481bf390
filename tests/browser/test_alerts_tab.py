from tests.monitor.receivers import TOKEN, webhook
from tests.support import customers, delivered, usual_project


def test_a_channel_is_added_retried_tested_and_removed(user, home, tmp_path):
    home.mkdir(exist_ok=True)
    project = usual_project(home / "p")
    project.deployments.deploy(project.modeling.selected)
    project.monitoring.check(delivered(customers(400, 1).assign(spend=None), tmp_path / "batch.csv"))
    with webhook() as hook:
        hook.status = 403
        user.visit("deployment?project=p&tab=Alerts")
        user.fill("Name", "*Chat*")
        user.fill("Address", hook.address)
        user.click("Add the channel")
        user.sees("Alerts are not reaching “*Chat*”", "status 403", "1 message is waiting")
        assert TOKEN not in user.page.content()
        hook.status = 200
        user.click("Retry")
        user.click("Send a test")
        assert [each["event"] for each in hook.got] == ["alert", "test"]
        user.click("Remove")
        user.click("Remove the channel")
        user.sees("Nobody is told")
