import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

import pytest

from counterfoil import (
    AuthenticationError,
    AuthorizationError,
    ConflictError,
    CounterfoilClient,
    Executed,
    ExecutionStatus,
    Failed,
    InternalServerError,
    NotExecuted,
    NotFoundError,
    Pending,
    Unknown,
    ValidationError,
)
from counterfoil._view import View, _annotations_of
from counterfoil.crypto import verify_checkpoint, verify_consistency, verify_document, verify_json

NEEDS_MANAGER = 200_000


def whole(view):
    """Reads every attribute, and fails if the gateway left out one that is not optional."""
    for name, annotation in _annotations_of(type(view)).items():
        value = getattr(view, name)
        assert value is not None or type(None) in getattr(annotation, "__args__", ()), f"{type(view)} lacks {name}"
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, View):
                whole(each)
    return view


def test_a_refund_leaves_evidence_that_verifies_after_it_is_saved(agent, refund):
    request = refund(reason="₹ \0 \u2028 😀")
    outcome = whole(agent.execute(**request, signals={"customerVerified": True}))
    transaction_id = outcome.business_transaction_id
    assert isinstance(outcome, Executed)
    assert outcome.provider_reference == f"rf_{transaction_id}"
    assert outcome.trust_record.transaction.parameters == request["parameters"]
    assert agent.execute(**request) == agent.transaction(transaction_id) == pickle.loads(pickle.dumps(outcome))

    intent = whole(agent.execution_intent(transaction_id)).intent
    for document in (intent, agent.trust_record(transaction_id), whole(agent.receipt(transaction_id))):
        assert verify_json(json.dumps(document), agent.keys()).errors == []
    assert agent.verify_execution_intent(intent)
    assert not agent.verify_execution_intent({**intent, "target": "another"})
    with pytest.raises(AttributeError, match="provider_referense"):
        _ = outcome.provider_referense


def test_each_status_is_returned_as_its_own_class(agent, refund):
    requests = [refund(amount=9_000_000), refund("declined"), refund("held"), refund("dropped")]
    outcomes = [whole(agent.execute(**request)) for request in requests]
    assert [type(outcome) for outcome in outcomes] == [NotExecuted, Failed, Pending, Unknown]
    assert [outcome.is_settled for outcome in outcomes] == [True, True, False, False]
    assert outcomes[0].code == "POLICY_DENIED"
    assert verify_document(outcomes[0].refusal, agent.keys())


def test_a_twin_runs_only_when_it_names_the_earlier_one(agent, refund):
    first = agent.execute(**(request := refund()))
    twin = agent.execute(**{**refund(), "target": request["target"]})
    assert (twin.code, twin.duplicate_of) == ("DUPLICATE_SUSPECTED", first.business_transaction_id)
    repeat = agent.execute(**{**refund(), "target": request["target"]}, repeat_of=twin.duplicate_of)
    assert repeat.waiting_for == "APPROVAL"
    assert agent.withdraw(repeat.business_transaction_id).code == "APPROVAL_WITHDRAWN"


def test_waiting_ends_when_a_person_approves(agent, manager, deployment, refund):
    transaction_id = whole(agent.execute(**refund(amount=NEEDS_MANAGER))).business_transaction_id
    assert agent.wait(transaction_id, timeout_seconds=0.05).approval.role == "manager"
    assert transaction_id in [each.business_transaction_id for each in whole(manager.approvals()).approvals]
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(agent.wait, transaction_id, timeout_seconds=30)
        manager.approve(manager.approval(transaction_id), private_key=deployment["manager"]["privateKey"])
        assert isinstance(waiting.result(), Executed)


def test_a_verdict_holds_only_for_what_was_shown_and_the_persons_own_key(agent, manager, deployment, refund):
    transaction_id = agent.execute(**refund(amount=NEEDS_MANAGER)).business_transaction_id
    key, shown, altered = deployment["manager"]["privateKey"], *(manager.approval(transaction_id) for _ in range(2))
    altered["request"]["transaction"]["parameters"]["amount"] = 1
    for view, private_key in [(altered, key), (shown, deployment["admin"]["privateKey"])]:
        with pytest.raises(AuthorizationError) as raised:
            manager.approve(view, private_key=private_key)
        assert raised.value.code == "APPROVAL_INVALID"
    with pytest.raises(ValidationError, match="Ed25519 private key"):
        manager.approve(shown, private_key=key[:60])
    assert manager.reject(shown, private_key=key, reason="Not delivered back.").code == "APPROVAL_REJECTED"


def test_an_operator_settles_an_unknown_outcome(agent, manager, refund):
    transaction_id = agent.execute(**(request := refund("dropped"))).business_transaction_id
    with pytest.raises(ConflictError) as raised:
        agent.execute(**{**refund(), "target": request["target"]})
    assert (raised.value.code, raised.value.busy_with) == ("TARGET_BUSY", transaction_id)

    intents = whole(manager.unfinalized_execution_intents()).intents
    assert (transaction_id, "ERRORED") in [(i.intent.business_transaction_id, i.status.state.value) for i in intents]
    assert transaction_id in [each.business_transaction_id for each in whole(manager.attention()).transactions]
    assert manager.probe(transaction_id).probe.status == "NOT_SEEN"
    with pytest.raises(ConflictError):
        manager.finalize_execution_intent(transaction_id)

    resolved = whole(manager.resolve_execution_intent(transaction_id, resolution="EXECUTED", note="It is there."))
    assert (resolved.outcome, resolved.status.resolved_by) == ("RESOLVED", "store-manager")
    assert verify_document(resolved.resolution, agent.keys())


