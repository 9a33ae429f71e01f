"""Signed documents. Each is the whole `dict` that was signed, with attributes for the members in common use."""

from datetime import datetime
from enum import Enum
from typing import Literal

from ._view import JsonObject, View

FinalizationMode = Literal["INLINE", "REPAIRED", "RECONCILED"]
Resolved = Literal["EXECUTED", "NOT_EXECUTED"]
Settled = Literal["EXECUTED", "FAILED", "NOT_EXECUTED"]


class _TextEnum(str, Enum):
    def __str__(self) -> str:
        return str(self.value)


class ExecutionStatus(_TextEnum):
    """What happened in the world."""

    EXECUTED = "EXECUTED"
    FAILED = "FAILED"
    NOT_EXECUTED = "NOT_EXECUTED"
    PENDING = "PENDING"
    UNKNOWN = "UNKNOWN"


class IntentState(_TextEnum):
    """How far the evidence got."""

    PREPARED = "PREPARED"
    RELEASED = "RELEASED"
    FINALIZED = "FINALIZED"
    ERRORED = "ERRORED"
    RESOLVED = "RESOLVED"
    NOT_RELEASED = "NOT_RELEASED"


class Transaction(View):
    business_transaction_id: str
    action: str
    target: str
    parameters: JsonObject


class Decision(View):
    policy_name: str
    policy_version: str
    policy_content_hash: str
    rule: str | None
    caller: JsonObject
    signals: JsonObject
    signal_origins: JsonObject
    repeat_of: str | None
    approvals: list[JsonObject]
    decided_at: datetime


class Approvers(View):
    role: str
    count: int


class _TargetReport(View):
    status: ExecutionStatus
    provider_reference: str | None
    result: JsonObject | None
    reason: str | None


class Execution(_TargetReport):
    connector: str
    reference: str
    answered_at: datetime
    finalization_mode: FinalizationMode


class _AboutTransaction(View):
    business_transaction_id: str
    created_at: datetime


class _Decided(_AboutTransaction):
    transaction: Transaction
    decision: Decision


class Intent(_AboutTransaction):
    intent_id: str
    decision_id: str
    authorization_id: str
    policy_name: str
    policy_version: str
    policy_content_hash: str | None
    signals_hash: str | None
    business_transaction_hash: str
    action: str
    target: str
    submitted_by: str | None
    granted_capability: str | None
    intent_hash: str


class TrustRecord(_Decided):
    trust_record_id: str
    authorization: JsonObject
    intent_hash: str
    execution: Execution
    trust_record_hash: str


class Refusal(_Decided):
    code: str
    reason: str
    limit: str | None
    duplicate_of: str | None


class ApprovalRequest(_Decided):
    approvers: Approvers
    expires_at: datetime


class Resolution(_AboutTransaction):
    resolution: Resolved
    note: str
    resolved_by: str


class Finding(_AboutTransaction, _TargetReport):
    source: Literal["PROBE", "LATE_ANSWER", "PERSON"]
    found_by: str | None
    note: str | None


class Receipt(View):
    """Proves that a record is in the log. It says nothing of the transaction's present status."""

    leaf: str
    index: int
    proof: list[str]
    checkpoint: str
    trust_record: TrustRecord | None
