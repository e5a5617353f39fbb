import shutil

import pytest

from tests.crawl.bookshop import ONE_AT_A_TIME, Bookshop
from tests.harness import Site


@pytest.fixture(scope="session")
def shop_site():
    with Site() as site:
        yield site


@pytest.fixture(scope="session")
def first_crawl_folder(shop_site, tmp_path_factory):
    bookshop = Bookshop(shop_site, tmp_path_factory.mktemp("learned"))
    assert len(bookshop.crawl(settings=ONE_AT_A_TIME).items) == len(bookshop.books)
    return bookshop.folder


@pytest.fixture
def fresh(shop_site, tmp_path):
    """The shop in its first design, and an empty store."""
    return Bookshop(shop_site, tmp_path)


@pytest.fixture
def learned(shop_site, first_crawl_folder, tmp_path):
    """The shop in its first design, and the store that one crawl of it has left."""
    shutil.copytree(first_crawl_folder, tmp_path, dirs_exist_ok=True)
    return Bookshop(shop_site, tmp_path)


@pytest.fixture(params=[True, False], ids=["reactor", "no reactor"])
def loop_mode(request):
    return {"TWISTED_REACTOR_ENABLED": request.param}
