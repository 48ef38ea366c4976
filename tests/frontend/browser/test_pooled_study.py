"""A blind study of two pooled checkpoints, with an interruption, a correction and its pair."""

import base64
import io
import json
import re
import zipfile
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.agents import checkpoint
from tests.support.browser import PATIENCE_MS, Tab, go
from tests.support.commands import exported
from tests.support.installation import Installation, wait_for
from tests.support.sessions.played import actions_in, rows_of
from tests.support.tasks import NOTE, OPEN_NOTE, output_is, task, write_pack

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

TYPOS = {"ckpt-alder": "helo", "ckpt-birch": "hullo"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """One desktop at a time, and one slot in each pool, so a branch needs its parent's places."""
    folder = tmp_path_factory.mktemp("lab")
    checked = {"config": OPEN_NOTE, "evaluator": output_is(f"cat {NOTE}", "hello")}
    tasks = {
        key: task(id=key, instruction=f"Write hello in the {key}, and save it.", **checked)
        for key in ("note", "memo")
    }
    with Installation(folder / "home", {"DESKCRAFT_SESSIONS": "1"}) as lab, ExitStack() as servers:
        lab.cli("pack", "import", write_pack(folder / "notes", **tasks))
        tokens = lab.shell(
            "from evaluations.sessions.pool_tokens import create_token, ensure_pool\n"
            f"for name in {list(TYPOS)!r}: print(create_token(ensure_pool(name)))"
        )
        for (name, typo), token in zip(TYPOS.items(), tokens.split(), strict=True):
            env = {"DESKCRAFT_POOL_SITE": lab.url, "DESKCRAFT_POOL_TOKEN": token}
            machine, log = Installation(folder / name, env), folder / f"{name}.log"
            machine.migrates_itself = True
            options = f"--agent-option=model={name}", f"--agent-option=typo={typo}"
            serve = "agent", "serve", f"python:{checkpoint.__file__}:Agent", "--name", name
            with log.open("w") as file:
                server = servers.enter_context(machine.spawn(*serve, *options, stderr=file))
            servers.callback(server.terminate)
        logs = [folder / f"{name}.log" for name in TYPOS]
        wait_for(lambda: all("Serving" in each.read_text() for each in logs), "both pools")
        yield lab


class Rater(Tab):
    """Everything that reaches their browser is kept."""

    def __init__(self, browser, site, har):
        size = {"width": 1280, "height": 720}
        self._har, self.received, self.faults = har, [], []
        self._context = browser.new_context(base_url=site.url, viewport=size, record_har_path=har)
        self._context.set_default_timeout(PATIENCE_MS)
        self._context.on("weberror", lambda error: self.faults.append(error.error))
        super().__init__(self._context.new_page())
        self.page.on("websocket", lambda socket: socket.on("framereceived", self._keep))

    def _keep(self, content):
        self.received.append(content.encode() if isinstance(content, str) else content)

    def take_copies(self, session):
        """The replay, and what can be saved from it."""
        self.page.goto(f"{session}replay/")
        expect(self.conversation).to_contain_text("Write hello")
        for name in ("Download", "Save as HTML"):
            link = self.page.get_by_role("link", name=name).get_attribute("href")
            answer = self.page.request.get(link)
            assert answer.ok
            self._keep(json.dumps(answer.headers))
            self._keep(content := answer.body())
            if name == "Download":
                archive = zipfile.ZipFile(io.BytesIO(content))
                self.received += map(archive.read, archive.namelist())
            else:
                packed = re.findall(rb"data:application/json[^,]*base64,([\w+/=]+)", content)
                self.received += map(base64.b64decode, packed)

    def leave(self):
        self._context.close()
        return b"\n".join([*self.received, self._har.read_bytes()])


def test_a_rater_interrupts_one_checkpoint_and_corrects_the_other(site, browser, run, tmp_path):
    versions = run(
        "from evaluations.models import PoolServer\n"
        "rater = User.objects.create_user('ann', password='a password')\n"
        f"design = dict(task_packs=['notes'], task_keys=[], agents={list(TYPOS)!r}, blind=True)\n"
        "launched_study('pooled', raters=[rater], **design)\n"
        "print(*PoolServer.objects.values_list('version', flat=True))"
    ).split()
    tab = Rater(browser, site, tmp_path / "rater.har")
    page = tab.page
    page.goto("/sign-in/")
    tab.sign_in("ann")

    def begin():
        page.goto("/inbox/")
        go(tab, "n")
        expect(tab.conversation).to_contain_text("I know what to do")
        expect(page.locator(".call[data-tone=good]").first).to_be_visible()
        tab.sees("It is deciding what to do next")
        return page.url

    def finish():
        tab.sees("the agent says it is done")
        tab.button("Accept").click()
        tab.rate()
        tab.sees("stays hidden until the study closes")

    interrupted = begin()
    tab.say("Mind the spelling.")
    finish()

    corrected = begin()
    page.keyboard.press("Escape")
    tab.button("This step was wrong, let me show you").click()
    expect(page.locator("#wrong-step")).to_contain_text("Type h")
    tab.photograph("pooled-dialog")
    tab.button("Go back and take over").click()
    tab.sees("show what step 1 should have been")
    branch = page.url
    page.keyboard.type("hello")
    tab.sees("That is recorded")
    tab.photograph("pooled-shown")
    tab.button("Hand back").click()
    finish()
    tab.photograph("pooled-ended")
    page.get_by_role("link", name="Rate the original").click()
    expect(page).to_have_url(corrected)
    tab.rate()
    expect(page.locator("#rated")).to_be_visible()
    for session in (interrupted, corrected, branch):
        tab.take_copies(session)

    received = tab.leave()
    assert tab.faults == []
    for known in (b"As [name], I know", b"Mind the spelling.", b"Rate the original"):
        assert known in received
    for secret in (*TYPOS, "alder", "birch", *versions, "checkpoint.py", "own prompt"):
        # Bounded, since a picture in base64 holds any short word somewhere.
        assert not re.findall(rf"\b{re.escape(secret)}\b[^/+].{{0,80}}".encode(), received)

    rows = {row["session"]: row for row in exported(site, tmp_path / "all")}
    first, second, third = (rows[each.split("/")[-2]] for each in (interrupted, corrected, branch))
    assert {first["agent"], second["agent"]} == set(TYPOS)
    assert [(row["standing"], row["outcome"]) for row in (first, second, third)] == [
        *(("passed", "passed"), ("rewound", "cancelled"), (None, "passed"))
    ]
    claims = "User.objects.get(username='ann').assignments.values_list('status', flat=True)"
    assert run(f"print(*{claims})") == "done done"

    typo = TYPOS[second["agent"]]
    site.cli("export", "--format", "dpo", "--out", tmp_path / "neutral")
    [pair] = rows_of(tmp_path / "neutral")
    assert actions_in(pair["rejected"]) == [{"action": "type", "text": typo}]
    assert actions_in(pair["chosen"]) == [{"action": "type", "text": "hello"}]
    assert (pair["agent"], pair["chosen_made_by"]) == (second["agent"], "person")

    native = "--style", "native", "--agent", second["agent"]
    site.cli("export", "--format", "dpo", *native, "--out", tmp_path / "own")
    [own] = rows_of(tmp_path / "own")
    prompt, chosen, rejected = ("".join(own[side]) for side in ("prompt", "chosen", "rejected"))
    assert ("The lab's own prompt." in prompt, len(own["images"])) == (True, 1)
    assert "Action: pyautogui.write('hello')" in chosen
    assert f"I know what to do.\\nAction: pyautogui.write({typo!r})" in rejected
