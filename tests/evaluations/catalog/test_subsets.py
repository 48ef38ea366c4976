import pytest

from evaluations.catalog import library, subsets
from evaluations.packs import PackError
from tests.support.pack_samples import write_folder
from tests.support.tasks import task

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("stored_files")]


@pytest.fixture
def pack(tmp_path):
    files = {
        **dict.fromkeys(("calc/a.json", "calc/b.json", "excel/a.json"), task()),
        "test_small.json": {"excel": ["a"], "calc": ["b", "b"]},
        "stale.json": {"calc": ["a", "gone"]},
        "settings/hosts.json": {"hosts": ["a"]},
    }
    return library.import_pack(write_folder(tmp_path / "pack", files))


def test_an_index_picks_tasks_by_domain_and_name(pack, tmp_path):
    assert [each.key for each in subsets.choose(pack, "test_small")] == ["b", "excel/a"]
    own = write_folder(tmp_path, {"mine.json": {"calc": ["a"]}}) / "mine.json"
    assert [each.key for each in subsets.choose(pack, str(own))] == ["a"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("stale", "lists 1 task that .* lacks, such as 'calc/gone'"), ("x", "are stale, test_small.")],
)
def test_an_index_that_does_not_fit_is_refused(pack, name, cause):
    with pytest.raises(PackError, match=cause):
        subsets.choose(pack, name)
