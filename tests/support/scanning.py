"""Made-up traces, a stored model that is a fake, and scans that run in the test's own process."""

import json

from benchmarks.planted import CHANCES, plant
from evaluations.jobs import dispatch
from evaluations.models import Scan, StoredAgent
from evaluations.runner import shutdown
from evaluations.scanners import editing, job, quotes, scans, turn
from evaluations.scanners.amounts import Budget
from evaluations.scanners.scope import ScanScope
from tests.support.fake_openai import FakeChat

KEY_VARIABLE = "FAKE_OPENAI_API_KEY"
AMPLE = Budget(tokens=10**7)


def said(answer="yes", steps=(2,), explanation="It shows there."):
    return json.dumps({"explanation": explanation, "steps": list(steps), "answer": answer})


YES, NO = said(), said("no", [], "It does not.")


def tags_said(*names, examples=((1, 2),)):
    cited = [{"trace": trace, "step": step} for trace, step in examples]
    rest = {"description": "It went wrong.", "question": "Did it go wrong?", "examples": cited}
    return json.dumps({"tags": [{"name": name} | rest for name in names]})


def text_of(request):
    return request["messages"][1]["content"][0]["text"]


class Reader(FakeChat):
    """An answer may also be a function of the trace's text."""

    def reply(self, request, answer):
        return super().reply(request, answer(text_of(request)) if callable(answer) else answer)


def finds_loops(text):
    steps = [json.loads(line)["step"] for line in text.splitlines() if "click OK again" in line]
    return said("yes", steps[:2], "It clicks OK again and again.") if steps else NO


def store_model(fake, name="reader", **fields):
    usual = {"kind": "chat", "model": "reader-8b", "input_price": 2, "output_price": 10}
    usual |= {"endpoint": fake.url, "key_variable": KEY_VARIABLE, "options": {"retries": 0}}
    return StoredAgent.objects.create(name=name, **usual | fields)


def plant_with_consent(sessions, **how):
    planted = plant(sessions, **how)
    for rater in planted.raters:
        planted.study.enrolments.create(rater=rater, consent_version=1, agreed_to_scanners=True)
    return planted


class Lab:
    def __init__(self, fake, monkeypatch):
        self.fake, self._monkeypatch = fake, monkeypatch
        monkeypatch.setenv(KEY_VARIABLE, Reader.api_key)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(turn, "POLL_SECONDS", 0.02)
        self.model = store_model(fake)
        self.scanner = editing.create("loops", "Did it go in circles?", "reader", "none")
        self.sent = []
        """The scans that were sent to the workers."""
        monkeypatch.setattr(dispatch, "run_job", lambda task, pk: self.sent.append(pk))

    def plant(self, sessions, **how):
        """They alternate: alpha passes, and beta fails in a loop."""
        self._monkeypatch.setitem(CHANCES, "alpha", {})
        self._monkeypatch.setitem(CHANCES, "beta", {"loop": 1})
        self.planted = plant_with_consent(sessions, **how)
        return self.planted

    def quote(self, viewer=None, **scope):
        self.scanner.refresh_from_db()
        return quotes.of_scan(self.scanner, ScanScope(**scope), viewer)

    def start(self, budget=AMPLE, **scope):
        return scans.start(self.quote(**scope), budget, None)

    def work(self, scan):
        """One worker's turn. Gives the scan as it then is, or None if it is gone."""
        job.JOB.process(scan.pk)
        return Scan.objects.filter(pk=scan.pk).first()

    def scan(self, *replies, budget=AMPLE, **scope):
        self.fake.queue(*replies)
        return self.work(self.start(budget, **scope))

    def propose(self, *replies, **scope):
        self.fake.queue(*replies)
        quote = quotes.of_proposal(self.model, ScanScope(**scope), None)
        return self.work(scans.start(quote, AMPLE, None))

    def once(self, condition, action):
        """Act when the condition first holds, between two of the worker's looks around."""
        pending = [action]

        def is_asked():
            if pending and condition():
                pending.pop()()
            return False

        self._monkeypatch.setattr(shutdown, "is_asked", is_asked)

    @property
    def states(self):
        self.scanner.refresh_from_db()
        answers = self.scanner.answers.filter(version=self.scanner.version)
        return sorted(answers.values_list("state", flat=True))
