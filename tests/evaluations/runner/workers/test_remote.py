"""A remote agent with a rater, on real workers."""

import base64
import io

import pytest
from PIL import Image

from deskcraft.serving.client import Client, StaleError
from evaluations.models import RemoteTurn
from evaluations.sessions.remote import tokens
from tests.support.desktops.probing import launching
from tests.support.installation import wait_for
from tests.support.sessions.live import TYPED_ONCE, next_turn, session_worker
from tests.support.tasks import task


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


def click_and_look(client, seen, point, **more):
    """Gives the next observation, and the blue of the probe's square in it."""
    actions = [{"action": "left_click", "coordinate": point}]
    client.send({"observation": seen["observation"], "actions": actions, **more})
    seen = next_turn(client)
    screen = Image.open(io.BytesIO(base64.b64decode(seen["screen"]["png"])))
    return seen, screen.getpixel((150, 150))[2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "more", "declines"),
    [
        ("collaborative", {"watch": True}, True),
        ("collaborative", {}, False),
        ("benchmark", {"watch": True}, False),
    ],
)
def test_a_step_that_answers_a_screen_which_then_changed_is_declined(
    site, start, rules, more, declines
):
    live = start("remote", task(config=launching("timer")), rater=False, rules=rules)
    client = Client(tokens.address(site.url, live.id), tokens.token_for(live.id))
    seen = next_turn(client)
    for point in [*([300 + 30 * n, 300] for n in range(8)), [250, 700]]:
        seen, blue = click_and_look(client, seen, point, **more)
    assert (blue == 250) != declines
    seen, blue = click_and_look(client, seen, [50, 700])
    expected = ("skipped", 250, 9) if declines else ("ok", 50, 10)
    assert (seen["results"][0]["status"], blue, live.state.budget_used) == expected
    seen, blue = click_and_look(client, seen, [90, 700])
    assert (seen["results"][0]["status"], blue) == ("ok", 90)
