import { type MessagePort, parentPort } from "node:worker_threads";
import type { SignatureCheck } from "../gateway/ports/signer.js";
import { passes } from "./ed25519.js";

const parent = parentPort as MessagePort;
parent.on("message", (checks: SignatureCheck[]) => parent.postMessage(checks.map(passes)));
