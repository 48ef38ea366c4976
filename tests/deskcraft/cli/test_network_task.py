"""A task that needs the network, with a loopback server for its site."""

import json

import pytest

from tests.support.desktops.network import HOSTS, LISTED, serving
from tests.support.installation import Installation
from tests.support.pack_samples import step
from tests.support.tasks import output_is, task, write_pack

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


def test_it_starts_once_a_policy_gives_it_one_and_its_browser_uses_the_proxy(tmp_path):
    (hosts := tmp_path / "hosts").write_text(HOSTS)
    policy = tmp_path / "policy.json"
    policy.write_text(json.dumps({"network": "allowlist", "domains": ["shop.test", LISTED]}))
    site = Installation(tmp_path / "home", {"DESKCRAFT_PROXY_HOSTS": str(hosts)})
    with serving() as (port, visits):
        urls = [f"http://other.test:{port}/unlisted", f"http://shop.test:{port}/listed"]
        config = [
            step("launch", command=["google-chrome", "--remote-debugging-port=9222"]),
            step("chrome_open_tabs", urls_to_open=urls),
        ]
        fetched = output_is(f"curl -s http://shop.test:{port}/check", "welcome")
        pack = write_pack(tmp_path / "web", t=task(proxy=True, config=config, evaluator=fetched))

        refusal = site.cli("run", pack, "--agent", "noop", status=2).stderr
        assert "needs network" in refusal
        assert "--policy" in refusal
        assert visits == []

        done = site.cli("run", pack, "--agent", "noop", "--policy", policy, "--json")
    assert json.loads(done.stdout)["outcome"] == "passed"
    assert set(visits) - {"/favicon.ico"} == {"/listed", "/check"}
