import pytest

from asv_cuda.machine import driver


def pytest_collection_modifyitems(items):
    if not driver.is_expected():
        for item in items:
            if item.get_closest_marker("gpu"):
                item.add_marker(pytest.mark.skip(reason=driver.ABSENT))
