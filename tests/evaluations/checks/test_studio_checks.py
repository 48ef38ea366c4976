"""The studio's checks, on what the real programs saved, on other right ways and on near misses."""

import io
import json
import math
import re
import runpy
import struct
import subprocess
import wave
import zipfile
from pathlib import Path

import pytest
from PIL import Image, ImageChops, ImageDraw

from evaluations.packs.reader import BUNDLED_FOLDER

STUDIO = BUNDLED_FOLDER / "studio"
SAVED = Path(__file__).parent / "studio"
METRICS = runpy.run_path(str(STUDIO / "checks.py"))
NAVY, AMBER = "#1d3557", "#f4a261"


def comparisons():
    for path in sorted(STUDIO.glob("*/0*.json")):
        evaluator = json.loads(path.read_text())["evaluator"]
        parts = [evaluator[key] for key in ("func", "result", "expected")]
        is_list = isinstance(parts[0], list)
        for name, result, expected in zip(*parts, strict=True) if is_list else [parts]:
            yield result["dest"], METRICS[name], expected["rules"]


COMPARISONS = list(comparisons())
FILES = sorted({name for name, _, _ in COMPARISONS})


@pytest.fixture
def judge(tmp_path):
    def judge(name, content, fault):
        """With no `fault`, the file must pass."""
        (tmp_path / name).write_bytes(content)
        verdicts = [
            metric(str(tmp_path / name), rules) for of, metric, rules in COMPARISONS if of == name
        ]
        faults = "; ".join(each["actual"] for each in verdicts if not each["score"])
        assert verdicts
        assert fault in faults if fault else not faults

    return judge


def edited(content, pattern, replacement):
    text, count = re.subn(pattern, replacement, content.decode(), flags=re.DOTALL)
    assert count, f"nothing matches {pattern}"
    return text.encode()


@pytest.mark.parametrize("name", FILES)
def test_a_missing_empty_or_garbled_file_scores_nothing(name, judge):
    assert not any(metric(None, rules)["score"] for of, metric, rules in COMPARISONS if of == name)
    judge(name, b"", "no top" if name.endswith(".obj") else "cannot be read")
    judge(name, bytes(range(256)), "cannot be read")


@pytest.mark.parametrize("name", sorted(path.name for path in SAVED.iterdir()))
def test_what_the_solution_saved_passes(name, judge):
    judge(name, (SAVED / name).read_bytes(), None)


def test_no_milestone_is_reached_untouched():
    tasks = [json.loads(path.read_text()) for path in STUDIO.glob("*/0*.json")]
    milestones = [each for task in tasks for each in task.get("milestones", [])]
    assert milestones
    for each in milestones:
        metric, name, rules = (
            METRICS[each["func"]],
            each["result"]["dest"],
            each["expected"]["rules"],
        )
        untouched = STUDIO / "assets" / name
        assert not metric(str(untouched) if untouched.exists() else None, rules)["score"]
        assert metric(str(SAVED / name), rules)["score"]


CHART = "Object 1/content.xml"
ROW = r"(<table:table-row(?:(?!<table:table-row).)*?>{}<.*?</table:table-row>)"


@pytest.mark.parametrize(
    ("part", "pattern", "replacement", "fault"),
    [
        ("content.xml", r"VLOOKUP\(.*?;3;0\)", "INDEX([$Prices.C2:.C6];MATCH([.D2];x;0))", None),
        ("content.xml", ">Price per kilo<", ">price per Kilo <", None),
        ("content.xml", ">1,361.60<", ">1.361,60 €<", None),
        ("content.xml", ROW.format(1048), r"\1\1", "1048 is there 2 times"),
        ("content.xml", ROW.format(1041), "", "1041 is there 0 times"),
        ("content.xml", ">North<", ">Nrth<", "1041 is there 0 times"),
        ("content.xml", 'value="1081"', 'value="1175"', "1044: Revenue is no formula"),
        ("content.xml", r'table:formula="of:=VLOOKUP.*?"', "", "Price per kilo is no formula"),
        ("content.xml", r"of:=SUM\(.*?\)", "of:=10659.74", "Total: Revenue is no formula"),
        ("content.xml", ">1,361.60<", ">1361.6<", "two decimals"),
        ("content.xml", ROW.format(1046) + ROW.format(1044), r"\2\1", "not sorted"),
        ("content.xml", 'fo:font-weight="bold"', "", "not bold"),
        ("content.xml", "<table:shapes>.*</table:shapes>", "", "no chart"),
        ("settings.xml", r'(VerticalSplitMode"[^>]*>)2', r"\g<1>1", "not frozen"),
        (CHART, "chart:bar", "chart:line", "no columns"),
        (CHART, "Q3 revenue", "Revenue", "its title"),
        (
            CHART,
            ROW.format("West"),
            r"\1<table:table-row><c><p>Total</p></c></table:table-row>",
            "Total",
        ),
    ],
)
def test_the_workbook(judge, part, pattern, replacement, fault):
    changed = io.BytesIO()
    with zipfile.ZipFile(SAVED / "wholesale-q3.ods") as saved, zipfile.ZipFile(changed, "w") as new:
        for name in saved.namelist():
            content = saved.read(name)
            new.writestr(name, edited(content, pattern, replacement) if name == part else content)
    judge("wholesale-q3.ods", changed.getvalue(), fault)


