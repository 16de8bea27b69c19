import pytest

from tests.report.browsers import chromium
from tests.web.serving import User, started


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with started(tmp_path_factory.mktemp("server"), "--no-browser") as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def user(browser, server):
    with browser.new_context() as context:
        yield User(context.new_page(), server)
