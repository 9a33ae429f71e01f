import { GatewayError } from "../../api/errors.js";
import type { PauseRequest } from "../../api/requests.js";
import type { PauseView } from "../../api/views.js";
import type { Author } from "../../evidence/documents.js";
import type { Context } from "../context.js";
import type { Act } from "./history.js";
import type { GovernanceState } from "./state.js";

/** Resuming with no action lifts every pause. */
export async function setPause(
  context: Context,
  paused: boolean,
  { action, reason }: PauseRequest,
  author: Author,
): Promise<PauseView> {
  const decide = (state: GovernanceState): Act[] => {
    const pauses = [...state.pauses.values()];
    const isPaused = pauses.some((pause) => pause.action === action);
    // A misspelt name must not leave an operator believing that something has stopped.
    if (action !== undefined && !isPaused && !state.revision?.actions.has(action)) {
      throw new GatewayError("CHANGE_REFUSED", `There is no action named ${action}.`);
    }
    if (!paused && action !== undefined && pauses.some((pause) => pause.action === undefined)) {
      throw new GatewayError("CHANGE_REFUSED", "All actions are paused. Resume them all, then pause single ones.");
    }
    const isNews = paused ? !isPaused : isPaused || (action === undefined && pauses.length > 0);
    return isNews ? [{ kind: "pause", paused, action, reason }] : [];
  };
  await context.governance.record(author, decide, { urgent: true });
  return pauseViewOf(context);
}

export function pauseViewOf({ governance, restoreGuard }: Context): PauseView {
  const pauses = [...governance.state.pauses.values()];
  return {
    pauses: pauses.map(({ action, reason, author, createdAt }) => ({
      action,
      reason,
      by: author.name,
      since: createdAt,
    })),
    restoredBackup: restoreGuard.fault,
  };
}
