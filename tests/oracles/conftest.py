import pytest


@pytest.fixture(params=[0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 12))])
def seed(request):
    """Different for every test, and for each of its cases."""
    return request.node.name
