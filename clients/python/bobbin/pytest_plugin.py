"""pytest loads this by itself wherever the package is installed."""

from collections.abc import Iterator

import pytest

from .testing import Cluster


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "bobbin_config(yaml): the configuration of the test's bobbin_cluster")


@pytest.fixture
def bobbin_cluster(request: pytest.FixtureRequest) -> Iterator[Cluster]:
    """A throw-away Bobbin cluster with no nodes yet."""
    marker = request.node.get_closest_marker("bobbin_config")
    with Cluster(marker.args[0] if marker else "") as cluster:
        yield cluster
