"""The gateway's other answers. Each is the `dict` that it sent, with typed attributes."""

from datetime import datetime
from typing import Literal

from ._view import JsonObject, View
from .documents import (
    ApprovalRequest,
    Approvers,
    Decision,
    ExecutionStatus,
    FinalizationMode,
    Intent,
    IntentState,
    Resolution,
    Resolved,
    TrustRecord,
)
from .outcomes import Probe, WaitingFor


class _Page(View):
    next_cursor: str | None


class TransactionSummary(View):
    business_transaction_id: str
    execution_status: ExecutionStatus
    state: IntentState | None
    waiting_for: WaitingFor | None
    attention: Literal["UNKNOWN", "OVERDUE", "CONTRADICTED", "RECORD_MISSING"] | None
    action: str
    target: str
    parameters: JsonObject | None
    submitted_by: str
    tenant: str | None
    created_at: datetime


class TransactionPage(_Page):
    transactions: list[TransactionSummary]


class TransactionDetail(TransactionSummary):
    since: datetime
    reason: str | None
    provider_reference: str | None
    decision: Decision | None
    connector: str | None
    destination: JsonObject | None
    reference: str | None
    where_to_look: str | None
    can_probe: bool
    last_probe: Probe | None
    next_probe_at: datetime | None
    authorization_expires_at: datetime | None
    erased: bool | None


class AttentionPage(_Page):
    transactions: list[TransactionDetail]


class TimelineEntry(View):
    kind: str
    hash: str
    at: datetime
    document: JsonObject | None
    absent: Literal["WITHHELD", "UNSIGNED"] | None


class Timeline(TransactionDetail):
    documents: list[TimelineEntry]


class IntentStatus(View):
    state: IntentState
    execution_status: ExecutionStatus
    finalization_mode: FinalizationMode | None
    trust_record_id: str | None
    released_at: datetime | None
    finalized_at: datetime | None
    failure_reason: str | None
    resolution: Resolved | None
    resolution_note: str | None
    resolved_by: str | None
    resolved_at: datetime | None


class IntentView(View):
    intent: Intent
    status: IntentStatus
    resolution: Resolution | None


class IntentPage(_Page):
    intents: list[IntentView]


class FinalizeAnswer(IntentView):
    outcome: Literal["FINALIZED", "ALREADY_FINALIZED"]
    trust_record: TrustRecord


class ResolveAnswer(IntentView):
    outcome: Literal["RESOLVED", "ALREADY_RESOLVED"]


class IntentCheck(View):
    """True in an `if` only when the intent is valid."""

    valid: bool

    def __bool__(self) -> bool:
        return self.valid is True


class ApprovalView(View):
    business_transaction_id: str
    origin: str
    request: ApprovalRequest
    description: str | None
    rule: JsonObject | None
    approved_by: list[str]
    cannot_sign: str | None
    earlier: list[TransactionSummary] | None


class ApprovalPage(_Page):
    approvals: list[ApprovalView]


class DryRunAnswer(View):
    outcome: Literal["allow", "deny", "require-approval"]
    rule: str | None
    policy: JsonObject
    signals: JsonObject
    approvers: Approvers | None
    code: str | None
    reason: str | None


class ActionView(View):
    name: str
    description: str
    parameters: JsonObject
    target: JsonObject | None
    signals: dict[str, JsonObject]


class Identity(View):
    origin: str
    name: str
    human: bool
    roles: list[str]
    tenant: str | None
    actions: list[ActionView]


class Pause(View):
    action: str | None
    reason: str | None
    by: str
    since: datetime


class PauseView(View):
    pauses: list[Pause]
    restored_backup: str | None


class Overview(PauseView):
    now: datetime
    outcomes: list[JsonObject]
    needs_attention: int
    awaiting_approval: int
    actions: list[str]
    limits: list[JsonObject]
    connectors: list[JsonObject]


class ChangeView(View):
    proposal_hash: str
    proposal: JsonObject
    current: JsonObject | None
    approved_by: list[str]
    approvals_needed: int


class ChangePage(View):
    changes: list[ChangeView]


class ChangeAnswer(View):
    outcome: Literal["APPLIED", "UNCHANGED", "WAITING", "REJECTED", "SUPERSEDED"]
    waiting: ChangeView | None


class KeyView(View):
    key_id: str
    algorithm: str
    pem: str
    status: Literal["ACTIVE", "RETIRED", "REVOKED"]
    tenant: str | None
    created_at: datetime


class Health(View):
    status: Literal["UP"]


class Readiness(View):
    status: Literal["READY", "NOT_READY"]
    reason: str | None
    paused: str | None
