"""The settings of the learned designers, and the published ones behind `preset: paper`."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, model_validator

from testbed import Designer

Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0)]
Width = Annotated[int, Field(ge=1, le=2048)]


class AgentOptions(Designer.Options):
    """What both agents take. A key that is given wins over the preset."""

    paper: ClassVar[Mapping[str, Any]] = {}

    preset: Literal["default", "paper"] = Field(
        "default", description="paper: the published networks, rewards and settings"
    )
    train: bool = Field(True, description="false: the same search with the untrained network")
    learning_rate: float = Field(1e-2, gt=0, le=1, description="Adam's step size")
    gamma: float = Field(0.8, ge=0, lt=1, description="the discount of later rewards")
    preference: tuple[Weight, Weight] = Field(
        (1.0, 0.1), description="the weights of the delay reward and of the link reward"
    )
    hidden: Annotated[tuple[Width, ...], Field(min_length=1, max_length=8)] | None = Field(
        None, description="the widths of the hidden layers; by default the preset's"
    )
    worlds: Annotated[int, Field(ge=1, le=256)] | None = Field(
        None, description="episodes played side by side; by default fewer as the nodes grow"
    )
    episode_steps: Annotated[int, Field(ge=1, le=10**9)] | None = Field(
        None, description="the length of an episode; by default the preset's"
    )

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and given.get("preset") == "paper":
            return {**cls.paper, **given}
        return given

    @model_validator(mode="after")
    def _wants_something(self) -> "AgentOptions":
        if not any(self.preference):
            raise ValueError("preference is [0, 0]; give the delay or the links a weight above 0")
        return self


class DqnOptions(AgentOptions):
    paper: ClassVar[Mapping[str, Any]] = {
        "learning_rate": 1e-4,
        "gamma": 0.99,
        "preference": (1.0, 1.0),
        "greedy": 0.88,
        "temperature": 0.0,
        "double": False,
    }

    greedy: Share = Field(1.0, description="the chance of following Q; else a random action")
    temperature: Weight = Field(0.02, description="above 0, Q is followed by a softmax")
    double: bool = Field(True, description="Double DQN's targets")


class MovPpoOptions(AgentOptions):
    paper: ClassVar[Mapping[str, Any]] = {
        "learning_rate": 3e-4,
        "gamma": 0.99,
        "preference": (0.5, 0.5),
        "gae_lambda": 0.95,
        "entropy": 0.0,
        "epochs": 10,
    }

    gae_lambda: Share = Field(0.6, description="how far advantages trust rewards over the critics")
    clip: float = Field(0.2, gt=0, le=1, description="the bound on a policy update")
    entropy: Weight = Field(0.04, description="the bonus for keeping choices open")
    epochs: int = Field(1, ge=1, le=100, description="passes over each batch of experience")
