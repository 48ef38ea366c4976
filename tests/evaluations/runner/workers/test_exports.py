"""Training data from sessions on a real desktop."""

import io

import pytest
from PIL import Image

from evaluations.exports.selection import Selection
from evaluations.exports.writer import write_export
from tests.support.sessions.played import actions_in, rows_of, words_in
from tests.support.sessions.rewinding import mend_in_a_branch, typing


@pytest.mark.slow
def test_mending_a_step_in_a_branch_gives_a_pair(site, start, branch, tmp_path):
    child, _ = mend_in_a_branch(start, branch, ["one "])
    child.send("stop")
    child.end()
    write_export("dpo", Selection(), tmp_path / "pairs")
    [pair] = rows_of(tmp_path / "pairs")
    assert actions_in(pair["rejected"]) == [typing("wrong")]
    assert actions_in(pair["chosen"]) == [typing("right 好")]
    assert (pair["rejection"], pair["endorsement"], pair["hinted"]) == ("rewound", "took", False)
    assert "1024 by 768" in words_in(pair["prompt"])
    assert Image.open(io.BytesIO(pair["images"][0]["bytes"])).size == (1024, 768)
