"""A call that got no answer about a transaction raises one of these. A refusal or a failure is an `Outcome`."""

import math
from dataclasses import dataclass

from .crypto._format import is_number


@dataclass(eq=False)
class CounterfoilError(Exception):
    message: str
    code: str = "INVALID_REQUEST"
    """The gateway's code, or GATEWAY_UNREACHABLE or ANSWER_LOST when it gave no answer."""
    next_step: str = "Nothing was sent. Correct it."
    """A sentence that an agent can act on."""
    status: int | None = None
    """The HTTP status, if the gateway answered."""
    request_id: str | None = None
    """Finds the request in the gateway's log."""
    business_transaction_id: str | None = None
    busy_with: str | None = None
    """For TARGET_BUSY: the earlier transaction, if this caller may read it."""

    def __str__(self) -> str:
        return self.message


class ValidationError(CounterfoilError):
    """400 and 413, or a value that the client would not send."""


class AuthenticationError(CounterfoilError):
    """401"""


class AuthorizationError(CounterfoilError):
    """403"""


class NotFoundError(CounterfoilError):
    """404"""


class ConflictError(CounterfoilError):
    """409 and 422"""


class RateLimitError(CounterfoilError):
    """429"""


class InternalServerError(CounterfoilError):
    """500 and 503"""


class NetworkError(CounterfoilError):
    """The gateway could not be reached, and the call changed nothing."""


class OutcomeUnknownError(CounterfoilError):
    """The request may have taken effect, and its answer was lost. This is not a failure."""


_BY_STATUS: dict[int, type[CounterfoilError]] = {
    401: AuthenticationError,
    403: AuthorizationError,
    404: NotFoundError,
    409: ConflictError,
    422: ConflictError,
    429: RateLimitError,
}


def error_class_for(status: int) -> type[CounterfoilError]:
    return _BY_STATUS.get(status, InternalServerError if status >= 500 else ValidationError)


def within(option: str, value: float, least: float, most: float = math.inf) -> float:
    if is_number(value) and least <= value <= most:
        return value
    raise ValidationError(f"{option} must be a number from {least} to {most}.")
