"""What the commands return. The annotations name the fields of their JSON, most telling first."""

from __future__ import annotations

from ._record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Damage(Record):
    """Something wrong with a model's files."""

    severity: str
    rule: str
    message: str
    files: list[str]


class Result(Record):
    """A command's result. `str()` gives the text that the command prints."""

    source: str
    damage: list[Damage]

    def __init__(self, fields: dict[str, Any], text: str, exit_status: int, messages: list[str]) -> None:
        super().__init__(fields)
        self._text = text
        self.exit_status = exit_status
        """The command's: 0 fine, 1 an error or a difference was found, 2 a part could not be read."""
        self.messages = messages
        """What the command prints on standard error."""

    def __str__(self) -> str:
        return self._text.rstrip("\n")


class TypeShare(Record):
    """The weights of one type."""

    name: str
    count: int
    parameters: int | None
    bytes: int | None
    share: float


class Info(Result):
    """What a model is. `parameters` counts packed weights unpacked, and is None if it can't be known."""

    name: str | None
    format: str | None
    architecture: str | None
    parameters: int | None
    tensor_count: int
    tensor_bytes: int | None
    bits_per_weight: float | None
    kind: str
    active_parameters: int | None
    classes: list[str]
    base_models: list[str]
    dtype: str | None
    file_type: str | None
    files: int
    file_bytes: int
    tokenizer: str | None
    types: list[TypeShare]
    dimensions: dict[str, Any]
    quantization: dict[str, Any] | None


class Fix(Record):
    """A setting that the weights fit: `model.check(set={fix.key: fix.value})` tries it."""

    key: str
    value: Any


class Detail(Record):
    """A line of a finding's explanation, such as the "stored" or the "expected" shape."""

    label: str
    text: str


class Finding(Record):
    """One cause, with every tensor that it touches. `severity` is "error", "warning" or "note"."""

    severity: str
    rule: str
    message: str
    tensors: list[str]
    fixes: list[Fix]
    details: list[Detail]


class Coverage(Record):
    """How many stored tensors had their shapes checked, and by whose rules."""

    checked: int
    total: int
    rules: str | None


class Check(Result):
    """What `check` found."""

    verdict: str
    findings: list[Finding]
    coverage: Coverage

    @property
    def passed(self) -> bool:
        """No error was found; with `strict`, no warning either, and there were rules to check by."""
        return self.exit_status == 0

    def __bool__(self) -> bool:
        return self.passed


class TensorStats(Record):
    """`count` is of all values, and the measures are of the finite ones. `std` is of the population."""

    name: str
    type: str
    count: int | None
    l2: float | None
    mean: float | None
    std: float | None
    min: float | None
    max: float | None
    mean_abs: float | None
    max_abs: float | None
    zeros: int | None
    nan: int | None
    inf: int | None
    suspect: str | None
    not_decoded: str | None


class Update(Record):
    """One module of a LoRA. `l2` is the Frobenius norm of scale x B A."""

    name: str
    rank: int
    scale: float | None
    l2: float | None


class Stats(Result):
    """The measures of each weight, and of them all."""

    tensors: list[TensorStats]
    total: TensorStats
    updates: list[Update] | None


class TensorDiff(Record):
    """A tensor that both models have, under its name in the first."""

    name: str
    status: str
    identical: bool | None
    max_abs: float | None
    relative: float | None
    rmse: float | None
    cosine: float | None


class Diff(Result):
    """What differs between two models."""

    differs: bool
    summary: str
    only_in_a: list[str]
    only_in_b: list[str]
    tensors: list[TensorDiff]
    settings: list[dict[str, Any]]


class TensorDigest(Record):
    """The digest of a tensor's stored bytes, in hex."""

    name: str
    digest: str | None


class Hash(Result):
    """`model` is a digest of the sorted names, types, shapes and digests."""

    model: str | None
    algorithm: str
    tensors: list[TensorDigest]


class Fit(Result):
    """The memory that a model needs. `fits` and `longest_context` are None without a budget."""

    weights_bytes: int | None
    cache_bytes: int | None
    total_bytes: int | None
    context: int | None
    fits: bool | None
    longest_context: int | None
