"""Where a transaction stands: one class for each status, to `match` on."""

from datetime import datetime
from typing import Literal, final

from ._view import JsonObject, View
from .documents import Approvers, ExecutionStatus, Finding, IntentState, Refusal, Resolution, TrustRecord

WaitingFor = Literal["APPROVAL", "TARGET"]


class ApprovalProgress(Approvers):
    approved_by: list[str]
    expires_at: datetime


class Probe(View):
    status: str
    reason: str | None


class _Answer(View):
    business_transaction_id: str
    execution_status: ExecutionStatus
    state: IntentState | None
    provider_reference: str | None
    trust_record: TrustRecord | None
    resolution: Resolution | None
    findings: list[Finding] | None
    """What was learnt later. The last one gives the status."""
    contradicted: bool | None
    """True if the status was overturned, and nobody has acknowledged that yet."""
    erased: bool | None
    stored: bool | None
    """False if the database was down. The gateway holds this answer until it is back."""
    probe: Probe | None
    """Only in the answer to `probe`."""

    @property
    def is_settled(self) -> bool:
        return not isinstance(self, Pending | Unknown)


class _Explained(_Answer):
    code: str
    error: str
    next_step: str


@final
class Executed(_Answer):
    """The target did it."""


@final
class Pending(_Answer):
    """A person or the target has it, and it goes on by itself."""

    waiting_for: WaitingFor
    approval: ApprovalProgress | None
    next_step: str


@final
class NotExecuted(_Explained):
    """It was refused, or provably never took effect."""

    refusal: Refusal | None
    duplicate_of: str | None


@final
class Failed(_Explained):
    """The target said no."""


@final
class Unknown(_Explained):
    """It may have gone through. Never send it under a new id."""


Outcome = Executed | Pending | NotExecuted | Failed | Unknown

_BY_STATUS: dict[str, type[Outcome]] = {
    "EXECUTED": Executed,
    "PENDING": Pending,
    "NOT_EXECUTED": NotExecuted,
    "FAILED": Failed,
    "UNKNOWN": Unknown,
}


def is_outcome_of(business_transaction_id: str, body: object) -> bool:
    return (
        isinstance(body, dict)
        and body.get("businessTransactionId") == business_transaction_id
        and str(body.get("executionStatus")) in _BY_STATUS
    )


def outcome_of(body: JsonObject) -> Outcome:
    return _BY_STATUS[body["executionStatus"]](body)
