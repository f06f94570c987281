import os
from unittest.mock import patch

import pytest

from tasks.base.network import prepare_network
from tests.operation.conftest import s3  # noqa: F401
from tests.providers.conftest import time  # noqa: F401
from tests.standins.office import office_network


@pytest.fixture(autouse=True)
def environment():
    """No certificate variable of this machine's, and none left behind by `prepare_network`."""
    with patch.dict(os.environ):
        for name in list(os.environ):
            if name.startswith("SSL_CERT_") or name.endswith("_CA_BUNDLE"):
                del os.environ[name]
        yield


@pytest.fixture
def office(tmp_path):
    with office_network(tmp_path) as office:
        yield office


def start_with(**variables):
    """What happens as a command starts with these variables set."""
    os.environ.update(variables)
    prepare_network()


@pytest.fixture
def inside(office):
    """The office, with its proxy and its authority in use."""
    start_with(HTTPS_PROXY=f"http://{office.http}", SSL_CERT_FILE=office.authority_file)
    return office
