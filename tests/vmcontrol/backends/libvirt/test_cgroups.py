"""A sandbox's cgroup, tried on a guest's kernel, where a test may arrange cgroups as it likes."""

from pathlib import Path

from tests.support.desktops.probing import SMALL
from tests.support.desktops.vm_checks import ON_REAL_GUESTS
from vmcontrol.backends.sandbox import cgroup, watcher

pytestmark = ON_REAL_GUESTS

# What systemd does for a service with Delegate=yes and DelegateSubgroup=worker.
DELEGATE = """
mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
cd /sys/fs/cgroup
echo +memory +pids > cgroup.subtree_control
mkdir -p service/worker
chown -R user service
cd /tmp
as_user="setpriv --reuid user --regid user --clear-groups python3"
$as_user -c 'import cgroup; print(cgroup.parent())'
echo $$ > /sys/fs/cgroup/service/worker/cgroup.procs
exec $as_user trial.py
"""
TRIAL = """
import subprocess, cgroup

for load in "head -c 40M /dev/zero >/dev/shm/fill", "for i in $(seq 30); do sleep 99 & done", "":
    script = f"read go; {load}" + "\\nsleep 99" * bool(load)
    init = subprocess.Popen(["bash", "-c", script], stdin=subprocess.PIPE, start_new_session=True)
    group = cgroup.parent() / "one"
    cgroup.confine(group, init.pid, 20, 10)
    arguments = ["python3", "watcher.py", str(init.pid), "20", "10", str(group)]
    watcher = subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True)
    init.stdin.close()
    print(repr(watcher.communicate()[0].strip()), init.wait())
    # In a sandbox, the rest end with process 1.
    (group / "cgroup.kill").write_text("1")
    while "populated 1" in (group / "cgroup.events").read_text():
        pass
    cgroup.remove(group)
    print(group.exists())
"""


def test_the_kernel_holds_a_cgroup_to_its_cap_and_the_watcher_names_it(backend):
    guest = backend.start("host", SMALL).guest
    for module in (cgroup, watcher):
        guest.put_file(f"/tmp/{Path(module.__file__).name}", Path(module.__file__).read_bytes())
    guest.put_file("/tmp/trial.py", TRIAL.encode())
    done = guest.run(["sudo", "sh", "-ec", DELEGATE], timeout=600)
    assert done.stdout.splitlines() == [
        "None",
        "'it passed its cap of 20 MiB of memory' -9",
        "False",
        "'it passed its cap of 10 processes and threads' -9",
        "False",
        "'' 1",
        "False",
    ], done.stderr
