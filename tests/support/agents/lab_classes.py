"""Agent classes in OSWorld's style, for a process of their own. They tell what they were given."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path


class Plain:
    """The last line of an instruction that begins with `!` is Python, which `predict` returns."""

    def __init__(self, observation_type="screenshot", screen_size=(1920, 1080)):
        self.observation_type, self.screen_size = observation_type, screen_size
        self.calls, self.plan = [], []

    def reset(self, _logger=None):
        _logger.info("reset")
        self.calls.append("reset")

    def predict(self, instruction, obs):
        print("a print that is no reply")
        os.write(1, b"\x1e{native code's print\n")
        calls, self.calls = self.calls, []
        self.told = {"calls": calls, "instruction": instruction, "pid": os.getpid()}
        order = next((line[1:] for line in instruction.splitlines() if line[:1] == "!"), "")
        return eval(order or "self.tell()", globals(), {"self": self, "obs": obs})

    def tell(self, *actions, **more):
        return {"reasoning": json.dumps({**self.told, **more})}, list(actions or ["WAIT"])


class Hooked(Plain):
    def reset(self, runtime_logger, vm_ip):
        self.calls.append("reset")

    def set_interactive_prompt(self, enable):
        self.calls.append(f"interactive {enable}")

    def set_gui_only_constraint(self, related_apps):
        self.calls.append(f"gui only {related_apps}")

    def clear_terminal_state(self):
        self.calls.append("clear_terminal_state")

    def clear_done_from_history(self):
        self.calls.append("clear_done_from_history")

    def receive_user_message(self, message):
        self.calls.append(message)


class ReadsOnce:
    """Like an agent that keeps a conversation with its model."""

    def reset(self):
        self.conversation = []

    def predict(self, task, obs):
        if not self.conversation:
            self.conversation.append(task)
        return {"reasoning": json.dumps({"instruction": self.conversation[0]})}, ["WAIT"]


class Stepping:
    """It has no reset, and passes its actions to the environment itself."""

    def __init__(self, env):
        self.env, self.results = env, []

    def predict(self, instruction, obs):
        reply = {"reasoning": json.dumps({"results": self.results}), "state_correct": True}
        return reply, [{"action": "pyautogui.click()", "call_id": "a"}]

    def step(self, action):
        obs, *_ = self.env.step(action["action"], 0)
        self.results.append([action["call_id"], obs["screenshot"].decode()])


class Trainable(Plain):
    """It has both hooks for training data. An order may set `exchange` to something else."""

    def predict(self, instruction, obs):
        content = [{"type": "image", "image": obs["screenshot"]}, {"text": instruction}]
        request = {"messages": [{"role": "user", "content": content}], "api_key": "abc"}
        self.exchange = {"request": request, "reply": f"Thought: {os.environ.get('LAB_KEY')}"}
        return super().predict(instruction, obs)

    def last_exchange(self):
        return self.exchange() if callable(self.exchange) else self.exchange

    def spell_actions(self, actions, screen_size):
        return f"{screen_size[0]}: " + "; ".join(each["text"] for each in actions)


def stall(flag):
    """Only the first time."""
    if not Path(flag).exists():
        Path(flag).touch()
        time.sleep(600)


def die_once(flag):
    if not Path(flag).exists():
        Path(flag).touch()
        os._exit(9)


def start_a_child():
    return subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"]).pid
