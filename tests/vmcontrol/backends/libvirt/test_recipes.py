import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vmcontrol.images import RecipeError, load_recipe

TEXT = 'description = "Café 画"\nextends = "studio"\npackages = ["vim"]\nrun = ["""a\nb"""]\n'


def load(tmp_path, content, name="lab"):
    path = tmp_path / f"{name}.toml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_recipe(str(path))


def test_a_recipe_adds_to_the_one_that_it_extends(tmp_path):
    (tmp_path / "tool").write_text("1")
    load(tmp_path, TEXT + '[files]\n"/opt/tool" = "tool"\n')
    recipe = load(
        tmp_path, 'extends = "lab"\ncpus = 4\npackages = ["git", "vim"]\nrun = ["c"]', "b"
    )
    assert recipe.packages == (*load_recipe("studio").packages, "vim", "git")
    assert (recipe.name, recipe.run, recipe.cpus, recipe.memory_mib) == (
        "b",
        ("a\nb", "c"),
        4,
        4096,
    )
    assert recipe.files == {"/opt/tool": tmp_path / "tool"}
    digest = recipe.disk_digest()
    assert recipe.model_copy(update={"cpus": 1}).disk_digest() == digest
    (tmp_path / "tool").write_text("2")
    assert recipe.disk_digest() != digest


def test_a_download_is_replaced_or_dropped_by_its_name(tmp_path):
    (tmp_path / "code.deb").write_text("1")
    text = """extends = "benchmarks"
        [downloads]
        blender = false
        vscode = { file = "code.deb", install = true }
    """
    recipe = load(tmp_path, text)
    assert list(recipe.downloads) == ["vscode"]
    assert (recipe.downloads["vscode"].file, recipe.downloads["vscode"].conda) == (
        tmp_path / "code.deb",
        "",
    )
    digest = recipe.disk_digest()
    (tmp_path / "code.deb").write_text("2")
    assert recipe.disk_digest() != digest


def test_a_folders_recipe_can_replace_and_extend_a_bundled_one(tmp_path):
    (tmp_path / "base.toml").write_text('extends = "base"\npackages = ["vim"]')
    assert load_recipe("base", [tmp_path]).packages == ("vim",)
    assert "vim" in load_recipe("studio", [tmp_path]).packages


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_a_recipe_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    assert load(tmp_path, TEXT.replace("\n", line_end).encode(encoding)) == load(tmp_path, TEXT)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("packages = [", "not valid TOML"),
        (b"description = 'caf\xe9'", "not UTF-8"),
        ("pakages = []", "pakages: Extra inputs"),
        ('packages = ["vim; rm -rf /"]', "packages.0"),
        ('packages = "vim"', "packages"),
        ("memory_mib = 1", "memory_mib"),
        ('extends = "lab.toml"', "extends itself"),
        ("extends = 3", "extends"),
        ('name = "x"', "file's name"),
        ('[files]\n"/opt/x" = "absent"', "no file .*absent"),
        ('[files]\n"relative" = "lab.toml"', "files.relative"),
        ('downloads.a = {url = "http://a.test/", path = "/a"}', "needs its sha256"),
        ('downloads.a = {url = "file:///a", path = "/a"}', "downloads.a.url"),
        ('downloads.a = {file = "lab.toml"}', "one of unpack, path and install"),
        ('downloads.a = {file = "absent", path = "/a"}', "no file .*absent"),
        ('downloads.a = {conda = "a", unpack = "/a"}', "needs version"),
        ('downloads.a = {path = "/a"}', "one of url, file and conda"),
        ('downloads.build = {file = "lab.toml", path = "/a"}', "cannot be named build"),
        ("downloads.a = false", "no 'a' to drop"),
        ("#" * 2**21, "at most 1 MiB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_recipe_names_the_file_and_the_cause(tmp_path, content, cause):
    with pytest.raises(RecipeError, match=f"lab.toml: .*{cause}"):
        load(tmp_path, content)


def test_an_unknown_recipe_lists_the_known():
    with pytest.raises(RecipeError, match="one of base, benchmarks, studio"):
        load_recipe("nope")


VALUES = st.sampled_from(
    ["1", "-1", '""', '"base"', '["a"]', "[[]]", "{}", '{"/a"=""}', "{a=false}", '"\\u0000.toml"']
)
KEYS = st.sampled_from(
    ["extends", "packages", "run", "files", "cpus", "description", "downloads", "x"]
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.dictionaries(KEYS, VALUES, max_size=3))
def test_any_recipe_is_read_or_refused(tmp_path_factory, fields):
    try:
        text = "\n".join(f"{key} = {value}" for key, value in fields.items())
        assert len(load(tmp_path_factory.getbasetemp(), text).disk_digest()) == 64
    except RecipeError as error:
        refusal = str(error)
        assert "toml" in refusal or "no recipe" in refusal
