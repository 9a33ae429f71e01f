import { setFlagsFromString } from "node:v8";
import { audit, formatReport } from "../audit/index.js";
import { readGivenKeys } from "./key-files.js";
import { EXIT_FAILED, type JsonOption, print, printJson, withProgress } from "./terminal.js";

interface AuditOptions extends JsonOption {
  key: string[];
  since?: string;
  csv?: string;
}

export async function auditExport(dir: string, { key, since, csv, json }: AuditOptions): Promise<void> {
  // On a large machine V8 lets the young generation grow past 100 MB, which buys an audit nothing.
  setFlagsFromString("--semi-space-growth-factor=1");
  const keys = await readGivenKeys(key);
  const report = await withProgress("Checked", (onProgress) => audit({ dir, keys, since, csv, onProgress }));
  if (json) printJson(report);
  else print(formatReport(report).trimEnd().split("\n"));
  if (!report.valid) process.exitCode = EXIT_FAILED;
}
