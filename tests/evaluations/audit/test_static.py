"""What an audit finds without a desktop."""

import pytest

from evaluations.audit import scheduling, start
from evaluations.audit.flaws import find_flaws
from evaluations.audit.results import by_domain, read_results
from evaluations.catalog import library
from evaluations.models import Session
from evaluations.packs import parse_task
from evaluations.protocol.plan import AgentConfig, DesktopConfig
from evaluations.sessions import queueing
from evaluations.sessions.control import plan_session, start_session
from tests.support.pack_samples import SCORED_BY_CODE, step, write_folder
from tests.support.tasks import output_is, task

pytestmark = pytest.mark.usefixtures("stored_files")


def flaws(**fields):
    return [flaw.code for flaw in find_flaws(parse_task(task(**fields)))]


@pytest.mark.parametrize(
    "line",
    ["diff <(ls) a", "echo 'a", "if true; then", 'echo "it\'s ${1:main()}"', "echo ${a/b/c}"],
)
def test_what_sh_refuses_is_flagged(line):
    assert flaws(evaluator=output_is(line, "")) == ["check_syntax"]
    assert flaws(config=[step("execute", command=["sh", "-c", line])]) == ["step_syntax"]


@pytest.mark.parametrize(
    "line",
    [
        "ls | wc -l",
        "echo '${1:main()}' \"\\${a:1}\" ${a:-b} ${a%/*}",
        "cat <<'END'\n${1:main()}\nEND",
        "bash -c 'diff <(ls) a'",
    ],
)
def test_sound_lines_are_not_flagged(line):
    assert flaws(evaluator=output_is(line, "")) == []


@pytest.mark.parametrize(
    "entry", [{"action": "key"}, {"action": "hold_key", "duration": 1}, {"action": "left_click"}]
)
def test_a_solution_with_an_unknown_key_opens_and_is_flagged(entry):
    assert flaws(solution=[entry | {"text": "ctrl+nokey"}]) == ["solution_key"]
    assert flaws(solution=[entry | {"text": "ctrl"}, {"action": "type", "text": "nokey"}]) == []


def test_a_pipe_without_a_shell_and_broken_python_are_flagged():
    assert flaws(config=[step("execute", command="ls | wc")]) == ["step_needs_shell"]
    assert flaws(config=[step("launch", command=["python3", "-c", "f('\n')"])]) == ["step_syntax"]


def test_looking_at_a_command_does_not_run_it(tmp_path):
    line = f"touch {tmp_path}/a; echo $(touch {tmp_path}/b) > {tmp_path}/c"
    python = ["python", "-c", f"open('{tmp_path}/d', 'w')"]
    assert flaws(evaluator=output_is(line, ""), config=[step("execute", command=python)]) == []
    assert list(tmp_path.iterdir()) == []


@pytest.mark.django_db
def test_each_task_without_a_verdict_has_one_reason(tmp_path):
    gold = {"func": "mine", "result": {"type": "cache_file", "path": "gold.txt"}}
    files = SCORED_BY_CODE | {
        "os/gold.json": task(evaluator=gold),
        "os/no-url.json": task(config=[step("download", files=[{"path": "/a"}])]),
        "os/root.json": task(config=[step("execute", command="sudo true")]),
        "os/fine.json": task(),
    }
    tasks = list(library.import_pack(write_folder(tmp_path / "p", files)).tasks.all())
    assert [each.key for each in tasks if start.prepare(each, DesktopConfig())] == ["fine"]
    results = read_results(tasks)
    assert {result.task.key: result.reason for result in results} == {
        "fine": "not tried",
        "gold": "missing gold file",
        "no-url": "malformed step",
        "own": "checkers not trusted",
        "root": "needs sudo",
    }
    counts = [(t.domain, t.tasks, t.ready, t.set_up) for t in by_domain(results)]
    assert counts == [("os", 4, 2, 0), ("p", 1, 1, 0)]
    assert not Session.objects.exists()


@pytest.mark.django_db
def test_an_audit_queues_once_behind_other_sessions_and_resumes_after_a_stop(
    tmp_path, admin_client
):
    stored = library.import_pack(write_folder(tmp_path / "p", {"a.json": task()})).tasks.get()
    trial, rival = (start.prepare(stored, DesktopConfig()) for _ in range(2))
    start.start(trial)
    start.start(rival)
    assert start.prepare(stored, DesktopConfig(), again=True) is None
    plan = plan_session(stored, AgentConfig(kind="noop"), with_rater=False)
    ordinary = start_session(stored, plan)
    assert list(queueing.waiting()) == [ordinary, trial.audit.untouched]
    assert list(admin_client.get("/sessions/").context["page"]) == [ordinary.id]
    start.stop(trial.audit)
    assert read_results([stored])[0].progress == "not_tried"
    assert start.prepare(stored, DesktopConfig())


@pytest.mark.django_db
def test_domains_take_turns_a_few_at_a_time_and_an_interruption_stops_them(tmp_path, settings):
    settings.DESKCRAFT_SESSIONS = 1
    files = {f"{path}.json": task() for path in ("calc/a", "calc/b", "os/c")}
    tasks = library.import_pack(write_folder(tmp_path / "p", files)).tasks.all()
    due = scheduling.prepare_all(tasks, DesktopConfig(), again=False)
    assert [each.audit.task.key for each in due] == ["a", "c", "b"]

    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scheduling.run(due, [], interrupt, pytest.fail)
    ended = Session.objects.values_list("task__key", "outcome")
    assert sorted(ended) == [("a", "cancelled"), ("c", "cancelled")]
