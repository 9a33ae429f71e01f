#!/usr/bin/env node
import { CommanderError } from "commander";
import { createProgram } from "./program.js";
import { EXIT_FAILED, EXIT_USAGE, explain, tell, UsageError } from "./terminal.js";

for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    // A reader that has had enough, such as `head`, must not stop a change halfway.
    if (error.code === "EPIPE" || stream === process.stderr) return;
    tell(`Cannot write the result: ${error.message}`);
    process.exitCode = EXIT_FAILED;
  });
}

try {
  await createProgram().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : EXIT_USAGE;
  } else {
    tell(explain(error));
    process.exitCode = error instanceof UsageError ? EXIT_USAGE : EXIT_FAILED;
  }
}
