import hashlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from evaluations.packs import PackError, open_pack
from tests.support.git_repositories import commit, git, served
from tests.support.pack_samples import step, uploading, write_folder
from tests.support.tasks import task

ID = "0a7f7b03"
GOLD = f"cache/{ID}/gold.txt"
ELSEWHERE = f"assets/calc/{ID}/gold.txt"


def graded(**fields):
    check = {
        "func": "exact_match",
        "result": {"type": "cache_file", "path": "gold.txt"},
        "expected": {"type": "rule", "rules": {"expected": "x"}},
    }
    return {
        "os/a.json": task(**{"id": ID, "evaluator": check, **fields}),
        "README": b"r",
        "x.py": b"",
    }


def read(source, revision=None, path=GOLD):
    """The file's content or else why it is missing, and the pack's provenance."""
    with open_pack(source, revision) as contents:
        causes = {each.path: each.cause for each in contents.provenance.unrecovered}
        assert contents.tasks[0].status == ("blocked" if causes else "ready")
        return causes.get(path) or contents.files.read(path), contents.provenance


@pytest.fixture
def repo(tmp_path):
    return tmp_path / "repo"


@pytest.fixture
def lost(repo):
    """A clone whose gold file was deleted, and the last commit that held it."""
    held = commit(repo, graded() | {ELSEWHERE: b"gold"})
    commit(repo, {ELSEWHERE: None})
    return held


def test_a_gold_file_is_found_in_a_folder_named_for_its_task(repo, lost):
    content, provenance = read(repo)
    assert content == b"gold"
    assert provenance.as_json() == {
        "commit": git(repo, "rev-parse", "HEAD"),
        "recovered": [{"path": GOLD, "found_at": ELSEWHERE, "commit": lost}],
    }


@pytest.mark.parametrize(
    ("commits", "found"),
    [
        ([{GOLD: b"old"}, {GOLD: b"new"}, {GOLD: None}], b"new"),
        ([{GOLD: b"old"}, {GOLD: None, "x/gold.txt": b"old"}, {"x/gold.txt": b"new"}], b"new"),
        ([{GOLD: b"old"}, {GOLD: None, "x/other.txt": b"old"}], b"old"),
        ([{GOLD: b"1"}, {GOLD: None, "x/other.txt": b"1"}, {"x/other.txt": b"2"}], "different"),
        ([{GOLD: b"old"}, {GOLD: None, "x/gold.txt": b"edited as it moved"}], "different"),
        ([{ELSEWHERE: b"1", f"results/{ID}/gold.txt": b"2"}, {ELSEWHERE: None}], "different"),
        ([{"cache/another-task/gold.txt": b"1", f"x{ID}/gold.txt": b"1"}], "does not hold"),
    ],
)
def test_a_file_is_followed_to_its_last_content_and_never_guessed(repo, commits, found):
    for files in commits:
        commit(repo, graded() | files)
    content, _ = read(repo)
    assert content == found if isinstance(found, bytes) else found in content


def test_branches_that_disagree_give_no_answer_and_unmerged_ones_have_no_say(repo, lost):
    git(repo, "switch", "--create", "side", lost)
    commit(repo, {ELSEWHERE: b"corrected"})
    commit(repo, {ELSEWHERE: None})
    git(repo, "switch", "main")
    assert read(repo)[0] == b"gold"
    git(repo, "merge", "side")
    assert "different files could be it" in read(repo)[0]


def test_a_file_that_a_merge_deleted_is_found(repo):
    commit(repo, graded() | {GOLD: b"gold"})
    git(repo, "switch", "--create", "side")
    commit(repo, {"side": b"s"})
    git(repo, "switch", "main")
    git(repo, "merge", "--no-ff", "--no-commit", "side")
    commit(repo, {GOLD: None})
    assert read(repo)[0] == b"gold"


def test_the_tasks_input_is_not_taken_for_its_gold_file(repo):
    files = [{"url": "https://example.com/gold.txt", "path": "/home/user/gold.txt"}]
    commit(repo, graded(config=uploading(ELSEWHERE)["config"]) | {ELSEWHERE: b"input"})
    assert "may be the task's input" in read(repo)[0]
    commit(repo, graded(config=[step("download", files=files)]))
    assert "may be the task's input" in read(repo)[0]


def test_a_short_id_names_no_folder(repo):
    commit(repo, graded(id=7) | {"results/7/gold.txt": b"?"})
    assert "does not hold" in read(repo, path="cache/7/gold.txt")[0]


def test_an_upload_is_found_in_a_pack_beneath_the_repositorys_root(repo):
    files = {"p/a.json": uploading("x/in.txt"), "p/pack.json": {}, "p/x/in.txt": b"in", "x": b""}
    commit(repo, files)
    commit(repo, {"p/x/in.txt": None})
    assert read(repo, path="x/in.txt")[0] == b"in"


