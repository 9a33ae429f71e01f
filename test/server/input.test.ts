import { expect, test } from "vitest";
import { verifyDocument } from "../../src/evidence/index.js";
import { gist, onBothStores, refund, startScenario, tester } from "../gateway/scenario.js";

const MIB = 1024 * 1024;
const OPEN = {
  parameters: {
    type: "object",
    required: ["amount"],
    properties: { amount: { type: "integer" }, currency: { type: "string" }, extra: {} },
  },
};
const withExtra = (json, more) => JSON.stringify(refund(more)).replace('"INR"', () => `"INR","extra":${json}`);
const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);
const sized = (bytes) => withExtra(`"${"x".repeat(bytes - withExtra('""').length)}"`);

onBothStores("what a caller sends", (newDatabase) => {
  test("is refused by name or by number when it is malformed, and nothing is stored or released", async () => {
    const d = await startScenario(newDatabase, { action: OPEN });
    for (const [body, named] of [
      ["{", "JSON"],
      ["null", "object"],
      ["[]", "object"],
      ["", "businessTransactionId"],
      [refund({ parameters: null }), "parameters"],
      [refund({ parameters: [] }), "parameters"],
      [refund({ parameters: "{" }), "parameters"],
      [refund({ parameters: {} }), "amount"],
      [refund({ amount: "100" }), "amount"],
      [refund({ amount: 1.5 }), "amount"],
      [refund({ parameters: { amount: 1, approved: true } }), "approved"],
      [refund({ signals: { customerVerified: "yes" } }), "customerVerified"],
      [refund({ target: undefined }), "target"],
      [refund({ target: " " }), "target"],
      [refund({ target: "a\nb" }), "control character"],
      [refund({ target: `${"é".repeat(256)}x` }), "512"],
      [refund({ action: "a".repeat(129) }), "128"],
      [refund({ businessTransactionId: "a".repeat(129) }), "128"],
      [refund({ businessTransactionId: "../a" }), "businessTransactionId"],
      [refund({ businessTransactionId: "a\n" }), "businessTransactionId"],
      [refund({ repeatOf: "" }), "repeatOf"],
      [withExtra(nested(31)), "32"],
      [withExtra(nested(200_000)), "32"],
      [withExtra("9007199254740992"), /2\^53|9007199254740991/],
      [withExtra("-9007199254740993"), /2\^53|9007199254740991/],
      [withExtra("1e400"), /number|2\^53/],
      [withExtra('"\\ud800"'), "surrogate"],
      [withExtra('1,"amount":1'), "amount"],
      [withExtra('1,"__proto__":{}'), "__proto__"],
    ]) {
      const answer = await d.agent.execute(body);
      expect.soft(gist(answer), answer.body.error).toBe("400 INVALID_REQUEST");
      expect.soft(answer.body.error).toMatch(named);
      expect.soft(answer.body.nextStep).toContain("released nothing");
    }
    const headers = { "content-type": "text/plain" };
    const asText = await d.http("POST", "/execute", { apiKey: d.agent.apiKey, body: refund(), headers });
    expect(asText.body.error).toContain("application/json");
    expect((await d.manager.get("/transactions")).body.transactions).toEqual([]);
    expect(d.target.releases).toHaveLength(0);
  });

  test("comes back unchanged from the target, the store and the record, right up to each limit", async () => {
    const d = await startScenario(newDatabase, { action: OPEN });
    for (const text of [
      withExtra(JSON.stringify({ "\0": "a\0b", "😀": "\u2028\uffff\ufeff e\u0301 é ₹ \\u0000 '; --" })),
      withExtra('[9007199254740991,-9007199254740991,0.1,{"__proto__":{"a":1},"toJSON":1}]'),
      withExtra(nested(30), { businessTransactionId: "a:._-".padEnd(128, "9"), target: "é".repeat(256) }),
      sized(MIB),
    ]) {
      const request = JSON.parse(text);
      const id = request.businessTransactionId;
      expect(gist(await d.agent.execute(text))).toBe("200 EXECUTED");
      const { trustRecord } = await d.agent.read(id);
      expect(trustRecord.transaction).toEqual(request);
      expect(d.target.releasesOf(id).map(({ body }) => body.transaction)).toEqual([request]);
      expect(verifyDocument(trustRecord, d.publicKeys()).errors).toEqual([]);
    }
  });

  test("is read only by its caller, its tenant's people, and people without a tenant", async () => {
    const d = await startScenario(newDatabase);
    const owner = await d.addCaller("acme-agent", { actions: ["shop:refund"], tenant: "acme" });
    const colleague = await d.addCaller("acme-support", { tenant: "acme" });
    const person = await d.addCaller("acme-manager", { human: true, tenant: "acme" });
    const stranger = await d.addCaller("other-manager", { human: true, tenant: "other" });
    const { id } = await d.send({}, owner);
    const waiting = await d.send({ amount: 780_000 }, owner);
    const unknown = await d.sendUnknown({}, owner);
    const paths = ["transactions", "trust-records", "receipts", "execution-intents"].map((kind) => `/${kind}/${id}`);
    paths.push(`/transactions/${id}/timeline`, `/approvals/${waiting.id}`);

    for (const reader of [owner, person, d.manager, colleague, stranger, d.agent]) {
      const mayRead = [owner, person, d.manager].includes(reader);
      for (const path of paths)
        expect((await reader.get(path)).status, `${reader.name} ${path}`).toBe(mayRead ? 200 : 404);
      const lists = ["/transactions", "/transactions?caller=acme-agent", `/transactions?search=${id}`, "/approvals"];
      if (reader.privateKey) lists.push("/attention", "/execution-intents/unfinalized");
      for (const path of lists) expect(JSON.stringify((await reader.get(path)).body).includes("order-")).toBe(mayRead);
    }
    for (const verb of ["finalize", "probe", "acknowledge"]) {
      expect((await d.operate(verb, unknown.id, undefined, stranger)).status).toBe(404);
    }
    expect(gist(await d.send({}, colleague))).toBe("403 CAPABILITY_NOT_ALLOWED");
    expect(gist(await d.send({ action: "shop:missing" }))).toBe("403 CAPABILITY_NOT_ALLOWED");
    expect(d.target.releases).toHaveLength(2);
  });

  test("is not read by a later caller of the same name outside its tenant", async () => {
    const d = await startScenario(newDatabase);
    const earlier = await d.addCaller("bot", { actions: ["shop:refund"], tenant: "acme" });
    const [done, waiting] = [await d.send({}, earlier), await d.send({ amount: 780_000 }, earlier)];
    await d.gateway.callers.revoke("bot", tester);
    const later = await d.addCaller("bot", { actions: ["shop:refund"] });
    const own = await d.send({}, later);

    expect((await later.get(`/transactions/${done.id}`)).status).toBe(404);
    expect((await later.post(`/approvals/${waiting.id}/withdraw`)).status).toBe(404);
    expect((await later.get("/transactions")).body.transactions).toMatchObject([{ businessTransactionId: own.id }]);
    expect((await later.get("/approvals")).body.approvals).toEqual([]);
    expect(gist(await later.execute(done.request))).toBe("422 TRANSACTION_ID_REUSED");
    const twin = await d.send({ target: done.request.target }, later);
    expect([twin.body.code, twin.body.duplicateOf]).toEqual(["DUPLICATE_SUSPECTED", undefined]);
  });

  test("ends a page early among large ones, and the cursor leads to the rest", async () => {
    const d = await startScenario(newDatabase);
    const parameters = { amount: 780_000, currency: "INR", reason: "x".repeat(5_000) };
    const sent = [];
    for (let n = 0; n < 10; n++) sent.push((await d.send({ parameters })).id);
    const first = (await d.manager.get("/approvals?limit=200")).body;
    const rest = (await d.manager.get(`/approvals?limit=200&cursor=${first.nextCursor}`)).body;
    expect([first.approvals.length, rest.nextCursor]).toEqual([8, undefined]);
    expect([...first.approvals, ...rest.approvals].map((each) => each.businessTransactionId)).toEqual(sent);
  });

  test("is listed newest first, by page and by filter", async () => {
    const d = await startScenario(newDatabase);
    for (const id of ["a", "b", "c"]) {
      await d.send({ businessTransactionId: id, target: `Order-${id}`, amount: id === "b" ? 9_000_000 : 1 });
    }
    const page = async (query) => (await d.agent.get(`/transactions?${query}`)).body;
    const ids = async (query) => (await page(query)).transactions.map((each) => each.businessTransactionId).join("");
    expect(await ids("limit=2")).toBe("cb");
    expect(await ids(`limit=2&cursor=${(await page("limit=2")).nextCursor}`)).toBe("a");
    expect(await ids("status=NOT_EXECUTED")).toBe("b");
    expect(await ids("state=FINALIZED&action=shop:refund")).toBe("ca");
    expect(await ids("target=order-A")).toBe("a");
    expect(await ids("from=2099-01-01T00:00:00Z")).toBe("");
    for (const query of ["limit=201", "cursor=x", "staus=UNKNOWN", "action=%00", "limit=1&limit=2", "from=today"]) {
      expect((await page(query)).code, query).toBe("INVALID_REQUEST");
    }
    expect(gist(await d.agent.get("/transactions/%00"))).toBe("404 TRANSACTION_NOT_FOUND");
    for (const path of ["/transactions/%ff", "/transactions/a?wait=301"]) {
      expect(gist(await d.agent.get(path))).toBe("400 INVALID_REQUEST");
    }
  });
});
