import pytest

from tests.crawl.bookshop import Bookshop
from tests.harness import Site

pytest.register_assert_rewrite("tests.guard.spiders")


@pytest.fixture
def shop(tmp_path):
    """The example shop in its first design, and an empty store."""
    with Site() as site:
        yield Bookshop(site, tmp_path)
