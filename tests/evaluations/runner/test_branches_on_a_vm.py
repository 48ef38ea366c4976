import os

import pytest

from tests.support.installation import Installation
from tests.support.sessions.rewinding import mend_in_a_branch
from tests.support.vms import IMAGES, vm_environment


@pytest.mark.slow
@pytest.mark.timeout(2400)
def test_a_branch_of_a_virtual_machine_starts_from_the_nearest_checkpoint(start, branch, settings):
    settings.DESKCRAFT_VM_IMAGES = IMAGES.root
    env = vm_environment(DESKCRAFT_DATABASE_URL=os.environ["DESKCRAFT_DATABASE_URL"])
    with Installation(settings.DESKCRAFT_HOME, env):
        _, rewound = mend_in_a_branch(start, branch, list("abcdefghijkl"), on="libvirt")
    assert (rewound.method, rewound.reapplied, rewound.differs) == ("checkpoint", 2, None)
