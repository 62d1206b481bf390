import pytest

from tests.monitor.batches import compared


@pytest.fixture
def drift_of(db, tmp_path):
    return lambda *sides, **options: compared(db, tmp_path, *sides, **options)[1]
