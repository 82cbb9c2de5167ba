import type { Command } from "commander";

/** It sets the variable, so that it also holds for every Divisi that this one starts. */
export function withOfflineFlag(command: Command, help = "let nothing leave this machine"): Command {
  return command.option("--offline", help).on("option:offline", () => {
    process.env.DIVISI_OFFLINE = "1";
  });
}
