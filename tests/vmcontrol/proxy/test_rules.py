"""What gets out of a desktop, on each backend that enforces rules."""

import pytest

from tests.support.desktops.network import LISTED, UNLISTED, ask, fetch, requests, spec
from tests.support.desktops.probing import eventually, running, shell
from vmcontrol.backends.sandbox import SandboxBackend
from vmcontrol.interfaces import Request

PRIVATE = "a loopback, private or link-local address"
INWARD = (
    UNLISTED, "127.0.0.1", "[::1]", f"[::ffff:{UNLISTED}]", "[::ffff:7f00:3]",
    "inner.shop.test", "six.shop.test", "mapped.shop.test",
)  # fmt: skip


@pytest.fixture(scope="module")
def desktop(backend):
    desktop = backend.start("listed", spec("allowlist"))
    yield desktop
    desktop.close()
    backend.destroy("listed")


def test_listed_destinations_pass_and_the_log_has_no_paths(backend, desktop, site):
    port, visits = site
    cursor = backend.requests("listed", 0)[1]
    hosts = ("shop.test", "www.shop.test", LISTED, "other.test", "notshop.test")
    answers = [fetch(desktop, f"http://{host}:{port}/page?key=1") for host in hosts]
    assert answers == ["welcome"] * 3 + ["403"] * 2
    assert len(visits) == 3
    found, cursor = requests(backend, "listed", 5, cursor)
    assert found == [
        *(Request(host, port, True) for host in hosts[:3]),
        *(Request(host, port, False, "not on the allowlist") for host in hosts[3:]),
    ]
    assert backend.requests("listed", cursor) == ([], cursor)


def test_tunnels_follow_the_same_rules(desktop, site):
    hosts = ("shop.test", "SHOP.test.", "other.test", "inner.shop.test")
    assert ask(desktop, *(f"CONNECT {host}:{site[0]}" for host in hosts)) == [200, 200, 403, 403]


def test_nothing_leads_to_an_unlisted_private_address(desktop, site):
    port, visits = site
    assert ask(desktop, *(f"GET http://{host}:{port}/" for host in INWARD)) == [403] * len(INWARD)
    assert fetch(desktop, f"http://shop.test:{port}/inward") == "403"
    assert visits == ["/inward"]


def test_the_proxy_serves_only_the_web(desktop, site):
    lines = (
        f"GET ftp://shop.test:{site[0]}/",
        f"GET http://shop.test:{site[0]}/squid-internal-mgr/",
    )
    assert ask(desktop, *lines) == [403, 403]


def test_a_program_that_ignores_the_proxy_gets_nowhere(desktop, site):
    assert fetch(desktop, f"http://{LISTED}:{site[0]}/", "env", "-i") == "unreachable"
    assert "\t00000000\t00000000\t0\t" not in shell(desktop, "cat /proc/net/route")
    assert site[1] == []


def test_many_large_downloads_at_once_arrive_whole(desktop, site):
    code = (
        "import concurrent.futures as f, urllib.request as web;"
        f"get = lambda _: len(web.urlopen('http://shop.test:{site[0]}/large').read());"
        "print(sum(f.ThreadPoolExecutor(8).map(get, range(8))))"
    )
    assert desktop.guest.run(["python3", "-c", code]).stdout == "24000000\n"


def test_an_open_network_still_refuses_private_addresses(backend, site):
    port, visits = site
    desktop = backend.start("open", spec("open", (LISTED,)))
    lines = [f"GET http://{host}:{port}/" for host in INWARD]
    lines += [f"CONNECT {host}:{port}" for host in INWARD]
    assert ask(desktop, *lines) == [403] * len(lines)
    assert {each.reason for each in requests(backend, "open", len(lines))[0]} == {PRIVATE}
    assert visits == []
    assert fetch(desktop, f"http://other.test:{port}/") == "welcome"
    desktop.close()
    backend.destroy("open")


def test_none_has_no_way_out(backend, site):
    with running(backend, spec("none")) as desktop:
        assert fetch(desktop, f"http://{LISTED}:{site[0]}/") == "unreachable"
        assert ask(desktop, f"GET http://{LISTED}:{site[0]}/") == []
    assert site[1] == []


@pytest.mark.slow
@pytest.mark.parametrize("program", ["curl", "google-chrome"])
def test_programs_find_the_proxy_by_themselves(tmp_path, hosts_file, site, program):
    port, visits = site
    with running(SandboxBackend(tmp_path, hosts_file=hosts_file), spec("allowlist")) as desktop:
        desktop.guest.launch([program, f"http://shop.test:{port}/found"])
        eventually(lambda: "/found" in visits, 120)
