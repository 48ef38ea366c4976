import base64
from io import BytesIO

from PIL import Image

from deskcraft.cli.agent_scale import shrink, to_native


def test_a_point_in_a_shrunken_screen_lands_on_the_same_thing():
    native, file = Image.new("RGB", (1920, 1080)), BytesIO()
    native.paste("red", (1530, 534, 1542, 546))
    native.save(file, "PNG")
    screen = {"png": base64.b64encode(file.getvalue()), "width": 1920, "height": 1080}
    assert shrink(screen, 4000) == 1
    scale = shrink(screen, 1280)
    small = Image.open(BytesIO(base64.b64decode(screen["png"])))
    assert small.size == (screen["width"], screen["height"]) == (1280, 720)
    assert small.getpixel((1024, 360))[0] > 200
    click = {"action": "left_click", "coordinate": (1024, 360), "text": None}
    assert to_native(click, scale) == {**click, "coordinate": [1536, 540]}
    assert to_native({"coordinate": "here"}, scale) == {"coordinate": "here"}
