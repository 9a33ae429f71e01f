"""A method for each of the gateway's routes."""

import base64
import math
import os
import time
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

import httpx
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from . import views
from ._connection import Call, Connection, is_passing, segment
from ._verdicts import approval_subject, signed_verdict
from ._view import JsonObject, without_gaps
from .crypto import hash_of
from .crypto._keys import Pem
from .documents import Receipt, Resolved, Settled, TrustRecord
from .errors import CounterfoilError, ValidationError, within
from .outcomes import Outcome, is_outcome_of, outcome_of

# Under the idle time-out of common proxies.
_LONGEST_HOLD_SECONDS = 25
_LEAST_POLL_SECONDS = 0.5
_SEND_AGAIN = "Send the same request again with the same businessTransactionId, and never under a new one."
_READ_AGAIN = "Read it again to see where it stands."
_Verb = Literal["approve", "reject"]


class CounterfoilClient:
    """Threads may share one client. Close it, or use it in a `with` block.

    `endpoint` and `api_key` default to COUNTERFOIL_URL and COUNTERFOIL_API_KEY. `retries` counts the attempts after
    the first, and the pause between them doubles from `retry_delay_seconds` up to 5 seconds. Give a `transport` for
    a proxy or a private certificate authority.
    """

    def __init__(
        self,
        endpoint: str | None = None,
        api_key: str | None = None,
        *,
        timeout_seconds: float = 60,
        retries: int = 5,
        retry_delay_seconds: float = 0.2,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        endpoint = os.environ.get("COUNTERFOIL_URL", "") if endpoint is None else endpoint
        api_key = os.environ.get("COUNTERFOIL_API_KEY", "") if api_key is None else api_key
        self._connection = Connection(
            endpoint, api_key.strip(), timeout_seconds, retries, retry_delay_seconds, transport
        )

    def __repr__(self) -> str:
        return f"CounterfoilClient(endpoint={self._connection.endpoint!r})"

    def __enter__(self) -> "CounterfoilClient":
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def execute(
        self,
        *,
        business_transaction_id: str,
        action: str,
        target: str,
        parameters: Mapping[str, object],
        signals: Mapping[str, object] | None = None,
        repeat_of: str | None = None,
    ) -> Outcome:
        """Asks for an action. It is released at most once, however often this is called with the same id."""
        body = _request(business_transaction_id, action, target, parameters, signals, repeat_of)
        return self._outcome(business_transaction_id, Call("/execute", body=body, if_lost=_SEND_AGAIN))

    def dry_run(
        self,
        *,
        action: str,
        target: str,
        parameters: Mapping[str, object],
        signals: Mapping[str, object] | None = None,
        repeat_of: str | None = None,
        business_transaction_id: str | None = None,
    ) -> views.DryRunAnswer:
        """What would happen to a request. Nothing is released, reserved or stored."""
        body = _request(business_transaction_id, action, target, parameters, signals, repeat_of)
        return views.DryRunAnswer(self._connection.call(Call("/dry-run", body=body)))

    def transaction(self, business_transaction_id: str) -> Outcome:
        return self._read(business_transaction_id)

    def wait(self, business_transaction_id: str, *, timeout_seconds: float = math.inf) -> Outcome:
        """Waits while it is `Pending` or `Unknown`, through outages. When time runs out it gives the latest outcome."""
        deadline = time.monotonic() + within("timeout_seconds", timeout_seconds, 0)
        latest = self._read(business_transaction_id)
        while not latest.is_settled and (left_seconds := deadline - time.monotonic()) > 0:
            next_poll_at = time.monotonic() + min(_LEAST_POLL_SECONDS, left_seconds)
            try:
                latest = self._read(business_transaction_id, min(left_seconds, _LONGEST_HOLD_SECONDS))
            except CounterfoilError as error:
                if not is_passing(error):
                    raise
            # A node that is down, or shutting down, holds nothing.
            if not latest.is_settled:
                time.sleep(max(next_poll_at - time.monotonic(), 0))
        return latest

    def transactions(
        self,
        *,
        status: str | None = None,
        state: str | None = None,
        action: str | None = None,
        caller: str | None = None,
        target: str | None = None,
        search: str | None = None,
        from_: datetime | None = None,
        before: datetime | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> views.TransactionPage:
        """Newest first. Times need a time zone."""
        filters = {"status": status, "state": state, "action": action, "caller": caller, "target": target}
        times = {"from": from_ and from_.isoformat(), "before": before and before.isoformat()}
        page = self._get("/transactions", **filters, **times, search=search, limit=limit, cursor=cursor)
        return views.TransactionPage(page)

    def timeline(self, business_transaction_id: str) -> views.Timeline:
        return views.Timeline(self._get(f"/transactions/{segment(business_transaction_id)}/timeline"))

    def trust_record(self, business_transaction_id: str) -> TrustRecord:
        return TrustRecord(self._get(f"/trust-records/{segment(business_transaction_id)}"))

    def receipt(self, business_transaction_id: str) -> Receipt:
        return Receipt(self._get(f"/receipts/{segment(business_transaction_id)}"))

    def me(self) -> views.Identity:
        """Who this key is, and the actions that it may invoke."""
        return views.Identity(self._get("/me"))

    def execution_intent(self, business_transaction_id: str) -> views.IntentView:
        return views.IntentView(self._get(f"/execution-intents/{segment(business_transaction_id)}"))

    def verify_execution_intent(self, intent: JsonObject) -> views.IntentCheck:
        """Asks the gateway. To rely on nobody, use `counterfoil.crypto`."""
        return views.IntentCheck(self._connection.call(Call("/execution-intents/verify", body=intent)))

    def unfinalized_execution_intents(self, limit: int | None = None, cursor: str | None = None) -> views.IntentPage:
        return views.IntentPage(self._get("/execution-intents/unfinalized", limit=limit, cursor=cursor))

    def finalize_execution_intent(self, business_transaction_id: str) -> views.FinalizeAnswer:
        """Signs the record of a RELEASED intent now. It never calls the target."""
        return views.FinalizeAnswer(self._change_intent(business_transaction_id, "finalize"))

    def resolve_execution_intent(
        self, business_transaction_id: str, *, resolution: Resolved, note: str
    ) -> views.ResolveAnswer:
        """Closes an unknown outcome with what you found at the target."""
        answer = self._change_intent(business_transaction_id, "resolve", resolution=resolution, note=note)
        return views.ResolveAnswer(answer)

    def attention(self, limit: int | None = None, cursor: str | None = None) -> views.AttentionPage:
        """The operators' list, oldest first."""
        return views.AttentionPage(self._get("/attention", limit=limit, cursor=cursor))

    def probe(self, business_transaction_id: str) -> Outcome:
        return outcome_of(self._change_intent(business_transaction_id, "probe"))

    def correct(self, business_transaction_id: str, *, status: Settled, note: str) -> Outcome:
        return outcome_of(self._change_intent(business_transaction_id, "correct", status=status, note=note))

    def acknowledge(self, business_transaction_id: str, *, note: str | None = None) -> Outcome:
        return outcome_of(self._change_intent(business_transaction_id, "acknowledge", note=note))

    def approvals(self, limit: int | None = None, cursor: str | None = None) -> views.ApprovalPage:
        return views.ApprovalPage(self._get("/approvals", limit=limit, cursor=cursor))

    def approval(self, business_transaction_id: str) -> views.ApprovalView:
        return views.ApprovalView(self._get(f"/approvals/{segment(business_transaction_id)}"))

    def approve(self, shown: views.ApprovalView, *, private_key: Pem, reason: str | None = None) -> Outcome:
        """Signs exactly the request that the person was shown. Their key never leaves this process."""
        return self._decide_request(shown, "approve", private_key, reason)

    def reject(self, shown: views.ApprovalView, *, private_key: Pem, reason: str | None = None) -> Outcome:
        return self._decide_request(shown, "reject", private_key, reason)

    def withdraw(self, business_transaction_id: str) -> Outcome:
        return outcome_of(self._change(f"/approvals/{segment(business_transaction_id)}/withdraw"))

    def changes(self) -> views.ChangePage:
        """Changes to the rules or the admins that wait for admins' signatures."""
        return views.ChangePage(self._get("/changes"))

    def approve_change(
        self, shown: views.ChangeView, *, private_key: Pem, reason: str | None = None
    ) -> views.ChangeAnswer:
        return self._decide_change(shown, "approve", private_key, reason)

    def reject_change(
        self, shown: views.ChangeView, *, private_key: Pem, reason: str | None = None
    ) -> views.ChangeAnswer:
        return self._decide_change(shown, "reject", private_key, reason)

    def pause(self, action: str | None = None, *, reason: str | None = None) -> views.PauseView:
        """Without `action`, it pauses all."""
        return views.PauseView(self._change("/pause", action=action, reason=reason))

    def resume(self, action: str | None = None, *, reason: str | None = None) -> views.PauseView:
        return views.PauseView(self._change("/resume", action=action, reason=reason))

    def overview(self, hours: int | None = None) -> views.Overview:
        return views.Overview(self._get("/overview", hours=hours))

    def key(self, key_id: str = "default") -> views.KeyView:
        return views.KeyView(self._get(f"/keys/{segment(key_id)}"))

    def keys(self) -> dict[str, str]:
        """The public keys that are not revoked, as PEM by key id: the form that `counterfoil.crypto` takes."""
        return {jwk["kid"]: _pem_of(jwk) for jwk in self._get("/.well-known/jwks.json")["keys"]}

    def checkpoint(self) -> str:
        """The log's latest checkpoint, as a signed note."""
        return str(self._connection.call(Call("/log/checkpoint", accepts=_is_text)))

    def consistency(self, from_size: int, to_size: int) -> list[bytes]:
        """Proof that the larger log only adds to the smaller, as `verify_consistency` takes it."""
        answer = self._get("/log/consistency", **{"from": from_size, "to": to_size})
        return [base64.b64decode(node) for node in answer["proof"]]

    def health(self) -> views.Health:
        return views.Health(self._get("/health"))

    def ready(self) -> views.Readiness:
        return views.Readiness(self._connection.call(Call("/ready", accepts=_is_readiness)))

    def metrics(self) -> str:
        """In Prometheus's text format."""
        return str(self._connection.call(Call("/metrics", accepts=_is_text)))

    def _read(self, transaction_id: str, held_seconds: float = 0) -> Outcome:
        query = {"wait": f"{held_seconds:.3f}"} if held_seconds else {}
        call = Call(f"/transactions/{segment(transaction_id)}", query, held_seconds=held_seconds)
        return self._outcome(transaction_id, call)

    def _outcome(self, transaction_id: str, call: Call) -> Outcome:
        call = replace(
            call, business_transaction_id=transaction_id, accepts=lambda body, _: is_outcome_of(transaction_id, body)
        )
        return outcome_of(self._connection.call(call))

    def _get(self, path: str, **query: object) -> Any:
        return self._connection.call(Call(path, query))

    def _change(self, path: str, **body: object) -> Any:
        return self._connection.call(Call(path, body=without_gaps(body), if_lost=_READ_AGAIN))

    def _change_intent(self, transaction_id: str, verb: str, **body: object) -> Any:
        return self._change(f"/execution-intents/{segment(transaction_id)}/{verb}", **body)

    def _decide_request(self, shown: views.ApprovalView, verb: _Verb, key: Pem, reason: str | None) -> Outcome:
        if not isinstance(shown, views.ApprovalView):
            raise ValidationError("Give the request that was shown, as approval(id) returns it.")
        statement = {**approval_subject(shown), "approver": self.me().name, "verdict": verb.upper(), "reason": reason}
        path = f"/approvals/{segment(shown.request.business_transaction_id)}/{verb}"
        return outcome_of(self._change(path, **signed_verdict("approval-statement", statement, key)))

    def _decide_change(self, shown: views.ChangeView, verb: _Verb, key: Pem, reason: str | None) -> views.ChangeAnswer:
        if not isinstance(shown, views.ChangeView):
            raise ValidationError("Give the change that was shown, as changes() lists it.")
        me = self.me()
        subject = {"origin": me.origin, "proposalHash": hash_of(shown.proposal)}
        statement = {**subject, "approver": me.name, "verdict": verb.upper(), "reason": reason}
        path = f"/changes/{subject['proposalHash']}/{verb}"
        return views.ChangeAnswer(self._change(path, **signed_verdict("change-statement", statement, key)))


def _request(
    transaction_id: str | None, action: str, target: str, parameters: object, signals: object, repeat_of: str | None
) -> JsonObject:
    hashed = {"businessTransactionId": transaction_id, "action": action, "target": target, "parameters": parameters}
    return without_gaps({**hashed, "signals": signals, "repeatOf": repeat_of})


def _is_text(_body: object, response: httpx.Response) -> bool:
    return response.status_code == 200 and response.headers.get("content-type", "").startswith("text/plain")


def _is_readiness(body: object, _response: httpx.Response) -> bool:
    return isinstance(body, dict) and body.get("status") in ("READY", "NOT_READY")


def _pem_of(jwk: JsonObject) -> str:
    key = Ed25519PublicKey.from_public_bytes(base64.urlsafe_b64decode(f"{jwk['x']}="))
    return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
