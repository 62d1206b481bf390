import pytest

from tests.browser.driver import Server, User


@pytest.fixture(scope="session")
def lasting_server(tmp_path_factory):
    """A start takes seconds, so tests share one app, whose DM_HOME is a link that each turns to its own."""
    link = tmp_path_factory.mktemp("app") / "home"
    with Server(link) as running:
        yield running, link


@pytest.fixture
def server(lasting_server, home):
    running, link = lasting_server
    link.unlink(missing_ok=True)
    link.symlink_to(home, target_is_directory=True)
    running.home = home
    yield running
    running.check_log()


@pytest.fixture
def user(chromium, server):
    user = User(chromium, server)
    yield user
    user.page.context.close()
    assert user.outside == []
