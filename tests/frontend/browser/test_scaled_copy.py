import pytest

_LARGEST_DIFFERENCE = """async ([width, height, shown]) => {
  const { ScaledCopy } = await import("/static/frontend/js/shared/scaled-copy.js");
  const [source, canvas] = [0, 1].map(() => document.createElement("canvas"));
  Object.assign(source, { width, height });
  canvas.style.width = `${shown}px`;
  document.body.append(canvas);
  const copy = new ScaledCopy(source, canvas);
  const pixels = async (box) => {
    copy.refresh(box);
    await new Promise(requestAnimationFrame);
    return canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  };
  const pen = source.getContext("2d", { alpha: false });
  pen.fillStyle = "white";
  pen.fillRect(0, 0, width, height);
  const blank = await pixels();
  pen.fillStyle = "black";
  let inParts;
  for (const [x, y] of [[0, 0], [301, 157], [333, 170], [width - 90, height - 14]]) {
    pen.fillText("Some small words", x, y + 10, 90);
    inParts = await pixels([x, y, x + 90, y + 14]);
  }
  const whole = await pixels();
  const most = (other) => whole.reduce((m, each, at) => Math.max(m, Math.abs(each - other[at])), 0);
  return [most(blank), most(inParts)];
}"""


@pytest.mark.parametrize("sizes", [(1920, 1080, 1013), (1920, 1080, 400), (801, 601, 333)], ids=str)
def test_a_screen_that_is_shrunk_in_parts_looks_as_if_shrunk_whole(sizes, open_tab):
    page = open_tab().page
    page.goto("/sign-in/")
    from_blank, from_parts = page.evaluate(_LARGEST_DIFFERENCE, sizes)
    assert from_blank > 50
    assert from_parts <= 8
