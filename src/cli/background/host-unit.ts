/** The service manager's file that keeps the background host running. */
import { dirname, join } from "node:path";
import { writeAtomically } from "../../base/atomic-file.ts";
import { EXIT } from "../../base/errors.ts";
import { shellWord } from "../../base/text.ts";
import { selfCommand } from "../../sandbox/runtime.ts";
import { print } from "../io.ts";
import { userFolders } from "../locate.ts";
import { hostEnvironment } from "./host-client.ts";

const LABEL = "dev.divisi.host";

type Variables = [name: string, value: string][];

/** JSON's escapes are systemd's too. */
const quoted = (text: string): string => JSON.stringify(text).replaceAll("%", "%%");

export function systemdUnit(command: string[], variables: Variables): string {
  return [
    ...["[Unit]", "Description=Divisi's background host", ""],
    "[Service]",
    `ExecStart=${command.map((word) => quoted(word).replaceAll("$", "$$$$")).join(" ")}`,
    ...variables.map(([name, value]) => `Environment=${quoted(`${name}=${value}`)}`),
    "# Only the host gets the signal, so that it can let running commands end.",
    "KillMode=mixed",
    "# A command that runs out of memory must not take every session with it.",
    "OOMPolicy=continue",
    "Restart=on-failure",
    "RestartSec=5",
    "TimeoutStopSec=40",
    ...["", "[Install]", "WantedBy=default.target"],
  ].join("\n");
}

export function launchdUnit(command: string[], variables: Variables): string {
  const tag = (name: string, text: string): string => `<${name}>${Bun.escapeHTML(text)}</${name}>`;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    '<plist version="1.0"><dict>',
    `  <key>Label</key>${tag("string", LABEL)}`,
    "  <key>ProgramArguments</key><array>",
    ...command.map((word) => `    ${tag("string", word)}`),
    "  </array>",
    "  <key>EnvironmentVariables</key><dict>",
    ...variables.map(([name, value]) => `    ${tag("key", name)}${tag("string", value)}`),
    "  </dict>",
    "  <key>RunAtLoad</key><true/>",
    "  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>",
    "  <key>ExitTimeOut</key><integer>40</integer>",
    "</dict></plist>",
  ].join("\n");
}

export function installHost(flags: { print?: boolean }): number {
  const { home, config } = userFolders();
  const command = [...selfCommand(), "host", "run"];
  // The other XDG variables describe one login.
  const variables = Object.entries(hostEnvironment()).filter(([name]) => !/^XDG_(?!\w+_HOME$)/.test(name));
  const isMac = process.platform === "darwin";
  const unit = (isMac ? launchdUnit : systemdUnit)(command, variables);
  const path = isMac
    ? join(home, "Library/LaunchAgents", `${LABEL}.plist`)
    : join(dirname(config), "systemd/user/divisi.service");
  const steps = isMac
    ? [`launchctl bootstrap "gui/$(id -u)" ${shellWord(path)}`]
    : [
        "systemctl --user daemon-reload",
        "systemctl --user enable --now divisi.service",
        "loginctl enable-linger    # to keep it running after you log out",
      ];
  if (!flags.print) writeAtomically(path, `${unit}\n`);
  print(
    flags.print
      ? unit
      : `Wrote ${path}. Start it with:\n${["divisi host stop", ...steps].map((step) => `  ${step}`).join("\n")}`,
  );
  return EXIT.done;
}
