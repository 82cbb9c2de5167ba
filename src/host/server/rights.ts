/** Who may call what. The type of the table makes each new method take a side. */
import { objectOf } from "../../base/json.ts";
import type { Methods } from "../../protocol/methods.ts";
import { ProtocolError } from "../../protocol/rpc.ts";
import { guestMayChoose, OWNER } from "../../protocol/sharing.ts";
import type { LoadedSession } from "./loaded.ts";
import type { CallContext } from "./methods/method.ts";
import { pendingApprovals } from "./view/approvals.ts";
import { parseViewId } from "./view/cursors.ts";

/**
 * `machine` reaches beyond one session, so no link allows it. `owner` can loosen the policy. `owningDriver` does that
 * and also puts the session to work. The owner can always do what `overseer` covers, to stop a guest's work.
 */
type Right = "anyone" | "driver" | "overseer" | "owner" | "owningDriver" | "machine";

/** With a deed, the call is logged under the name of whoever made it. The others' own records have the name. */
const RIGHTS: Record<keyof Methods, Right | [Right, deed: string]> = {
  initialize: "anyone",
  "session/read": "anyone",
  "session/list": "anyone",
  "session/resume": "anyone",
  "divisi/session/close": "anyone",
  "view/page": "anyone",
  "view/subscribe": "anyone",
  "view/unsubscribe": "anyone",
  "item/readOutput": "anyone",
  "approval/listPending": "anyone",
  "task/list": "anyone",
  "usage/read": "anyone",
  "skill/list": "anyone",
  "subagent/readResult": "anyone",
  "divisi/task/output": "anyone",
  "divisi/worktrees": "anyone",
  "divisi/mergeQueue": "anyone",
  "divisi/environment": "anyone",
  "divisi/team": "anyone",
  "divisi/transcript": "anyone",
  "divisi/diff": "anyone",
  "divisi/overview": "anyone",
  "divisi/check/output": "anyone",
  "divisi/events": "anyone",
  "divisi/outcome": "anyone",
  "divisi/room": "anyone",
  "divisi/comments": "anyone",
  "divisi/comment/add": "anyone",
  "divisi/control/request": "anyone",

  "turn/start": "driver",
  "turn/steer": "driver",
  "turn/unqueue": ["overseer", "withdrew a queued prompt"],
  "turn/interrupt": ["overseer", "interrupted the turn"],
  "turn/cancel": ["overseer", "interrupted the turn"],
  "divisi/turn/resume": ["driver", "carried on with the turn"],
  "approval/decide": "overseer",
  "userInput/answer": "driver",
  "userInput/cancel": "driver",
  "userInput/clarify": "driver",
  "userInput/interrupt": ["driver", "interrupted the turn"],
  "subagent/sendMessage": "driver",
  "subagent/followupTask": "driver",
  "subagent/resume": "driver",
  "subagent/reopen": "driver",
  "subagent/interrupt": ["overseer", "paused"],
  "subagent/stop": ["overseer", "stopped"],
  "subagent/close": ["overseer", "stopped"],
  "divisi/subagent/merge": ["driver", "asked to merge"],
  "divisi/subagent/discard": ["driver", "discarded the work of"],
  "task/background": ["driver", "sent a command to the background"],
  "task/stop": ["overseer", "stopped a job"],
  "task/stopAll": ["overseer", "stopped every job"],
  "workflow/pause": ["overseer", "paused the workflow"],
  "workflow/cancel": ["overseer", "cancelled the workflow"],
  "workflow/resume": ["driver", "resumed the workflow"],
  "divisi/workflow/pause": ["overseer", "paused the workflow"],
  "divisi/workflow/resume": ["driver", "resumed the workflow"],
  "session/compact": ["driver", "asked for a summary"],
  "divisi/files": "overseer",
  "divisi/comment/forward": "driver",
  "divisi/control/return": "overseer",

  "divisi/control/grant": "owner",
  "divisi/share/list": "owner",
  "divisi/share/revoke": "owner",
  "divisi/export": "owner",
  "divisi/atlas": "owner",
  "divisi/grants": "owner",
  "divisi/workflow/list": "owner",
  "divisi/mcp/prompts": "owner",
  "divisi/mcp/prompt": "owner",
  "model/list": "owner",
  "hook/list": "owner",
  "session/rename": ["owner", "named the session"],
  "session/setModel": ["owner", "changed the model"],
  "session/setReasoningEffort": ["owner", "changed the effort"],
  "session/setApprovalMode": ["owner", "changed the approval mode"],
  "divisi/setPlanMode": ["owner", "changed plan mode"],
  "divisi/setChecks": ["owner", "turned the checks on or off"],
  "divisi/setGoal": ["owner", "changed the goal"],
  "divisi/setReviewer": ["owner", "changed the reviewer"],
  "goal/clear": ["owner", "cleared the goal"],
  "goal/pause": ["owner", "paused the goal"],
  "goal/set": ["owningDriver", "set a goal"],
  "goal/edit": ["owningDriver", "changed the goal"],
  "goal/resume": ["owningDriver", "resumed the goal"],
  "workflow/childControl": ["owningDriver", "skipped or retried an item"],
  "divisi/workflow/run": ["owningDriver", "ran a workflow"],
  "divisi/review": ["owningDriver", "asked for a review"],
  "session/userShell": ["owningDriver", "ran a command"],
  "divisi/rewind/points": "owningDriver",
  "divisi/rewind": ["owningDriver", "rewound the session"],

  "session/start": "machine",
  "session/fork": "machine",
  "session/sideChat": "machine",
  "divisi/memory": "machine",
  "divisi/memory/save": "machine",
  "divisi/peer/list": "machine",
  "divisi/peer/accept": "machine",
  "divisi/grant/revoke": "machine",
  "divisi/grant/restore": "machine",
  "divisi/providers": "machine",
  "divisi/login": "machine",
  "divisi/trust": "machine",
  "divisi/share/create": "machine",
  "divisi/host/status": "machine",
  "divisi/host/stop": "machine",
};

