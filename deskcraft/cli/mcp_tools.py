"""The tools that `deskcraft agent mcp` offers. Each is the model of its arguments."""

from collections.abc import Iterator
from typing import Annotated, Any, get_args

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from evaluations.agents.remote.wire import MAX_ACTIONS
from vmcontrol.actions import Action

INSTRUCTIONS = (
    "You operate a desktop for a user. Call `observe` first: it gives the task and the screen. "
    "Every other tool takes one step, and gives the new screen with whatever the user has said. "
    "The user hears only what you send through these tools. They may interrupt, or ask for more "
    "after `done`, so go on until a tool says that the session has ended."
)
_PIXELS = {"coordinate": 2, "start_coordinate": 2, "region": 4}


def _names(kind: type[BaseModel]) -> tuple[str, ...]:
    return get_args(kind.model_fields["action"].annotation)


def _action_schema() -> dict[str, Any]:
    """One flat object, since many clients cannot pass a union or a tuple on to their model."""
    fields: dict[str, Any] = {}
    for kind in get_args(Action):
        for name, schema in kind.model_json_schema()["properties"].items():
            plain = schema.get("anyOf", [schema])[0]
            fields[name] = {key: plain[key] for key in ("type", "enum") if key in plain}
    for name, count in _PIXELS.items():
        fields[name] |= {"items": {"type": "number"}, "minItems": count, "maxItems": count}
    fields["action"]["enum"] = [name for kind in get_args(Action) for name in _names(kind)]
    fields["action"]["description"] = "\n".join(_signatures())
    return {"type": "object", "properties": fields, "required": ["action"]}


def _signatures() -> Iterator[str]:
    yield "Each action with its fields. Those in brackets may be left out."
    for kind in get_args(Action):
        own = {name: each for name, each in kind.model_fields.items() if name != "action"}
        fields = (name if each.is_required() else f"({name})" for name, each in own.items())
        yield f"{', '.join(_names(kind))}: {', '.join(fields) or 'no fields'}"


class Observe(BaseModel):
    """Wait for your turn, and get the screen and the user's messages. It takes no step."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Step(Observe):
    observation: int = Field(ge=1)
    """The number of the latest observation that you were given. Each allows one step."""
    message: str = ""
    """Said to the user with this step."""
    reasoning: str = ""
    """Recorded as this step's reasoning."""

    def entries(self) -> list[dict[str, Any]]:
        """The step's actions, as in a script file."""
        raise NotImplementedError


class Act(Step):
    """Use the mouse and the keyboard. The actions run in order, as one step.

    A point is [x, y] in pixels of the screen's image, and a region is [left, top, right, bottom].
    For `key`, text is a key or a combination, such as Return or ctrl+s. With a click, a drag or a
    scroll, it names the keys to hold. A duration is in seconds.
    """

    actions: list[Annotated[dict[str, Any], WithJsonSchema(_action_schema())]] = Field(
        min_length=1, max_length=MAX_ACTIONS
    )

    def entries(self) -> list[dict[str, Any]]:
        # Some models fill in every field of a flat schema.
        return [{k: v for k, v in each.items() if v is not None} for each in self.actions]


class Ask(Step):
    """Ask the user a question. If the answer has not come in time, call `observe` until it does."""

    question: str

    def entries(self) -> list[dict[str, Any]]:
        return [{"action": "ask", "text": self.question}]


class Done(Step):
    """Tell the user that the work is done. They may come back with more."""

    text: str = ""
    """Your report."""

    def entries(self) -> list[dict[str, Any]]:
        return [{"action": "done", "text": self.text}]


class Fail(Step):
    """Tell the user that the work cannot be done."""

    text: str = ""
    """Why not."""

    def entries(self) -> list[dict[str, Any]]:
        return [{"action": "fail", "text": self.text}]


TOOLS = {each.__name__.lower(): each for each in (Observe, Act, Ask, Done, Fail)}
