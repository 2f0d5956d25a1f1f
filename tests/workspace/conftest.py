import pytest

import needs

# A limit of none, in a user namespace of the test's own, forbids them as a container does.
_FORBID = "unshare", "-Ur", "sh", "-c", 'echo 0 > /proc/sys/user/max_mnt_namespaces && exec "$@"', "sh"


@pytest.fixture(params=[pytest.param(True, marks=pytest.mark.needs("mounts")), False], ids=["mounted", "not"])
def is_mounted(request, repository):
    """Whether the commands in `repository` may make mount namespaces."""
    if not request.param and needs.has("mounts"):
        repository.wrapper = _FORBID
    return request.param
