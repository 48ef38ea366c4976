"""From the home page to the tasks that regressed, and to where a pair first differs."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import go, look

pytestmark = pytest.mark.slow

PLANT = """
import json
from benchmarks.planted import plant
made = plant(500, name='compared', tasks=250)
tasks = dict(Session.objects.values_list('id', 'task__key'))
print(json.dumps({
    f'compared/{tasks[old]}': (str(old), str(new), *made.failures[new])
    for old, new in zip(made.sessions[::2], made.sessions[1::2])
    if old not in made.failures and new in made.failures
}))
"""
WORDS = {"loop": "B clicks at 560, 325.", "gave_up": "B gives up.", "false_done": "B says that it"}
UNEVEN = """
from tests.support.browser import HOSTILE
def trace(steps, *, screens):
    shown = working(0)
    events = shown if screens else [ev.Imported(source='folder'), *shown[:2]]
    for number, step in enumerate(steps, 1):
        calls = tuple(Call(id=str(at), action=parse_action(each)) for at, each in enumerate(step))
        events = [*events, ev.StepTaken(number=number, calls=calls)]
        for index in range(len(step)):
            place = {'step': number, 'index': index}
            events += [ev.ActionStarted(**place), ev.ActionFinished(**place, status='ok')]
    return [*events, *(passed_check() if screens else failed_check())]
wait, typed = {'action': 'wait', 'duration': 1}, {'action': 'type', 'text': HOSTILE}
click, drag, scroll, hello = ACTIONS
print(record(None, trace([[click, drag, scroll, hello]], screens=True)).id)
print(record(None, trace([[click], [wait], [wait], [drag], [scroll], [typed]], screens=False)).id)
"""


@pytest.fixture
def regressed(run):
    """By task: alpha's pass, beta's failure, the way in which it fails and the step."""
    yield json.loads(run(PLANT))
    run(
        "from evaluations.models import Pack\n"
        "Session.objects.filter(study__name='compared').delete()\n"
        "Study.objects.filter(name='compared').delete()\n"
        "Pack.objects.filter(name='compared').delete()"
    )


@pytest.fixture
def uneven(run):
    ids = run(UNEVEN).split()
    yield ids
    run(f"Session.objects.filter(id__in={ids!r}).delete()")


def look_wide_and_narrow(tab, name):
    look(tab, name)
    tab.page.set_viewport_size({"width": 390, "height": 1100})
    look(tab, f"{name}-narrow")
    tab.page.set_viewport_size({"width": 1280, "height": 720})


def expect_places(page, a, b):
    expect(page.locator(".place")).to_have_text([re.compile(f"^{a}"), re.compile(f"^{b}")])


def test_a_researcher_gets_to_the_regressed_tasks_and_their_first_difference(open_tab, regressed):
    tab = open_tab("researcher")
    page, names = tab.page, tab.page.locator(".task-pairs .asked .hint")
    page.goto("/")
    page.get_by_role("navigation", name="Site").get_by_role("link", name="Compare").click()
    expect(page.get_by_role("heading", name="A passed, B failed")).to_be_visible()
    expect(page.locator("select[name=a]")).to_have_value(re.compile("^alpha"))
    # That took one click. The study had two kinds of user, and this brings in the other.
    assert {*names.all_inner_texts()} < regressed.keys()
    look_wide_and_narrow(tab, "compare")
    page.get_by_text("Filters and pooling").click()
    page.get_by_label("Kinds of user").check()
    with page.expect_navigation():
        tab.button("Compare").click()
    listed = names.all_inner_texts()
    while (later := page.get_by_role("link", name="Next", exact=True)).count():
        with page.expect_navigation():
            later.click()
        listed += names.all_inner_texts()
    assert sorted(listed) == sorted(regressed)

    page.get_by_role("link", name="Tasks by agents").click()
    expect(page.locator(".task-grid tbody tr")).to_have_count(50)
    look_wide_and_narrow(tab, "compare-grid")
    page.get_by_role("link", name="A passed, B failed").click()
    page.get_by_role("link", name="Side by side").first.click()
    for name in listed[:4]:
        old, new, way, step = regressed[name]
        expect(page).to_have_url(re.compile(f"/compare/{old}/{new}/"))
        expect(page.locator("#difference")).to_contain_text(f"They first differ at step {step}.")
        expect(page.locator("#difference")).to_contain_text(WORDS[way])
        expect_places(page, f"Step {step} of", f"Step {step} of")
        expect(page.locator("[aria-current=step] .parting")).to_have_count(2)
        if name == listed[0]:
            expect(page.locator(".about .badge")).to_have_text(["Passed", "Failed"])
            page.wait_for_function(
                "() => [...document.querySelectorAll('.still img')].every(i => i.naturalWidth)"
            )
            look_wide_and_narrow(tab, "side-by-side")
        go(tab, "n")
    page.locator(".crumb").click()
    expect(names.first).to_have_text(listed[0])


def test_the_sides_keep_to_the_same_action_or_step_apart(open_tab, uneven):
    tab = open_tab("researcher")
    page = tab.page
    page.goto("/compare/{}/{}/".format(*uneven))

    def after(keys, a, b):
        for key in keys.split():
            page.keyboard.press(key)
        for side, words in (("a", a), ("b", b)):
            shown = page.locator(f"#{side}-scrubber")
            expect(shown).to_have_attribute("aria-valuetext", re.compile(words))

    after("", "Type hello", "Type <img")
    expect(page.locator("#difference")).to_contain_text("B was imported without screens.")
    expect(page.locator("#b-placeholder")).to_have_text("No screen was recorded.")
    expect(page.locator("#b-replay")).to_have_attribute("href", re.compile(r"\?step=6$"))
    look(tab, "side-by-side-imported")
    after("ArrowLeft", "Scroll", "Scroll")
    after("ArrowLeft", "Drag", "Drag")
    after("ArrowLeft ArrowLeft ArrowLeft", "Click", "Click")
    page.locator("#b-entries").get_by_text("Drag from").click()
    after("", "Drag", "Drag")
    after("t a ArrowRight", "Scroll", "Drag")
    after("t ArrowRight", "Type hello", "Scroll")
    after("End", "The end", "The end")
    after("d", "Type hello", "Type <img")
