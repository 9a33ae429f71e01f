// A refund agent on the Vercel AI SDK. Its model is scripted, so it needs no model's API key.
//   COUNTERFOIL_URL=… COUNTERFOIL_API_KEY=… node vercel-ai.mjs RUN_ID ORDER_ID
// Run it twice with the same run id: the second run gets the first one's refund, and pays nothing.
import { generateText, jsonSchema, stepCountIs, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { agentTools, CounterfoilClient } from "counterfoil/client";

const [runId, order = "order-1001"] = process.argv.slice(2);

const tools = {};
for (const { name, description, inputSchema, call } of await agentTools(new CounterfoilClient(), { runId })) {
  tools[name] = tool({
    description,
    inputSchema: jsonSchema(inputSchema),
    execute: (input, { toolCallId }) => call(input, toolCallId),
  });
}

const { text } = await generateText({
  model: new MockLanguageModelV3({ doGenerate: scriptedTurn }), // Put your model here.
  tools,
  stopWhen: stepCountIs(5),
  prompt: `Refund ₹780 on ${order}.`,
});
console.log(text);

/** Asks for the refund, waits while the outcome is open, and then reports. */
async function scriptedTurn({ prompt }) {
  const result = prompt.findLast(({ role }) => role === "tool")?.content[0].output.value;
  const turn = (unified, part) => ({
    content: [part],
    finishReason: { unified },
    usage: { inputTokens: {}, outputTokens: {} },
    warnings: [],
  });
  const callTool = (toolName, input) =>
    turn("tool-calls", {
      type: "tool-call",
      toolCallId: `call-${prompt.length}`,
      toolName,
      input: JSON.stringify(input),
    });

  if (!result) return callTool("shop_refund", { target: order, parameters: { amount: 78_000, currency: "INR" } });
  const { businessTransactionId, executionStatus, code, nextStep } = result;
  if (executionStatus === "PENDING" || executionStatus === "UNKNOWN") {
    return callTool("transaction_status", { businessTransactionId, waitSeconds: 30 });
  }
  return turn("stop", { type: "text", text: `${executionStatus ?? code} ${businessTransactionId}: ${nextStep}` });
}
