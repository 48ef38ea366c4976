import time
from concurrent.futures import ThreadPoolExecutor

from tests.support.desktops.probing import SMALL, act, running, shell, step
from tests.support.desktops.vm_checks import ON_REAL_GUESTS, leftovers

pytestmark = ON_REAL_GUESTS

IDENTITY = (
    "head -c 16 /dev/urandom | od -An -tx1 | tr -d ' '; "
    "cat /proc/sys/kernel/random/uuid /proc/sys/kernel/random/boot_id /etc/machine-id"
)


def test_three_clones_at_once_are_independent_and_know_the_time(backend, tmp_path):
    with running(backend):
        pass
    names = ["one", "two", "three"]
    with ThreadPoolExecutor() as pool:
        clones = list(pool.map(lambda name: backend.start(name, SMALL), names))
    assert {backend.describe(name)["started_from"] for name in names} == {"saved memory"}
    identities = [value for clone in clones for value in shell(clone, IDENTITY).split()]
    assert len(set(identities)) == len(identities) == 12
    for name, clone in zip(names, clones, strict=True):
        before, guest_time, after = time.time(), float(shell(clone, "date +%s.%N")), time.time()
        assert before - 3 < guest_time < after + 3
        shell(clone, f"echo {name} | sudo tee -a /etc/owner")
        act(clone, "mouse_move", coordinate=[len(name), ord(name[1])])
    backend.destroy("two")
    assert [shell(clone, "cat /etc/owner") for clone in clones[::2]] == ["one\n", "three\n"]
    assert [act(c, "cursor_position").text for c in clones[::2]] == ["X=3, Y=110", "X=5, Y=104"]
    for name in names:
        backend.destroy(name)
    assert leftovers(tmp_path / "vms") == []


def test_the_guest_has_sudo_with_or_without_the_password_that_tasks_give(backend):
    with running(backend) as desktop:
        assert shell(desktop, "sudo id -u; echo password | sudo -S id -u") == "0\n0\n"
        shell(desktop, "sudo pkill -9 python")
        assert step(desktop, "left_click", coordinate=[600, 400]).settled
