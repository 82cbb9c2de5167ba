import { version } from "../../../package.json";
import { openTrail } from "../../audit/trail.ts";
import { EXIT, Failure, messageOf } from "../../base/errors.ts";
import { listOf } from "../../base/text.ts";
import { USER } from "../../log/state.ts";
import { describeGrants } from "../../policy/judge-tool.ts";
import { type LoadedSettings, loadSettings } from "../../settings/load.ts";
import { type PlacedGrant, policyOf } from "../../settings/policy.ts";
import { isRevoked, setRevoked } from "../../settings/revocations.ts";
import { inform, print, printJson, warn } from "../io.ts";
import { userFolders } from "../locate.ts";
import { repositoryAt } from "../repository-at.ts";

/** Outside a repository there are still the user's own. */
async function grantsHere(isTrusted: boolean): Promise<LoadedSettings & { grants: PlacedGrant[] }> {
  const repository = await repositoryAt(process.cwd()).catch(() => undefined);
  const loaded = await loadSettings(userFolders(), repository?.root, isTrusted);
  return { ...loaded, grants: policyOf(loaded.layers, (name) => isRevoked(userFolders(), name)).grants };
}

export async function listGrants({
  trustWorkspace = false,
  json,
}: {
  trustWorkspace?: boolean;
  json?: boolean;
}): Promise<number> {
  const { grants, settings, warnings } = await grantsHere(trustWorkspace);
  warnings.forEach(warn);
  const rows = describeGrants(grants, Object.keys(settings.mcpServers ?? {}), Date.now());
  if (json) printJson(rows, 2);
  else if (rows.length === 0) inform('There are no grants. Define them under "grants" in the settings.');
  else
    for (const { name, status, server, tools, file } of rows)
      print(`${name.padEnd(16)} ${status.padEnd(8)} ${server}: ${listOf(tools, 8)}  (${file})`);
  return EXIT.done;
}

/** The change comes first: a broken settings file or an unknown name must not leave a grant in force. */
export async function applyToGrant(name: string, revoked: boolean): Promise<void> {
  if (!/^[a-z0-9][\w-]{0,63}$/i.test(name))
    throw new Failure("usage", `"${name}" cannot be a grant's name. See divisi grant list.`);
  const folders = userFolders();
  if (!revoked && !isRevoked(folders, name))
    throw new Failure("usage", `No grant named ${name} is revoked. See divisi grant list.`);
  setRevoked(folders, name, revoked);
  const here = await grantsHere(true).catch((error) => void warn(messageOf(error)));
  const trail = openTrail({ folders, settings: here?.settings.audit, env: process.env, version, warn });
  const subject = revoked ? "revoked" : "restored";
  await trail.record(
    {
      session: "",
      agent: USER,
      kind: "grant",
      grant: name,
      subject,
      decision: revoked ? "deny" : "allow",
      rule: "the user's command",
    },
    { durable: true },
  );
  await trail.close();
  if (revoked && here && !here.grants.some((grant) => grant.name === name)) {
    const known =
      here.grants.length > 0 ? ` The grants here are: ${listOf(here.grants.map((grant) => grant.name))}.` : "";
    throw new Failure(
      "usage",
      `No grant here is named ${name}.${known} That name is now revoked in every project; divisi grant restore ${name} undoes it.`,
    );
  }
}

export async function changeGrant(name: string, revoked: boolean): Promise<number> {
  await applyToGrant(name, revoked);
  print(
    revoked
      ? `Revoked ${name}, from the next call of every session. To undo: divisi grant restore ${name}`
      : `Restored ${name}.`,
  );
  return EXIT.done;
}
