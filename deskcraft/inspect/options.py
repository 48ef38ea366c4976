"""Which desktop a sample gets."""

import tomllib
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from evaluations.guardrails.choice import Domains
from vmcontrol.actions import describe_problems
from vmcontrol.interfaces import DesktopSpec, NetworkMode, NetworkRules

BackendName = Literal["sandbox", "libvirt"]


class DesktopOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    backend: BackendName = "sandbox"
    image: str = ""
    width: int = 1920
    height: int = 1080
    network: NetworkMode = "none"
    allow: Domains = ()

    @model_validator(mode="after")
    def _all_take_effect(self) -> Self:
        if self.allow and self.network == "none":
            raise ValueError("allow needs the network allowlist or open")
        return self

    @property
    def spec(self) -> DesktopSpec:
        rules = NetworkRules(self.network, self.allow)
        return DesktopSpec(self.width, self.height, self.image, rules)


def read_options(config: object) -> DesktopOptions:
    """From the options themselves, their fields, `BACKEND[:IMAGE]` or a TOML file's path."""
    try:
        return DesktopOptions.model_validate(
            _fields(config) if isinstance(config, str) else config or {}
        )
    except ValidationError as error:
        cause = describe_problems(error)
    except (OSError, tomllib.TOMLDecodeError) as error:
        cause = f"{config}: {error}"
    raise ValueError(f"The desktop's options are not valid: {cause}")


def _fields(text: str) -> dict[str, object]:
    if text.endswith(".toml"):
        return tomllib.loads(Path(text).read_text())
    # Inspect makes a path of it if the task's folder holds something of that name.
    backend, _, image = Path(text).name.partition(":")
    return {"backend": backend, "image": image}
