"""Tests that need a gateway get it from test/python/sdk.test.ts, whose target acts on the prefix of an order's id."""

import json
import os
from contextlib import ExitStack
from uuid import uuid4

import httpx
import pytest

from counterfoil import CounterfoilClient


@pytest.fixture(scope="session")
def deployment():
    if "COUNTERFOIL_TEST_DEPLOYMENT" not in os.environ:
        pytest.skip("needs a gateway: run npx vitest run test/python")
    return json.loads(os.environ["COUNTERFOIL_TEST_DEPLOYMENT"])


@pytest.fixture(scope="session")
def connect(deployment):
    with ExitStack() as clients:
        yield lambda who, **options: clients.enter_context(
            CounterfoilClient(endpoint=deployment["url"], api_key=deployment[who]["apiKey"], **options)
        )


@pytest.fixture(scope="session")
def agent(connect):
    return connect("agent")


@pytest.fixture(scope="session")
def manager(connect):
    return connect("manager")


@pytest.fixture
def refund():
    def request(prefix="order", amount=78_000, **parameters):
        return {
            "business_transaction_id": str(uuid4()),
            "action": "shop:refund",
            "target": f"{prefix}-{uuid4()}",
            "parameters": {"amount": amount, "currency": "INR", **parameters},
        }

    return request


class LossyTransport(httpx.HTTPTransport):
    """Delivers every request, and loses the answers to the first few that ask for an action."""

    def __init__(self, losses):
        super().__init__()
        self.losses, self.bodies = losses, []

    def handle_request(self, request):
        response = super().handle_request(request)
        if request.url.path == "/execute":
            self.bodies.append(request.content)
            if len(self.bodies) <= self.losses:
                response.close()
                raise httpx.ReadError("connection reset")
        return response


@pytest.fixture
def lossy(connect):
    def client_and_transport(losses):
        transport = LossyTransport(losses)
        return connect("agent", transport=transport, retries=2, retry_delay_seconds=0), transport

    return client_and_transport
