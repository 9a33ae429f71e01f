import { chromium } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { enrolmentLink } from "../../src/server/console/enrolment.js";
import { findProgram } from "../support/needs.js";

export const chromiumPath = findProgram("chromium");

/** One Chromium for the suite. Gives a function that opens a fresh profile with an authenticator of its own. */
export function useBrowser() {
  let browser;
  afterAll(async () => (await browser)?.close());

  return async function open(deployment, options = {}) {
    browser ??= chromium.launch({ executablePath: chromiumPath, args: ["--disable-gpu", "--disable-quic"] });
    const context = await (await browser).newContext({
      baseURL: deployment.gateway.publicUrl,
      locale: "en-IN",
      ...options,
    });
    const page = await context.newPage();
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });

    const devtools = await context.newCDPSession(page);
    await devtools.send("WebAuthn.enable");
    const { authenticatorId } = await devtools.send("WebAuthn.addVirtualAuthenticator", {
      options: {
        protocol: "ctap2",
        transport: "internal",
        hasResidentKey: true,
        hasUserVerification: true,
        isUserVerified: true,
      },
    });

    const press = (name) => page.getByRole("button", { name, exact: true }).click();
    const see = (text) => page.getByText(text).filter({ visible: true }).first().waitFor();
    return {
      page,
      press,
      see,
      follow: (name) => page.getByRole("link", { name }).first().click(),
      /** Spares a test the wait for the page's next read. */
      refresh: () => page.evaluate(() => document.dispatchEvent(new Event("visibilitychange"))),
      spoilSignatures: (isBogusSignature) =>
        devtools.send("WebAuthn.setResponseOverrideBits", { authenticatorId, isBogusSignature }),
      async enrol(name) {
        await page.goto(await enrolmentLink(deployment.gateway, name));
        await press("Create a passkey");
        await see("Awaiting approval");
      },
    };
  };
}
