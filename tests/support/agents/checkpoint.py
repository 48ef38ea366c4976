"""An agent class in OSWorld's style that misspells a word, and names its model at every step."""

import time


class Agent:
    def __init__(self, model, typo):
        self.model, self.typo = model, typo

    def reset(self):
        self.has_typed = False

    def predict(self, instruction, obs):
        save = "pyautogui.hotkey('ctrl', 's')"
        if "took over the desktop" in instruction:
            actions = [save, "DONE"]
        elif "spelling" in instruction:
            actions = ["pyautogui.hotkey('ctrl', 'a')\npyautogui.write('hello')", save, "DONE"]
        elif self.has_typed:
            # It thinks until it is interrupted.
            time.sleep(300)
            actions = ["FAIL"]
        else:
            self.has_typed, actions = True, [f"pyautogui.write({self.typo!r})"]
        reply = f"Thought: As {self.model}, I know what to do.\nAction: {'; '.join(actions)}"
        content = [{"type": "image", "image": obs["screenshot"]}, {"text": instruction}]
        messages = [{"role": "system", "content": "The lab's own prompt."}]
        request = {
            "model": self.model,
            "messages": [*messages, {"role": "user", "content": content}],
        }
        self.exchange = {"request": request, "reply": reply}
        return reply, actions

    def last_exchange(self):
        return self.exchange

    def spell_actions(self, actions, screen_size):
        if all(each["action"] == "type" for each in actions):
            return "Action: " + "; ".join(f"pyautogui.write({each['text']!r})" for each in actions)
        return None
