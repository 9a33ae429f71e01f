"""Prints the median milliseconds of a small and of a large action through the Python SDK."""

import json
import statistics
import time
import uuid

from counterfoil import CounterfoilClient, Executed


def median_ms(client: CounterfoilClient, reason: str, count: int) -> float:
    times = []
    for _ in range(count):
        name = str(uuid.uuid4())
        started = time.perf_counter()
        outcome = client.execute(
            business_transaction_id=name,
            action="shop:refund",
            target=f"order-{name}",
            parameters={"amount": 78_000, "currency": "INR", "reason": reason},
            signals={"customerVerified": True},
        )
        times.append((time.perf_counter() - started) * 1000)
        assert isinstance(outcome, Executed)
    return statistics.median(times)


with CounterfoilClient() as gateway:
    print(json.dumps([median_ms(gateway, "order_not_delivered", 500), median_ms(gateway, "x" * 300_000, 30)]))
