import pytest

from tests.browser.driver import Server, User


@pytest.fixture
def server(home):
    with Server(home) as running:
        yield running


@pytest.fixture
def user(chromium, server):
    user = User(chromium, server)
    yield user
    user.page.context.close()
    assert user.outside == []
