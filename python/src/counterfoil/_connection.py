"""Calls a gateway, tries again where that may help, and keeps track of whether a request may have arrived."""

import random
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import httpx

from ._view import JsonObject, without_gaps
from .crypto import EvidenceError, canonical
from .crypto._format import quoted
from .errors import CounterfoilError, NetworkError, OutcomeUnknownError, ValidationError, error_class_for, within

_LONGEST_PAUSE_SECONDS = 5
_HELD_GRACE_SECONDS = 5
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
# The gateway's other errors prove that the request released nothing.
_CODES_THAT_LEAVE_DOUBT = ("INTERNAL_ERROR", "STORE_UNAVAILABLE")


def _is_plain_success(body: object, response: httpx.Response) -> bool:
    return response.status_code == 200 and isinstance(body, dict)


@dataclass(frozen=True)
class Call:
    path: str
    query: JsonObject = field(default_factory=dict)
    body: JsonObject | None = None
    """A call with a body is a POST."""
    if_lost: str | None = None
    """Set on a call that changes something: what to do if its answer is lost."""
    business_transaction_id: str | None = None
    accepts: Callable[[object, httpx.Response], bool] = _is_plain_success
    """Whether this is the value that was asked for."""
    held_seconds: float = 0
    """How long the gateway was asked to hold its answer. Such a call is one turn of a loop, and is not retried."""


@dataclass(frozen=True)
class _Setback:
    error: CounterfoilError
    may_have_acted: bool
    retry_after_seconds: float = 0


class Connection:
    def __init__(
        self,
        endpoint: str,
        api_key: str,
        timeout_seconds: float,
        retries: int,
        retry_delay_seconds: float,
        transport: httpx.BaseTransport | None,
    ) -> None:
        if re.search(r"[^\x21-\x7e]", api_key):
            raise ValidationError("The API key holds a space or a character that no key has.")
        self.endpoint = _checked_endpoint(endpoint)
        self._timeout_seconds = within("timeout_seconds", timeout_seconds, 0.001, 86_400)
        self._retries = within("retries", retries, 0, 1_000)
        self._retry_delay_seconds = within("retry_delay_seconds", retry_delay_seconds, 0, _LONGEST_PAUSE_SECONDS)
        self._http = httpx.Client(
            base_url=self.endpoint,
            headers={"content-type": "application/json", **({"authorization": f"Bearer {api_key}"} if api_key else {})},
            # Given a transport, httpx does not send the key through a proxy that the environment names.
            transport=transport or httpx.HTTPTransport(),
        )

    def close(self) -> None:
        self._http.close()

    def call(self, call: Call) -> Any:
        request = self._http.build_request(
            "GET" if call.body is None else "POST",
            call.path,
            params=without_gaps(call.query),
            content=None if call.body is None else _encoded(call.body),
            timeout=call.held_seconds + _HELD_GRACE_SECONDS if call.held_seconds else self._timeout_seconds,
        )
        attempt, may_have_acted = 0, False
        while isinstance(result := self._attempt(request, call), _Setback):
            may_have_acted |= result.may_have_acted
            if attempt >= self._retries or call.held_seconds or not is_passing(result.error):
                raise _final_error(call, result.error, may_have_acted)
            jittered = self._retry_delay_seconds * 2**attempt * random.uniform(0.5, 1)
            time.sleep(min(result.retry_after_seconds + jittered, _LONGEST_PAUSE_SECONDS))
            attempt += 1
        return result

    def _attempt(self, request: httpx.Request, call: Call) -> object:
        """Nothing that a stranger sent is quoted, and httpx's errors are not kept: either may hold the key."""
        try:
            response = self._http.send(request)
        except _NEVER_SENT as error:
            return _Setback(self._unreachable(str(error) or type(error).__name__), may_have_acted=False)
        except httpx.HTTPError as error:
            return _Setback(self._unreachable(f"the call broke off ({type(error).__name__})"), may_have_acted=True)
        body = _body_of(response)
        return body if call.accepts(body, response) else self._turned_away(response, body)

    def _turned_away(self, response: httpx.Response, body: Any) -> _Setback:
        status = response.status_code
        retry_after = response.headers.get("retry-after", "")
        retry_after_seconds = float(retry_after) if retry_after.isdecimal() else 0
        if not _is_error_body(body):
            what = "a redirect, which is never followed" if response.is_redirect else "not a gateway's answer"
            return _Setback(self._unreachable(f"HTTP {status} came back, {what}"), True, retry_after_seconds)
        error = error_class_for(status)(
            body["error"],
            code=body["code"],
            next_step=body["nextStep"],
            status=status,
            request_id=response.headers.get("x-request-id", body.get("requestId")),
            business_transaction_id=body.get("businessTransactionId"),
            busy_with=body.get("busyWith"),
        )
        return _Setback(error, error.code in _CODES_THAT_LEAVE_DOUBT, retry_after_seconds)

    def _unreachable(self, why: str) -> NetworkError:
        return NetworkError(
            f"No gateway answered at {self.endpoint}: {why}.",
            code="GATEWAY_UNREACHABLE",
            next_step="Check the address and that the gateway runs. "
            "Then send the same request again, with the same id.",
        )


def is_passing(error: CounterfoilError) -> bool:
    """A pause lasts until a person ends it, so it is told at once."""
    status = error.status or 0
    return error.code == "GATEWAY_UNREACHABLE" or status == 429 or (status >= 500 and error.code != "PAUSED")


def segment(identifier: object) -> str:
    """One segment of a path. A proxy would read "." and ".." as steps, however they are encoded."""
    if isinstance(identifier, str) and identifier not in ("", ".", ".."):
        with suppress(UnicodeEncodeError):
            return quote(identifier, safe="")
    raise ValidationError(f"{quoted(identifier)} is not an id.")


def _final_error(call: Call, latest: CounterfoilError, may_have_acted: bool) -> CounterfoilError:
    # A later refusal speaks only for its own attempt, unless the id belongs to other content for ever.
    if not (call.if_lost and may_have_acted) or latest.code == "TRANSACTION_ID_REUSED":
        return latest
    unknown = OutcomeUnknownError(
        f"The outcome is not known: the request may have taken effect. {call.if_lost}",
        code="ANSWER_LOST",
        next_step=call.if_lost,
        request_id=latest.request_id,
        business_transaction_id=call.business_transaction_id,
    )
    unknown.__cause__ = latest
    return unknown


def _checked_endpoint(endpoint: str) -> str:
    if not endpoint:
        raise ValidationError("Give the gateway's address as `endpoint`, or set COUNTERFOIL_URL.")
    with suppress(httpx.InvalidURL):
        url = httpx.URL(endpoint.strip())
        if url.scheme in ("http", "https") and url.host and not (url.userinfo or url.query or url.fragment):
            return str(url).removesuffix("/")
    raise ValidationError(
        "The gateway's address must be like https://gateway.example.com, with no password and no query."
    )


def _encoded(body: JsonObject) -> bytes:
    """What goes on the wire is what the caller meant, or nothing goes."""
    try:
        return canonical(body)
    except EvidenceError as error:
        raise ValidationError(f"The request cannot be sent: {error}.") from None


def _body_of(response: httpx.Response) -> object:
    if "json" not in response.headers.get("content-type", ""):
        return response.text
    try:
        return response.json()
    except (ValueError, RecursionError):
        return None


def _is_error_body(body: object) -> bool:
    return (
        isinstance(body, dict)
        and "executionStatus" not in body
        and all(isinstance(body.get(member), str) for member in ("code", "error", "nextStep"))
    )