@pytest.mark.parametrize(
    ("pattern", "replacement", "fault"),
    [
        ("fill:#ffffff", "fill:white", None),
        (r'style="fill:#f4a261;[^"]*"', 'fill="#F4A261"', None),
        ("</g>", '<text style="display:none">DRAFT</text></g>', None),
        ("</g>", "<text>DRAFT</text></g>", "'DRAFT' is still there"),
        ("21 March", "14 March", "no text reads"),
        ('id="headline-line"', 'style="fill:#333333"', "is #333333"),
        ("#f4a261", "#f4a260", "0 shapes"),
    ],
)
def test_the_drawing(judge, pattern, replacement, fault):
    name = "workshop-card.svg"
    judge(name, edited((SAVED / name).read_bytes(), pattern, replacement), fault)


def shifted(box, x):
    def shift(image):
        image.paste(ImageChops.offset(image.crop(box), x, 0), box)

    return shift


def painted(box, colour):
    return lambda image: ImageDraw.Draw(image).rectangle(box, colour)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda image: image.convert("RGB"), None),
        (shifted((0, 170, 800, 240), 2), None),
        (lambda image: image.resize((1200, 630)), "1200 by 630"),
        (shifted((0, 170, 800, 240), 12), "not centred"),
        (shifted((0, 365, 800, 420), -12), "not centred"),
        (shifted((0, 0, 800, 160), 12), "logo spans"),
        (painted((0, 350, 800, 365), AMBER), "band spans"),
        (painted((0, 365, 800, 420), AMBER), "0 navy in the band"),
        (painted((620, 50, 720, 80), "#cc0000"), "top right"),
        (painted((0, 0, 10, 10), (0, 0, 0, 0)), f"background is not {NAVY}"),
    ],
)
def test_the_exported_card(judge, change, fault):
    image, file = Image.open(SAVED / "workshop-card.png").convert("RGBA"), io.BytesIO()
    (change(image) or image).save(file, "PNG")
    judge("workshop-card.png", file.getvalue(), fault)


@pytest.fixture(scope="module")
def take():
    decode = ["ffmpeg", "-v", "error", "-i", STUDIO / "assets/ident-take.flac", "-ar", "44100"]
    raw = subprocess.run([*decode, "-f", "s16le", "-"], capture_output=True, check=True).stdout
    return [sample for (sample,) in struct.iter_unpack("<h", raw)]


def master(take, start=2, seconds=6, peak=-3, fade=2, curve=float, channels=1, rate=44100):
    kept = take[round(start * 44100) :][: round(seconds * 44100)]
    gain = 32767 * 10 ** (peak / 20) / max(map(abs, kept))
    samples = [
        round(sample * gain * curve(min(1, (len(kept) - index) / 44100 / fade)))
        for index, sample in enumerate(kept)
    ]
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((channels, 2, rate, 0, "NONE", ""))
        sound.writeframes(b"".join(struct.pack("<h", sample) * channels for sample in samples))
    return file.getvalue()


@pytest.mark.parametrize(
    ("choices", "fault"),
    [
        ({}, None),
        ({"start": 1.97, "channels": 2, "curve": lambda x: math.sin(x * math.pi / 2) ** 2}, None),
        ({"start": 1.5}, "not the melody's"),
        ({"seconds": 7}, "lasts 7.00"),
        ({"peak": -1}, "peaks at -1.0"),
        ({"fade": 1}, "does not fade"),
        ({"fade": 3}, "does not fade"),
        ({"curve": lambda x: 0.4 + 0.6 * x}, "does not end in silence"),
        ({"rate": 48000}, "48000 Hz"),
    ],
)
def test_the_ident(judge, take, choices, fault):
    judge("ident.wav", master(take, **choices), fault)


@pytest.mark.parametrize(
    ("pattern", "replacement", "fault"),
    [
        (r"\no [^\n]*", "", None),
        ("usemtl Oak", "usemtl Oak.001", None),
        (r"0\.900000", "0.800000", "no top"),
        (r"0\.790000", "0.750000", "no top"),
        (r"v 0\.(?:77|83)", "v 0.50", "no front right leg"),
        (r"\Z", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 41 42 43\n", "6 parts"),
        ("usemtl Oak", "usemtl Placeholder", "Placeholder"),
    ],
)
def test_the_table(judge, pattern, replacement, fault):
    judge("table.obj", edited((SAVED / "table.obj").read_bytes(), pattern, replacement), fault)


def shot(clip, first, last):
    number = ("harbour", "lighthouse", "market").index(clip)
    return f'<entry producer="producer{number}" in="{first}" out="{last}"/>'


LIGHTHOUSE, MARKET = shot("lighthouse", 0, 149), shot("market", 50, 149)
HARBOUR = shot("harbour", 0, 74)


@pytest.mark.parametrize(
    ("lower", "upper", "fault"),
    [
        ([LIGHTHOUSE, MARKET, shot("harbour", 0, 30), shot("harbour", 31, 74)], [], None),
        ([LIGHTHOUSE, '<blank length="100"/>', HARBOUR], ['<blank length="150"/>', MARKET], None),
        ([], [], "plays nothing"),
        ([MARKET, LIGHTHOUSE, HARBOUR], [], "plays market"),
        ([LIGHTHOUSE, shot("market", 49, 149), HARBOUR], [], "from 1.96"),
        ([LIGHTHOUSE, MARKET, shot("harbour", 75, 149)], [], "from 3 to 6"),
        ([LIGHTHOUSE, '<blank length="1"/>', MARKET, HARBOUR], [], "a gap"),
        ([LIGHTHOUSE, MARKET, HARBOUR], [HARBOUR], "plays harbour"),
    ],
)
def test_the_timeline(judge, lower, upper, fault):
    project = (STUDIO / "assets/teaser.kdenlive").read_bytes()
    for number, items in ((2, lower), (4, upper)):
        project = edited(project, f'(id="playlist{number}")/>', rf"\1>{''.join(items)}</playlist>")
    judge("teaser.kdenlive", project, fault)
