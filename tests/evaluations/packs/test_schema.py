import json

import pytest
from click.testing import CliRunner
from jsonschema import Draft7Validator

from deskcraft.cli.packs import schema
from evaluations.packs.reader import BUNDLED_FOLDER
from tests.support.pack_samples import reports, step
from tests.support.tasks import task


@pytest.fixture(scope="module")
def validator():
    printed = json.loads(CliRunner().invoke(schema).stdout)
    Draft7Validator.check_schema(printed)
    return Draft7Validator(printed)


@pytest.mark.parametrize("folder", sorted(BUNDLED_FOLDER.iterdir()), ids=lambda path: path.name)
def test_the_bundled_tasks_fit(validator, folder):
    for report in reports(folder).values():
        validator.validate(report.definition)


def test_the_guides_example_fits_and_is_ready(validator, tmp_path, pytestconfig):
    guide = (pytestconfig.rootpath / "docs/guides/researchers/packs.md").read_text()
    example = guide.partition("```json\n")[2].partition("```")[0]
    validator.validate(json.loads(example))
    (tmp_path / "assets").mkdir()
    (tmp_path / "assets/letter.txt").write_text("Yours,\n")
    (tmp_path / "sign-letter.json").write_text(example)
    assert reports(tmp_path)["sign-letter"].status == "ready"


@pytest.mark.parametrize(
    "definition",
    [
        {"instruction": "Do it."},
        {"evaluator": {"func": "infeasible"}},
        task(config=[step("sleep", second=1)]),
        task(config=[step("download", files=[{"path": "/a"}])]),
        task(phases=[{"trigger": {}}]),
        task(evaluator={"func": "exact_match", "result": {"type": "vm_file"}}),
        task(evaluator={"func": ["exact_match"], "conj": "xor"}),
        task(milestones=[{"func": "exact_match"}]),
        task(solution=[{"action": "type"}]),
    ],
)
def test_a_mistake_is_marked(validator, definition):
    assert not validator.is_valid(definition)
