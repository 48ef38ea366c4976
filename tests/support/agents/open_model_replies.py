"""What open models reply, in each dialect."""

from vmcontrol.scaling import View

VIEW = View((1000, 1000), (1000, 1000))
CLICK = {"action": "left_click", "coordinate": [70, 42]}
DONE = {"action": "done", "text": "Done."}