/** These would have the host run programs or change folders for the caller. */
const EQUIPMENT = ["config", "divisiTools", "divisiFolder", "divisiLaunch"];

const forbidden = (reason: string, text: string): ProtocolError => new ProtocolError("divisiForbidden", text, reason);

function requireNoLoosening(method: keyof Methods, params: Record<string, unknown>, loaded: LoadedSession): void {
  if (method === "divisi/subagent/merge" && params.force)
    throw forbidden("owner_only", "Only the owner can land work without the checks. Merge it without force.");
  if (method !== "approval/decide") return;
  const asked = pendingApprovals(loaded.state, loaded.id).find(({ approvalId }) => approvalId === params.approvalId);
  if (asked && !guestMayChoose(asked, String(params.choiceId)))
    throw forbidden("owner_only", "That would loosen the session's policy, which only the owner can do. Ask them.");
}

/** Throws unless the caller may. Otherwise returns what to call once the command has succeeded. */
export function requireRight(
  { host, connection, by }: CallContext,
  method: keyof Methods,
  given: unknown,
): () => Promise<void> | undefined {
  const [right, deed] = [RIGHTS[method]].flat() as [Right, string?];
  const params = objectOf(given);
  const { visitor } = connection;
  const named = typeof params.sessionId === "string" ? parseViewId(params.sessionId).session : undefined;
  if (visitor) {
    if (!host.platform.background?.isLinkLive(visitor.linkId))
      throw forbidden("link_ended", "This link has expired or was revoked. Ask the owner for a new one.");
    if ((named ?? visitor.session) !== visitor.session)
      throw new ProtocolError("sessionNotFound", "This link is for another session.");
    if (right === "machine" || EQUIPMENT.some((name) => params[name] != null))
      throw forbidden(
        "outside_link",
        "A link is for one session, and does not allow that. Do it on the host's machine.",
      );
  }
  if (!by || right === "anyone" || right === "machine") return () => undefined;
  const isOwner = by.id === OWNER;
  if (!isOwner && (right === "owner" || right === "owningDriver"))
    throw forbidden("owner_only", "Only the session's owner can do that. Ask them.");
  const loaded = host.find(visitor?.session ?? named ?? "");
  const driver = loaded?.room?.driver;
  if (!isOwner && (!loaded || driver?.id !== by.id))
    throw forbidden("not_driver", "You are watching, so you can only comment. Ask for control to do that.");
  if (isOwner && driver && driver.id !== OWNER && (right === "driver" || right === "owningDriver"))
    throw forbidden("not_driver", `${driver.name} is driving. Take control back first: in a terminal, with /control.`);
  if (!isOwner && loaded) requireNoLoosening(method, params, loaded);
  const text = [deed, params.subagentId].filter(Boolean).join(" ");
  return () => (deed ? loaded?.noteDeed({ by, method, text }) : undefined);
}
