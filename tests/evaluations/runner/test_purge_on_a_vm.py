import os

import pytest

from evaluations.fleet import backends
from evaluations.models import Session, Study
from evaluations.studies import purging
from tests.support.installation import Installation, wait_for
from tests.support.sessions.rewinding import note_is, typing
from tests.support.studies import enrol
from tests.support.vms import IMAGES, vm_environment


@pytest.mark.slow
@pytest.mark.timeout(2400)
def test_a_purge_discards_the_checkpoints_of_a_virtual_machine(start, settings):
    settings.DESKCRAFT_VM_IMAGES = IMAGES.root
    env = vm_environment(DESKCRAFT_DATABASE_URL=os.environ["DESKCRAFT_DATABASE_URL"])
    study = Study.objects.create(name="pilot")
    script = [*map(typing, "abcdefghijkl"), {"action": "ask", "text": "So?"}]
    backend = backends.backend("libvirt")
    # Earlier tests of this process share its home.
    others = {each.name for each in backend.checkpoints()}
    with Installation(settings.DESKCRAFT_HOME, env):
        live = start(script, note_is("never"), on="libvirt", study=study)
        place = enrol(study, live.session.rater).enrolments.get()
        wait_for(lambda: live.events("question"), "the question", 900)
        saved = {each.checkpoint for each in live.events("checkpointed")}
        assert saved == {each.name for each in backend.checkpoints()} - others != set()
        # The session still runs, so a worker has to finish the purge.
        assert not purging.purge(place)
        wait_for(lambda: not Session.objects.exists(), "the purge", 600)
        assert {each.name for each in backend.checkpoints()} == others
