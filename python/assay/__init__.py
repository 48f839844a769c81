"""What a model checkpoint is, whether it is sound, and what is in its weights, without loading it.

>>> model = assay.open("model.gguf")
>>> model.info.parameters
>>> model.check().passed
>>> model.read("token_embd.weight")
"""

from ._errors import AssayError, DamagedError, DamageWarning, NotFoundError, UnreachableError, UsageError
from ._model import Model, check, open, run, tensor_map
from ._native import Tensor
from ._native import version as __version__
from ._results import Check, Diff, Finding, Fit, Hash, Info, Result, Stats, TensorDiff, TensorStats

__all__ = [
    "AssayError",
    "Check",
    "DamageWarning",
    "DamagedError",
    "Diff",
    "Finding",
    "Fit",
    "Hash",
    "Info",
    "Model",
    "NotFoundError",
    "Result",
    "Stats",
    "Tensor",
    "TensorDiff",
    "TensorStats",
    "UnreachableError",
    "UsageError",
    "__version__",
    "check",
    "open",
    "run",
    "tensor_map",
]
