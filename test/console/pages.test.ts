import { cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import { describe, expect, it } from "vitest";
import { audit, writeExport } from "../../src/audit/index.js";
import { verifyJson } from "../../src/evidence/index.js";
import { enrolmentLink } from "../../src/server/console/enrolment.js";
import { refund, refundPolicy, startDeployment, tester } from "../support/deployment.js";
import { needs } from "../support/needs.js";
import { dropAnswer } from "../support/target.js";
import { chromiumPath, useBrowser } from "./browser.js";

const PHONE = { width: 360, height: 740 };
const DESKTOP = { width: 1280, height: 800 };

async function submit(deployment, businessTransactionId, more = {}) {
  await deployment.agent.execute(refund({ businessTransactionId, target: `order-${businessTransactionId}`, ...more }));
}

async function auditOf(deployment) {
  const dir = join(deployment.dir, "export");
  await writeExport(dir, await deployment.gateway.log.export());
  return audit({ dir, keys: deployment.publicKeys() });
}

async function requireAdminApproval(deployment) {
  await deployment.apply({ config: { changes: { approvals: 1 } } });
  await deployment.apply({ policy: { ...refundPolicy, version: "2.0.0" } });
}

describe.runIf(needs("The console in a browser", "Chromium", chromiumPath))("the console in a browser", () => {
  const open = useBrowser();

  async function signedIn(options = {}, browserOptions = {}) {
    const deployment = await startDeployment(options);
    await deployment.addCaller("duty-manager", { human: true, roles: ["manager", "admin"] });
    const browser = await open(deployment, browserOptions);
    await browser.enrol("duty-manager");
    return { deployment, ...browser };
  }

  it("approves from a webhook's link on a phone, with a signature that the offline audit verifies", async () => {
    const secret = `whsec_${Buffer.alloc(32, 7).toString("base64")}`;
    const config = (target) => ({ webhooks: [{ url: `${target.url}/events`, secret }] });
    const { deployment, page, press, see, spoilSignatures } = await signedIn({ config }, { viewport: PHONE });
    await press("Sign out");
    await see("Sign in to Counterfoil");

    const { target } = deployment;
    await submit(deployment, "first", { target: "order-7" });
    const parameters = { reason: "Cracked \u{1f375} \u00e9", currency: "INR", amount: 1_249_900 };
    await submit(deployment, "again:1", {
      target: "order-7",
      repeatOf: "first",
      parameters,
      signals: { customerVerified: true },
    });
    const linkIn = () =>
      /http:[^"]+\/console\/approvals\/[^"]+/.exec(target.webhooks.map(({ text }) => text).join())?.[0];
    await expect.poll(linkIn).toBeDefined();
    await page.goto(linkIn());
    await press("Sign in with a passkey");
    for (const text of [
      "₹12,499.00",
      "Sent as 1249900",
      "needs-manager",
      "The caller's claim",
      "repeats an earlier",
      "₹780.00",
    ]) {
      await see(text);
    }
    expect(await page.locator(".notice", { hasText: "repeats an earlier" }).innerText()).toMatch(/₹780.00\s+Executed/);

    await spoilSignatures(true);
    await press("Approve with passkey");
    await page.getByRole("alert").getByText("signature").waitFor();
    expect(target.releasesOf("again:1")).toHaveLength(0);
    await spoilSignatures(false);
    await press("Approve with passkey");
    await see("Approved and executed.");
    await see("duty-manager approved it with their passkey");
    expect(target.releasesOf("again:1")).toHaveLength(1);

    const { approvals } = (await deployment.agent.read("again:1")).trustRecord.decision;
    expect(approvals).toMatchObject([{ statement: { approver: "duty-manager" }, proof: { type: "passkey" } }]);
    expect(await auditOf(deployment)).toMatchObject({ valid: true });

    for (const name of ["Download the trust record", "Download the receipt"]) {
      const [download] = await Promise.all([page.waitForEvent("download"), press(name)]);
      expect(verifyJson(readFileSync(await download.path()), deployment.gateway.keys.list())).toMatchObject({
        valid: true,
      });
    }
  });

  it("shows hostile text as text, and rejects by keyboard while the page updates", async () => {
    const { deployment, page, follow, see } = await signedIn();
    const reason = '<img src=x onerror="document.title=1">\u202eevil\u200b\n\u{e0041}';
    await submit(deployment, "odd", {
      target: "<b>order</b>\u2066",
      parameters: { amount: 200_000, currency: "ZZZ", reason },
    });
    await follow("Approvals");
    await follow("<b>order</b>");
    await see("Its unit is not known here");
    const shown = await page.getByRole("main").innerText();
    expect(shown).toContain('<img src=x onerror="document.title=1">U+202EevilU+200B ↵ U+E0041');
    expect(shown).toContain("<b>order</b>U+2066");
    expect(shown).not.toMatch(/\p{Cf}/u);
    expect(await page.locator("main img, main b").count()).toBe(0);

    await page.getByRole("button", { name: "Reject…" }).press("Enter");
    await page.getByLabel("Reason").pressSequentially("Not our");
    await submit(deployment, "later", { amount: 200_000 });
    await page.locator(".count", { hasText: "2" }).waitFor();
    await page.keyboard.type(" order");
    for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
    await see("Rejected. Nothing was sent.");
    expect((await deployment.agent.read("odd")).refusal).toMatchObject({
      code: "APPROVAL_REJECTED",
      reason: "duty-manager rejected it: Not our order",
    });
    expect(deployment.target.releases).toHaveLength(0);
  });

  it("offers no approval once the policy has changed, and takes no blank reason", async () => {
    const { deployment, page, follow, press, see } = await signedIn();
    await submit(deployment, "old", { amount: 200_000 });
    await deployment.apply({ policy: { ...refundPolicy, version: "2.0.0" } });
    await follow("Approvals");
    await follow("Policy changed");
    await see("can no longer be approved");
    expect(await page.getByRole("button", { name: "Approve with passkey" }).count()).toBe(0);

    await press("Reject…");
    await page.getByLabel("Reason").fill("   ");
    expect(await page.locator("textarea:invalid").count()).toBe(1);
    await page.getByLabel("Reason").fill("Ask again");
    await press("Reject with passkey");
    await see("Rejected. Nothing was sent.");
    expect((await deployment.agent.read("old")).executionStatus).toBe("NOT_EXECUTED");
  });

  it("shows Changes to no admin who has a tenant", async () => {
    const deployment = await startDeployment();
    await deployment.addCaller("branch-admin", { human: true, roles: ["admin"], tenant: "north" });
    const { page, enrol, see } = await open(deployment);
    await enrol("branch-admin");
    await page.goto("/console/changes");
    await see("There is no page here for you");
    expect(await page.getByRole("link", { name: "Changes" }).count()).toBe(0);
  });

  it("probes, resolves, corrects and acknowledges, and never sends again", async () => {
    const { deployment, page, follow, press, see } = await signedIn();
    deployment.target.onRelease = dropAnswer;
    await submit(deployment, "lost");
    await follow("Attention");
    await see("What to look for");
    await see("connection was cut");
    await press("Probe the provider");
    await page.getByRole("status").getByText("has not seen it").waitFor();

    await press("Resolve…");
    await page.getByLabel("It was not executed").check();
    await page.getByLabel("What did you check?").fill("The provider's dashboard");
    await press("Resolve");
    await see("A receiver would still accept it");
    await page.getByLabel("It was executed").check();
    await press("Resolve");
    await see("Nothing needs attention");
    await page.locator("main:focus").waitFor();
    expect((await deployment.agent.read("lost")).resolution).toMatchObject({
      resolution: "EXECUTED",
      note: "The provider's dashboard",
      resolvedBy: "duty-manager",
    });

    deployment.target.onRelease = () => ({ status: "EXECUTED" });
    await submit(deployment, "returned");
    await page.goto("/console/transactions/returned");
    await press("Correct…");
    await page.getByLabel("It failed").check();
    await page.getByLabel("What did you check?").fill("The bank returned it");
    await press("Correct");
    await press("Acknowledge…");
    await press("Acknowledge");
    await see("duty-manager acknowledged the change");
    expect((await deployment.agent.read("returned")).executionStatus).toBe("FAILED");
    expect(deployment.target.releases).toHaveLength(2);
  });

  it("pauses, resumes, and signs a waiting change", async () => {
    const { deployment, page, follow, press, see } = await signedIn();
    await press("Pause…");
    await page.getByLabel("Reason").fill("Provider incident");
    await press("Pause");
    await see("All actions are paused.");
    expect((await deployment.agent.execute(refund())).body.code).toBe("PAUSED");
    await press("Resume…");
    await press("Resume");
    await see("Resumed.");
    expect((await deployment.agent.execute(refund())).status).toBe(200);

    await requireAdminApproval(deployment);
    await follow("Changes");
    await page.locator("ins", { hasText: '"version": "2.0.0"' }).waitFor();
    await press("Approve…");
    await press("Approve with passkey");
    await see("The change is in force.");
    expect(deployment.gateway.rules.inForce().actions["shop:refund"].policy.version).toBe("2.0.0");
    expect(await auditOf(deployment)).toMatchObject({ valid: true });
  });

  it("searches, filters, pages and charts", async () => {
    const { deployment, page, follow, see } = await signedIn();
    await submit(deployment, "denied", { amount: 9_000_000 });
    await Promise.all(Array.from({ length: 51 }, (_, index) => submit(deployment, `t${index}`)));
    const expectRows = (count) => expect.poll(() => page.locator(".row").count()).toBe(count);
    await follow("Transactions");
    await expectRows(50);
    await follow("Next page");
    await expectRows(2);
    await page.getByLabel("Status").selectOption("Not executed");
    await expectRows(1);
    await page.getByLabel("Search").fill("ORDER-t7");
    await page.keyboard.press("Enter");
    await see("Nothing matches");
    await page.getByLabel("Status").selectOption("Any");
    await expectRows(1);
    await page.getByLabel("To", { exact: true }).fill("2020-01-01");
    await see("Nothing matches");
    await follow("Clear the filters");
    await expectRows(50);
    expect(await page.getByLabel("Search").inputValue()).toBe("");

    await follow("Overview");
    await follow("7 days");
    await expect.poll(() => page.locator(".legend strong").allInnerTexts()).toEqual(["51", "0", "1", "0", "0"]);
  });

  it("says so when the gateway is away, a session is over, a link is dead or the address is wrong", async () => {
    const { deployment, page, follow, see, refresh } = await signedIn();
    await page.context().setOffline(true);
    await refresh();
    await see("What you see may be out of date.");
    await page.context().setOffline(false);

    const link = await enrolmentLink(deployment.gateway, "duty-manager");
    await deployment.gateway.callers.revoke("duty-manager", tester);
    await refresh();
    await see("Sign in to Counterfoil");
    await page.goto(link.replace("localhost", "127.0.0.1"));
    await follow("Continue to localhost");
    await see("This link no longer works.");
    expect(page.url()).toBe(link);
  });

  it("warns that the database is a restored backup", async () => {
    const deployment = await startDeployment();
    const [data, backup] = [join(deployment.dir, "data"), join(deployment.dir, "backup")];
    await deployment.stop();
    cpSync(data, backup, { recursive: true });
    await deployment.start();
    await submit(deployment, "forgotten");
    await deployment.stop();
    rmSync(data, { recursive: true });
    cpSync(backup, data, { recursive: true });
    await deployment.start();

    const { page, enrol } = await open(deployment);
    await enrol("store-manager");
    expect(await page.getByRole("main").innerText()).toContain(deployment.gateway.pause.read().restoredBackup);
  });

  it("has no serious accessibility violation, and no sideways scroll, on any screen", async () => {
    const limits = [{ id: "daily", per: "caller.id", sum: "parameters.amount", max: 20_000_000, window: "24h" }];
    const { deployment, page, press, see } = await signedIn({ policy: { ...refundPolicy, limits } });
    await submit(deployment, "done");
    await submit(deployment, "waiting", {
      amount: 200_000,
      target: `${"x".repeat(200)}\u200b`,
      signals: { customerVerified: true },
    });
    deployment.target.onRelease = dropAnswer;
    await submit(deployment, "lost");
    await requireAdminApproval(deployment);
    await deployment.manager.post("/pause", { action: "shop:refund" });
    await page.addInitScript(axe.source);

    const check = async (screen) => {
      for (const [viewport, colorScheme] of [
        [PHONE, "dark"],
        [DESKTOP, "light"],
      ]) {
        await page.setViewportSize(viewport);
        await page.emulateMedia({ colorScheme });
        const found = await page.evaluate(async () => {
          const { violations } = await window.axe.run({ resultTypes: ["violations"] });
          const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
          const overflows = document.documentElement.scrollWidth > innerWidth;
          return { overflows, violations: serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`) };
        });
        expect.soft(found, `${screen}, ${colorScheme}`).toEqual({ overflows: false, violations: [] });
      }
    };
    const screens = {
      "": "refund-agent",
      approvals: "Yours to decide",
      "approvals/waiting": "Approve with passkey",
      transactions: "order-done",
      "transactions/done": "Download the receipt",
      "transactions/none": "No such transaction",
      changes: "unchanged lines",
      attention: "Outcome unknown",
    };
    for (const [path, text] of Object.entries(screens)) {
      await page.goto(`/console/${path}`);
      await see(text);
      await check(path);
    }
    await press("Resolve…");
    await see("Resolve this outcome");
    await check("a dialog");
    await press("Cancel");
    await press("Sign out");
    await see("Sign in to Counterfoil");
    await check("signing in");
    await page.goto(await enrolmentLink(deployment.gateway, "store-manager"));
    await see("Create your passkey");
    await check("enrolling");
  }, 180_000);
});
