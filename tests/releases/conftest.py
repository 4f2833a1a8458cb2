import pytest

from benchmarks.releases import RELEASES, installed, is_in_history
from tests.support.processes import require


@pytest.fixture(scope="session", params=RELEASES)
def release(request):
    require("git")
    if not is_in_history(request.param):
        pytest.skip(f"needs the commit {request.param} in the git history")
    return installed(request.param)
