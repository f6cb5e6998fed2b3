# mypy: ignore-errors
"""Puts `ConvLabNLG` in a real ConvLab-3 agent, behind a scripted policy, and checks what the agent says.

Run it with ConvLab's Python, against a server:

    PYTHONPATH=everlearn/client python examples/convlab_agent.py http://127.0.0.1:8000
"""

import sys
from typing import Any

from convlab.dialog_agent import PipelineAgent
from convlab.policy import Policy
from convlab_nlg import ConvLabNLG

PRICE = {"intent": "inform", "domain": "hotel", "slot": "price", "value": "£92.50", "start": 0, "end": 6}
NIGHTS = {"intent": "request", "domain": "hotel", "slot": "nights"}

# Each action, and what its sentence must hold.
SCRIPT = [
    (
        [["Inform", "Hotel", "Name", "Alder Inn"], ["Inform", "Hotel", "Area", "north"]],
        ["Alder Inn", "north"],
    ),
    ({"categorical": [], "non-categorical": [PRICE], "binary": [NIGHTS]}, ["£92.50", "?"]),
    ([], []),
    ([["bye", "general", "none", "none"]], ["bye"]),
]


class ScriptedPolicy(Policy):
    def init_session(self) -> None:
        self.actions = (action for action, _ in SCRIPT)

    def predict(self, state: Any) -> Any:
        return next(self.actions)


agent = PipelineAgent(None, None, ScriptedPolicy(), ConvLabNLG(sys.argv[1]), "sys")
for action, parts in SCRIPT:
    sentence = agent.response([])
    print(f"{action}\n  {sentence!r}")
    if bool(sentence) != bool(parts) or not all(part in sentence for part in parts):
        sys.exit("That sentence is wrong.")
