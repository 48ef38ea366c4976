import json

import pytest

from evaluations.packs import PackError, open_pack
from tests.support.pack_samples import step, task, write_folder, write_zip


def images(path):
    with open_pack(path) as contents:
        return {each.key: each.image for each in contents.tasks}


def test_a_packs_image_is_that_of_each_task_that_names_none(tmp_path):
    settings = '{"image": "studio", /* as tasks may */ "other": 1,}'.encode("utf-16")
    files = {"p/pack.json": settings, "p/os/a.json": task(), "p/b.json": task(image="mine")}
    assert images(write_zip(tmp_path / "p.zip", files)) == {"a": "studio", "b": "mine"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"image": "studio"', "line 1"),
        (b"[]", "one JSON object"),
        (b'{"image": "../studio"}', "must be an image's name"),
        (b'{"image": ["studio"]}', "must be an image's name"),
    ],
)
def test_malformed_settings_refuse_the_pack(tmp_path, content, cause):
    with pytest.raises(PackError, match=f"pack.json.*{cause}"):
        images(write_folder(tmp_path / "p", {"pack.json": content, "a.json": task()}))


def test_a_bad_image_spoils_only_its_task(tmp_path):
    with open_pack(
        write_folder(tmp_path / "p", {"a.json": task(image=7), "b.json": task()})
    ) as pack:
        assert [each.status for each in pack.tasks] == ["invalid", "ready"]
        assert "a.json: image must be" in pack.tasks[0].problems[0].message


def test_a_task_or_an_upload_of_that_name_is_not_the_settings(tmp_path):
    named = {"pack.json": task(image="mine"), "a.json": task()}
    assert images(write_folder(tmp_path / "p", named)) == {"a": "", "pack": "mine"}
    upload = step("upload_file", files=[{"local_path": "pack.json", "path": "/tmp/pack.json"}])
    uploaded = {
        "pack.json": json.dumps({"image": "A.png"}).encode(),
        "a.json": task(config=[upload]),
    }
    assert images(write_folder(tmp_path / "q", uploaded)) == {"a": ""}


def test_a_task_that_is_given_alone_keeps_its_packs_image(tmp_path):
    folder = write_folder(tmp_path / "p", {"pack.json": {"image": "studio"}, "a.json": task()})
    assert images(folder / "a.json") == images(folder) == {"a": "studio"}
