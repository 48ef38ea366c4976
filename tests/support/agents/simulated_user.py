"""A simulated user and the session that it answers in."""

import json

from evaluations.agents import registry
from evaluations.protocol.commands import apply_command
from evaluations.protocol.plan import AgentConfig, Phase
from evaluations.users.model import ModelUser
from tests.support.agents.in_memory import Table

ASK = {"action": "ask", "text": "What else will you want?"}
PHASES = [Phase(instruction=text) for text in ("Write ALPHA.", "Add BRAVO.", "Add CHARLIE.")]


class Scene(Table):
    def __init__(self, model, *script, phases=PHASES, **plan):
        plan["agent"] = AgentConfig(kind="script", script=script)
        agent = registry.create_agent(plan["agent"])
        config = model.config()
        plan |= {"user": "model", "user_model": config, "persona": {"manner": "curt"}}
        super().__init__(agent, phases=phases, **plan)
        self.model, self.user = model, ModelUser(config, self.store)

    def queue(self, *replies):
        texts = (reply if isinstance(reply, str) else json.dumps(reply) for reply in replies)
        self.model.fake.queue(*map(self.model.say, texts))

    def respond(self, *replies):
        self.queue(*replies)
        reply = self.user.respond(self.run().cue, self.cancel)
        self.append(reply.exchange, *apply_command(self.state, reply.command))
        return reply


def move(name, message="Fine."):
    return {"move": name, "message": message, "explanation": "So it seems."}
