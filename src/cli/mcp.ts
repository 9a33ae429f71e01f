import { serveStdio } from "../mcp/stdio.js";
import { connect } from "./remote.js";

export async function mcp(): Promise<void> {
  await serveStdio(connect());
}
