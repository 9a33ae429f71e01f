/** What the console's own routes answer. The app imports these types. */
import type { PublicKeyCredentialCreationOptionsJSON } from "@simplewebauthn/server";
import type { ChangeAnswer } from "../../api/views.js";

export interface SessionView {
  /** The deployment's name in its evidence. */
  origin: string;
  /** The one address at which passkeys work. */
  site: { origin: string; rpId: string };
  /** Absent until someone signs in. */
  person?: { name: string; roles: string[]; tenant?: string; credentialIds: string[] };
}

export interface InvitationView {
  name: string;
  options: PublicKeyCredentialCreationOptionsJSON;
}

export type EnrolmentAnswer = Pick<ChangeAnswer, "outcome">;