def test_an_operator_corrects_an_outcome(agent, manager, refund):
    transaction_id = agent.execute(**refund("declined")).business_transaction_id
    assert whole(manager.correct(transaction_id, status="EXECUTED", note="It went through after all.")).contradicted
    assert not manager.acknowledge(transaction_id).contradicted

    entries = [entry for entry in whole(manager.timeline(transaction_id)).documents if entry.document]
    kinds = {verify_document(entry.document, agent.keys()) and entry.kind for entry in entries}
    assert kinds == {"authorization", "intent", "trust-record", "finding", "acknowledgement"}


def test_finalizing_a_recorded_intent_changes_nothing(agent, manager, refund):
    outcome = agent.execute(**refund())
    answer = whole(manager.finalize_execution_intent(outcome.business_transaction_id))
    assert (answer.outcome, answer.trust_record) == ("ALREADY_FINALIZED", outcome.trust_record)


def test_a_pause_is_told_at_once_and_leaves_the_id_unused(lossy, manager, refund):
    (agent, transport), request = lossy(0), refund()
    assert whole(manager.pause("shop:refund", reason="Stocktaking")).pauses[0].by == "store-manager"
    try:
        with pytest.raises(InternalServerError) as raised:
            agent.execute(**request)
    finally:
        manager.resume("shop:refund")
    assert (raised.value.code, raised.value.status, len(transport.bodies)) == ("PAUSED", 503, 1)
    assert isinstance(agent.execute(**request), Executed)


def test_an_admin_signs_a_change(connect, deployment):
    admin = connect("admin")
    (shown,) = whole(admin.changes()).changes
    assert admin.approve_change(shown, private_key=deployment["admin"]["privateKey"]).outcome == "APPLIED"


def test_lists_are_filtered_and_paged(agent, refund):
    ids = [agent.execute(**refund()).business_transaction_id for _ in range(2)]
    page = whole(agent.transactions(status=ExecutionStatus.EXECUTED, limit=1))
    (newest,) = page.transactions
    (older,) = agent.transactions(status="EXECUTED", limit=1, cursor=page.next_cursor).transactions
    assert [older.business_transaction_id, newest.business_transaction_id] == ids
    assert agent.transactions(from_=newest.created_at + timedelta(hours=1)).transactions == []


def test_the_log_only_grows(agent, refund):
    receipts = [agent.receipt(agent.execute(**refund()).business_transaction_id) for _ in range(2)]
    older, newer = (verify_checkpoint(note, agent.keys()) for note in (receipts[0].checkpoint, agent.checkpoint()))
    assert older.size < newer.size
    assert verify_consistency(older, newer, agent.consistency(older.size, newer.size))


def test_reads_the_gateways_own_state(agent, manager, refund):
    assert whole(agent.me()).name == "refund-agent"
    assert whole(agent.dry_run(**refund(amount=NEEDS_MANAGER))).outcome == "require-approval"
    assert agent.keys() == {"default": whole(agent.key()).pem}
    assert (agent.health().status, agent.ready().status) == ("UP", "READY")
    assert "shop:refund" in whole(manager.overview(hours=1)).actions
    assert "# TYPE" in manager.metrics()


def test_errors_have_the_class_of_their_status(agent, deployment, refund):
    agent.execute(**(request := refund()))
    with CounterfoilClient(deployment["url"], "wrong") as stranger:
        for error_class, code, call in [
            (AuthenticationError, "UNAUTHENTICATED", stranger.me),
            (AuthorizationError, "NON_HUMAN_CALLER_DENIED", agent.unfinalized_execution_intents),
            (NotFoundError, "TRANSACTION_NOT_FOUND", lambda: agent.transaction("../me")),
            (ConflictError, "TRANSACTION_ID_REUSED", lambda: agent.execute(**{**request, "target": "another"})),
            (ValidationError, "INVALID_REQUEST", lambda: agent.execute(**refund(amount="all"))),
        ]:
            with pytest.raises(error_class) as raised:
                call()
            assert raised.value.code == code
            assert raised.value.request_id
            assert vars(pickle.loads(pickle.dumps(raised.value))) == vars(raised.value)


@pytest.mark.parametrize("amount", [Decimal("1.5"), float("nan"), 2**53, {1: 2}, "\udc00"], ids=ascii)
def test_a_value_that_json_would_change_is_not_sent(lossy, refund, amount):
    agent, transport = lossy(0)
    with pytest.raises(ValidationError, match=r'"parameters\.amount"'):
        agent.execute(**refund(amount=amount))
    assert transport.bodies == []
