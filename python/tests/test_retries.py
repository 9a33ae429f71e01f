import json
import socket
import traceback
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from counterfoil import (
    CounterfoilClient,
    Executed,
    InternalServerError,
    NetworkError,
    OutcomeUnknownError,
    RateLimitError,
    ValidationError,
)

API_KEY = "not-to-be-shown"


def answer(status, body, headers=""):
    text = json.dumps(body)
    return f"HTTP/1.0 {status} X\r\ncontent-type: application/json\r\n{headers}\r\n{text}"


def refusal(status, code):
    return answer(status, {"code": code, "error": "No.", "nextStep": "Wait."})


@contextmanager
def client_of_script(*answers):
    """A client of a server that gives these raw answers in turn, and must be asked for all of them."""
    left = list(answers)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            self.wfile.write(left.pop(0).encode())

        do_GET = do_POST  # noqa: N815

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        with CounterfoilClient(url, API_KEY, retries=1, retry_delay_seconds=0) as client:
            yield client
        server.shutdown()
    assert left == []


def test_a_lost_answer_is_fetched_again_under_the_same_id(lossy, refund):
    agent, transport = lossy(2)
    assert isinstance(agent.execute(**refund()), Executed)
    assert transport.bodies == [transport.bodies[0]] * 3


def test_when_every_answer_is_lost_the_outcome_is_not_known(lossy, refund):
    (agent, _), request = lossy(3), refund()
    with pytest.raises(OutcomeUnknownError, match="not known") as raised:
        agent.execute(**request)
    assert raised.value.business_transaction_id == request["business_transaction_id"]
    assert isinstance(agent.execute(**request), Executed)


SCRIPTS = {
    "no answer, then a refusal of the retry": (OutcomeUnknownError, "", refusal(503, "PAUSED")),
    "an internal error": (OutcomeUnknownError, refusal(500, "INTERNAL_ERROR"), refusal(503, "OVERLOADED")),
    "a proxy's page": (OutcomeUnknownError, *[answer(502, f"Bearer {API_KEY}")] * 2),
    "not HTTP": (OutcomeUnknownError, *[f"Bearer {API_KEY}\r\n\r\n"] * 2),
    "a redirect": (OutcomeUnknownError, *[answer(307, {}, "location: /elsewhere\r\n")] * 2),
    "another id": (
        OutcomeUnknownError,
        *[answer(200, {"businessTransactionId": "x", "executionStatus": "FAILED"})] * 2,
    ),
    "no signer": (InternalServerError, *[refusal(503, "SIGNING_UNAVAILABLE")] * 2),
    "too many requests": (RateLimitError, *[refusal(429, "RATE_LIMITED")] * 2),
}


@pytest.mark.parametrize("script", SCRIPTS)
def test_says_that_nothing_happened_only_on_proof_and_never_shows_the_key(script, refund):
    error_class, *answers = SCRIPTS[script]
    with client_of_script(*answers) as client, pytest.raises(error_class) as raised:
        client.execute(**refund())
    error = raised.value
    assert API_KEY not in "".join([*traceback.format_exception(error), repr(error), repr(client), repr(vars(client))])


def test_waiting_goes_on_through_an_outage():
    pending, executed = (
        answer(200, {"businessTransactionId": "a", "executionStatus": status}) for status in ("PENDING", "EXECUTED")
    )
    with client_of_script(pending, "", executed) as client:
        assert isinstance(client.wait("a"), Executed)


def test_a_refused_connection_changed_nothing_but_silence_may_have(refund):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with CounterfoilClient(url, API_KEY, timeout_seconds=0.5, retries=0) as client:
            with pytest.raises(NetworkError):
                client.execute(**refund())
            listener.listen()
            with pytest.raises(OutcomeUnknownError):
                client.execute(**refund())


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"endpoint": ""}, "COUNTERFOIL_URL"),
        ({"endpoint": "localhost:7800"}, "must be like"),
        ({"endpoint": f"http://user:{API_KEY}@localhost"}, "no password"),
        ({"api_key": f"{API_KEY}\nx"}, "API key holds"),
        ({"retries": -1}, "retries must be"),
    ],
)
def test_a_bad_option_is_named(options, reason):
    with pytest.raises(ValidationError, match=reason) as raised:
        CounterfoilClient(**{"endpoint": "http://localhost", **options})
    assert API_KEY not in repr(raised.value)
