"""`result.json`, as typed values."""

from dataclasses import dataclass, field, is_dataclass
from typing import Any, Literal, get_args

from briskfit.runs.identity import Identity
from briskfit.scores import Score

FORMAT = 2
Status = Literal["finished", "failed", "interrupted"]
StopReason = Literal["plateau", "epochs", "max_steps", "callback", "error"]
# One a batch, as Lightning does; in bursts; or in bursts that replay a CUDA graph.
Stepping = Literal["single", "bursts", "graph"]


@dataclass
class MemberResult:
    steps: int
    best_step: int  # that of its chosen weights
    stop_reason: StopReason
    val: Score | None = None
    test: Score | None = None


@dataclass
class Baseline:
    val: Score | None
    test: Score | None
    p_value: float | None  # of its difference from the network on the test rows
    measure: str = "accuracy"  # in which they are compared: see `Score.yardstick`


@dataclass
class OperatingPoint:
    """What predicting the rarer of two classes from this probability on gives."""

    threshold: float
    precision: float
    recall: float


@dataclass
class DataFacts:
    name: str
    rows: int
    train_rows: int
    classes: list[Any]
    features: list[str]
    ignored: dict[str, str]
    target: str | None
    picture_shape: tuple[int, int, int] | None
    notes: list[str]


@dataclass(kw_only=True)
class Result:
    format: int = FORMAT
    status: Status = "interrupted"
    stop_reason: StopReason | None = None
    error: str | None = None
    steps: int = 0
    resumed_from_step: int | None = None
    train_seconds: float = 0.0
    val: Score | None = None
    test: Score | None = None
    baselines: dict[str, Baseline] = field(default_factory=dict)
    importance: dict[str, float] | None = None
    rare: int | None = None  # the position of the class with the fewest training rows
    decision: list[float] | None = None  # the model's weights for the classes, if it has a rule
    threshold: float | None = None  # the same rule, for the rarer of two classes
    flattery: float | None = None  # what `val` gained in the metric from choosing the rule itself
    operating_points: list[OperatingPoint] = field(default_factory=list)  # on the validation rows
    parameters: int
    device: str
    stepping: Stepping = "bursts"
    data: DataFacts
    steps_per_epoch: int
    planned_steps: int
    threads: int
    command: str
    sweep: str | None = None  # the sweep with fresh=true that trained it
    versions: dict[str, str]
    identity: Identity
    members: list[MemberResult] = field(default_factory=list)

    @property
    def is_finished(self) -> bool:
        return self.status == "finished"

    @property
    def metric(self) -> str:
        return self.identity.settings.get("metric", "accuracy")

    def to_plain(self) -> dict[str, Any]:
        plain = _plain(self)
        if self.error is None:
            del plain["error"]
        return plain

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Result":
        if plain["status"] not in get_args(Status):
            raise ValueError(f"its status is {plain['status']!r}")
        parts: dict[str, Any] = {
            "baselines": {key: Baseline(**_scored(one)) for key, one in plain["baselines"].items()},
            "members": [MemberResult(**_scored(one)) for one in plain["members"]],
            "operating_points": [OperatingPoint(**at) for at in plain.get("operating_points", ())],
            "data": DataFacts(**plain["data"]),
            "identity": Identity(**plain["identity"]),
        }
        return cls(**_scored(plain) | parts)


def _scored(plain: dict[str, Any]) -> dict[str, Any]:
    return plain | {part: plain[part] and Score.from_plain(plain[part]) for part in ("val", "test")}


def _plain(value: Any) -> Any:
    if isinstance(value, Score):
        return value.to_plain()
    if isinstance(value, dict):
        return {key: _plain(one) for key, one in value.items()}
    if is_dataclass(value):
        return _plain(vars(value))
    return [_plain(one) for one in value] if isinstance(value, list) else value
