"""A remote agent with a rater, on real workers."""

import pytest

from deskcraft.serving.client import Client, StaleError
from evaluations.models import RemoteTurn
from evaluations.sessions.remote import tokens
from tests.support.installation import wait_for
from tests.support.sessions.live import TYPED_ONCE, next_turn, session_worker


@pytest.mark.slow
def test_an_interruption_and_a_killed_worker_lose_no_step_and_repeat_none(site, start):
    live = start("remote", TYPED_ONCE)
    client = Client(tokens.address(site.url, live.id), tokens.token_for(live.id))
    typing = {"actions": [{"action": "type", "text": "before after"}]}
    first = next_turn(client)
    live.send("interrupt")
    live.until("interrupted")
    with pytest.raises(StaleError):
        client.send({"observation": first["observation"], **typing})
    live.send("message", "Carefully, please.")
    second = next_turn(client)
    assert second["messages"] == [*first["messages"], "Carefully, please."]

    worker, children = session_worker(site)
    for process in [*children, worker]:
        process.kill()
    client.send({"observation": second["observation"], **typing})
    third = next_turn(client)
    client.send({"observation": second["observation"], **typing})
    saving = [{"action": "key", "text": "ctrl+s"}, {"action": "done"}]
    client.send({"observation": third["observation"], "actions": saving})
    live.until("turn_ended")
    live.send("accept")
    assert live.end().outcome == "passed"
    assert (len(live.events("step")), len(live.events("recovered"))) == (2, 1)
    wait_for(lambda: not RemoteTurn.objects.exists(), "the sweep to remove the row")