def test_a_clone_is_read_as_it_lies_unless_a_revision_is_named(repo, lost):
    write_folder(repo, {GOLD: b"mine", "README": b"Edited."})
    content, provenance = read(repo)
    assert (content, provenance.changed, provenance.recovered) == (b"mine", 2, ())
    (repo / "link").symlink_to("README")
    with pytest.raises(PackError, match=r"symbolic link.*--revision HEAD"):
        read(repo)
    content, provenance = read(repo, "HEAD^")
    assert (content, provenance.changed, provenance.commit) == (b"gold", 0, lost)
    with pytest.raises(PackError, match="no branch, tag or commit '--all'"):
        read(repo, "--all")
    with pytest.raises(PackError, match="not a git clone"):
        read(repo / "os", "main")


def test_a_repository_with_no_commit_is_a_plain_folder(repo):
    git(write_folder(repo, graded() | {GOLD: b"gold"}), "init")
    assert read(repo)[1].as_json() == {}


def test_a_shallow_clone_says_what_to_do(repo, lost, tmp_path):
    git(tmp_path, "clone", "--depth=1", repo.as_uri(), "shallow")
    assert "git fetch --unshallow" in read(tmp_path / "shallow")[0]


def test_missing_blobs_are_reported_and_never_fetched(repo, lost, tmp_path):
    git(repo, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--filter=blob:none", repo.as_uri(), "partial")
    assert "lacks its content" in read(tmp_path / "partial")[0]
    blob = git(repo, "rev-parse", "HEAD:README")
    (repo / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert read(repo.as_uri())[1].absent == 1


@pytest.mark.parametrize("deleted", [False, True])
def test_an_lfs_pointer_is_never_taken_for_the_file(repo, deleted):
    sha = hashlib.sha256(b"gold").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{sha}\nsize 4\n".encode()
    commit(repo, graded() | {GOLD: pointer})
    commit(repo, {GOLD: None} if deleted else {})
    assert "git lfs fetch" in read(repo)[0]
    write_folder(repo / ".git/lfs/objects" / sha[:2] / sha[2:4], {sha: b"gold"})
    assert read(repo)[0] == b"gold"


def test_nothing_that_the_repository_names_is_run(repo, lost, tmp_path):
    program = tmp_path / "hooks/reference-transaction"
    write_folder(program.parent, {program.name: f"#!/bin/sh\ntouch {tmp_path}/ran\n".encode()})
    program.chmod(0o755)
    commit(repo, {".gitattributes": b"* filter=x diff=x"})
    git(repo, "update-index", "--add", "--cacheinfo", f"160000,{lost},module")
    git(repo, "commit", "--message=Add a submodule")
    settings = {
        **dict.fromkeys(("core.fsmonitor", "filter.x.clean", "filter.x.smudge"), program),
        **dict.fromkeys(("diff.x.textconv", "diff.external", "core.pager"), program),
        "core.hooksPath": program.parent,
        "remote.origin.url": f"ext::{program}",
        "remote.origin.promisor": "true",
        "protocol.ext.allow": "always",
    }
    for name, value in settings.items():
        git(repo, "config", name, value)
    assert read(repo)[0] == read(repo.as_uri())[0] == b"gold"
    for source, revision in [(repo, "1" * 40), (repo, ":README"), (f"ext::{program}", None)]:
        with pytest.raises(PackError):
            read(source, revision)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("url", ["ssh://-oProxyCommand=x/y", "-u@x:y", "ftp://127.0.0.1/x"])
def test_a_url_that_git_could_misread_is_refused(url):
    with pytest.raises(PackError, match="a repository's URL starts with"):
        read(url)


def test_a_url_gives_what_a_clone_does_and_its_password_is_kept_nowhere(
    repo, lost, tmp_path, monkeypatch
):
    git(repo, "tag", "v1", lost)
    (tmp_path / "config").write_text(f"[credential]\nhelper = store --file {tmp_path}/kept\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with served(tmp_path, b"me:s3cret") as host:
        content, provenance = read(f"http://me:s3cret@{host}/repo")
        assert read(f"http://me:s3cret@{host}/repo", "v1")[1].commit == lost
        with pytest.raises(PackError, match="could not clone") as refusal:
            read(f"http://me:s3cret@{host}/absent")
    assert (content, provenance.url) == (b"gold", f"http://{host}/repo")
    assert provenance.recovered == read(repo)[1].recovered
    assert "s3cret" not in str(refusal.value)
    assert not (tmp_path / "kept").exists()


def test_threads_that_read_at_once_each_get_their_own_file(repo):
    files = {f"assets/{n}": bytes([n]) * 20_000 for n in range(40)}
    commit(repo, graded() | files)
    with ThreadPoolExecutor(4) as pool, open_pack(repo, "HEAD") as contents:
        assert list(pool.map(contents.files.read, files, timeout=20)) == list(files.values())


def test_a_refusal_over_ssh_keeps_its_words(monkeypatch):
    monkeypatch.setenv("GIT_SSH_COMMAND", "echo git@git.test: Permission denied >&2; false")
    with pytest.raises(PackError, match=r"git@git\.test: Permission denied"):
        read("ssh://git@git.test/repo")
