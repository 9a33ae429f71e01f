"""The client of a Counterfoil gateway. See also `counterfoil.tools` and `counterfoil.crypto`."""

from .client import CounterfoilClient
from .documents import ExecutionStatus, IntentState
from .errors import (
    AuthenticationError,
    AuthorizationError,
    ConflictError,
    CounterfoilError,
    InternalServerError,
    NetworkError,
    NotFoundError,
    OutcomeUnknownError,
    RateLimitError,
    ValidationError,
)
from .outcomes import Executed, Failed, NotExecuted, Outcome, Pending, Unknown

__all__ = [
    "AuthenticationError",
    "AuthorizationError",
    "ConflictError",
    "CounterfoilClient",
    "CounterfoilError",
    "Executed",
    "ExecutionStatus",
    "Failed",
    "IntentState",
    "InternalServerError",
    "NetworkError",
    "NotExecuted",
    "NotFoundError",
    "Outcome",
    "OutcomeUnknownError",
    "Pending",
    "RateLimitError",
    "Unknown",
    "ValidationError",
]
