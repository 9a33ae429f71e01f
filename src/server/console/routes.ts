/** Getting in and out. Everything else that the console does goes through the ordinary API. */
import type { FastifyInstance } from "fastify";
import { z } from "zod";
import { GatewayError } from "../../api/errors.js";
import { parse } from "../../api/requests.js";
import type { Gateway } from "../../gateway/gateway.js";
import { Challenges } from "./challenges.js";
import { openLink } from "./enrolment.js";
import { endSession, sessionCaller, startSession } from "./sessions.js";
import { isFromConsole, siteOf } from "./site.js";
import type { EnrolmentAnswer, InvitationView, SessionView } from "./views.js";

/** Strangers reach these routes, and nothing that they take is large. */
const OPTIONS = { bodyLimit: 32 * 1024, schema: { hide: true } };

const secret = z.string().max(128);
const credential = z.looseObject({ id: z.string() });
const invitationRequest = z.strictObject({ secret });
const enrolRequest = z.strictObject({ secret, credential });
const signInRequest = z.strictObject({ credential });

export function addSessionRoutes(app: FastifyInstance, gateway: Gateway): void {
  const challenges = new Challenges(gateway);
  const passkeys = (): Promise<typeof import("./passkeys.js")> => import("./passkeys.js");

  app.addHook("onRequest", async (request, reply) => {
    reply.header("cache-control", "no-store");
    if (isFromConsole(gateway, request)) return;
    throw new GatewayError("FORBIDDEN", `Only the console at ${siteOf(gateway).origin}/console may ask this.`);
  });

  app.get("/session", OPTIONS, async (request): Promise<SessionView> => {
    const caller = await sessionCaller(gateway, request);
    const person = caller && {
      name: caller.name,
      roles: caller.roles,
      tenant: caller.tenant,
      credentialIds: caller.passkeys.map(({ credentialId }) => credentialId),
    };
    return { origin: gateway.origin, site: siteOf(gateway), person };
  });

  app.post("/invitation", OPTIONS, async ({ body }): Promise<InvitationView> => {
    const invitation = await openLink(gateway, parse(invitationRequest, body).secret, "get");
    return { name: invitation.person.name, options: await (await passkeys()).creationOptions(gateway, invitation) };
  });

  app.post("/enrol", OPTIONS, async ({ body }, reply): Promise<EnrolmentAnswer> => {
    const { secret, credential } = parse(enrolRequest, body);
    const { challenge } = await openLink(gateway, secret, "get");
    const passkey = await (await passkeys()).checkNewPasskey(gateway, challenge, credential);
    // Only now, so that a passkey that is turned down does not cost the link.
    const { name } = (await openLink(gateway, secret, "take")).person;
    // Not verified: all that is known of the author is that they held the link.
    const { outcome } = await gateway.callers.enrol(name, { passkey }, { name, verified: false });
    if (outcome === "APPLIED") {
      await startSession(gateway, reply, challenge, { name, credentialId: passkey.credentialId });
    }
    return { outcome };
  });

  app.post("/challenge", OPTIONS, async () => ({ challenge: await challenges.issue() }));

  app.post("/sign-in", OPTIONS, async ({ body }, reply) => {
    const { credential } = parse(signInRequest, body);
    const { challenge, ...holder } = await (await passkeys()).checkSignIn(gateway, credential);
    if (!(await challenges.isRecent(challenge))) {
      throw new GatewayError("UNAUTHENTICATED", "That sign-in took too long. Sign in again.");
    }
    await startSession(gateway, reply, challenge, holder);
    return {};
  });

  app.post("/sign-out", OPTIONS, async (request, reply) => {
    await endSession(gateway, request, reply);
    return {};
  });
}
