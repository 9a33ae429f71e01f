from uuid import uuid4

import pytest

from counterfoil import ValidationError
from counterfoil.tools import agent_tools


@pytest.fixture
def arguments(refund):
    request = refund()
    return {"target": request["target"], "parameters": request["parameters"]}


def test_a_replayed_step_is_a_retry_and_a_new_run_is_a_twin(agent, arguments):
    run_id = str(uuid4())
    first, replayed, other = (
        agent_tools(agent, run_id=each)[0].call(arguments, "call-1") for each in (run_id, run_id, str(uuid4()))
    )
    assert first.execution_status == "EXECUTED"
    assert replayed == first
    assert (other.code, other.duplicate_of) == ("DUPLICATE_SUSPECTED", first.business_transaction_id)


def test_a_lost_answer_reads_as_unknown_and_its_id_finds_the_outcome(lossy, arguments):
    tool, _ = agent_tools(lossy(3)[0], run_id=str(uuid4()))
    lost = tool.call(arguments, "call-1")
    assert (lost.execution_status, lost.code, lost.reason) == ("UNKNOWN", "ANSWER_LOST", None)
    found = tool.call({**arguments, "businessTransactionId": lost.business_transaction_id}, "call-2")
    assert (found.execution_status, found.business_transaction_id) == ("EXECUTED", lost.business_transaction_id)


@pytest.mark.parametrize("blank", ["", " ", None, "\ud800"], ids=ascii)
def test_no_id_is_derived_from_a_blank(agent, arguments, blank):
    with pytest.raises(ValidationError, match="run_id"):
        agent_tools(agent, run_id=blank)
    with pytest.raises(ValidationError, match="tool_call_id"):
        agent_tools(agent, run_id="run")[0].call(arguments, blank)
