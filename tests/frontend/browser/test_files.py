"""The agent's files, made on a real desktop and played in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE
from tests.support.tasks import task, write_pack

SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="320" height="200">'
    '<circle cx="160" cy="100" r="80" fill="teal"/><script>localStorage.ran = 1</script></svg>'
)
TONE = "-f lavfi -i sine=440:d=4"
BARS = "-f lavfi -i testsrc=d=4:s=320x180:r=10"
MAKE = f"""
mkdir ~/.made && cd ~/.made
ffmpeg {TONE} {BARS} -map 0 tone.wav -map 1 -map 0 -pix_fmt yuv420p film.mp4 -map 1 old.avi
echo '{SVG}' > logo.svg
echo '{HOSTILE}' > page.html
head -c 9 /dev/zero > scene.blend
echo given > ~/given.txt
"""
LOUDNESS = """async player => {
  const context = new AudioContext();
  const meter = context.createAnalyser();
  context.createMediaElementSource(player).connect(meter).connect(context.destination);
  const samples = new Float32Array(meter.fftSize);
  window.loudness = () => (meter.getFloatTimeDomainData(samples), Math.max(...samples));
  player.loop = true;
  await player.play();
}"""


@pytest.fixture(scope="module", autouse=True)
def pack(site, tmp_path_factory):
    definition = task(
        title="Make a film",
        config=[{"type": "execute", "parameters": {"command": MAKE, "shell": True}}],
        evaluator={
            "func": "check_include_exclude",
            "result": {"type": "vm_command_line", "command": "ls ~/Desktop", "shell": True},
            "expected": {"type": "rule", "rules": {"include": ["film.mp4"], "exclude": []}},
        },
        solution=[
            {"action": "key", "text": "ctrl+alt+t"},
            {"action": "type", "text": "cp ~/.made/* ~/Desktop\n"},
        ],
    )
    site.cli(
        "pack", "import", write_pack(tmp_path_factory.mktemp("packs") / "films", film=definition)
    )


def choose(tab, name):
    tab.page.locator("#file-list").get_by_role("button", name=name).click()
    return tab.page.locator("#preview")


def plays_aloud(tab, player):
    player.evaluate(LOUDNESS)
    tab.page.wait_for_function("() => loudness() > 0.05")
    player.evaluate("player => { player.loop = false; player.currentTime = 3.7 }")
    expect(player).to_have_js_property("ended", True)
    assert player.evaluate("player => player.seekable.end(0)") == pytest.approx(4, abs=0.1)


@pytest.mark.slow
def test_a_rater_sees_and_hears_the_files_before_accepting(open_tab):
    tab = open_tab("rater")
    page = tab.page
    tab.start("films / film", "Scripted (solution)")
    page.get_by_role("tab", name="Files 6").click()
    tab.sees("the agent says it is done")

    plays_aloud(tab, choose(tab, "tone.wav").locator("audio"))
    video = choose(tab, "film.mp4").locator("video")
    plays_aloud(tab, video)
    assert video.evaluate("video => video.getVideoPlaybackQuality().totalVideoFrames") > 0
    expect(choose(tab, "old.avi")).to_contain_text("cannot play this file’s format")
    expect(choose(tab, "scene.blend")).to_contain_text("Download it to open it")
    expect(choose(tab, "page.html").locator("pre")).to_have_text(HOSTILE)
    image = choose(tab, "logo.svg").locator("img")
    expect(image).to_have_js_property("naturalWidth", 320)
    tab.check_accessibility()

    with page.expect_download() as download:
        page.evaluate("url => { location.href = url }", image.get_attribute("src"))
    assert download.value.suggested_filename == "logo.svg"
    assert download.value.path().read_text() == SVG + "\n"
    assert page.evaluate("localStorage.ran") is None
    tab.check_no_markup_got_in()

    page.reload()
    tab.button("Accept").click()
    tab.sees("rate this session")
    page.get_by_role("link", name="Replay").click()
    page.get_by_role("tab", name="Files 6").click()
    expect(choose(tab, "film.mp4").locator("video")).to_have_js_property("videoWidth", 320)

    researcher = open_tab("researcher")
    researcher.page.goto(page.url.partition("replay")[0])
    researcher.button("Check again").click()
    expect(researcher.page.locator("#rechecks")).to_contain_text("with films (version 1)")
    researcher.button("Save as the task’s solution").click()
    researcher.button("Save solution").click()
    expect(researcher.page.locator("#research")).to_contain_text("in films (version 2)")
