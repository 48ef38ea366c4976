"""The tests that every backend must pass, on attached machines."""

import pytest

from tests.support.desktops.foreign_machines import FreshMachines
from tests.vmcontrol.conformance.conftest import *  # noqa: F403
from tests.vmcontrol.conformance.test_guest import *  # noqa: F403
from tests.vmcontrol.conformance.test_keyboard import *  # noqa: F403
from tests.vmcontrol.conformance.test_life import *  # noqa: F403
from tests.vmcontrol.conformance.test_pointer import *  # noqa: F403
from tests.vmcontrol.conformance.test_screen import *  # noqa: F403

pytestmark = pytest.mark.slow

# The machine's own guest server is not shielded from a task that kills every Python.
del test_a_careless_task_does_not_end_the_desktop  # noqa: F821
# With no machine there is nothing to diagnose. test_attach.py covers the rest.
del test_this_machine_is_diagnosed_as_fit  # noqa: F821


@pytest.fixture(scope="module")
def make_backend():
    return FreshMachines
