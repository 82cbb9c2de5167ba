/** Divisi as an agent of the Agent Client Protocol. To the host it is one more client. */

import {
  type AgentApp,
  type AuthMethod,
  agent,
  type ClientCapabilities,
  type InitializeResponse,
  PROTOCOL_VERSION,
  RequestError,
} from "@agentclientprotocol/sdk";
import type { Failure } from "../base/errors.ts";
import { letOthersRun, within } from "../base/wait.ts";
import type { Client } from "../protocol/client.ts";
import { refusal, toRequestError } from "./errors.ts";
import type { Editor } from "./outbox.ts";
import { Sessions } from "./sessions.ts";
import { openStream, type Pipes } from "./transport.ts";

/** An editor logs the user in by running the agent's own command in a terminal, with this set. */
export const LOGIN_VARIABLE = "DIVISI_ACP_LOGIN";
const LAST_REPLIES_MS = 10_000;

export interface AgentOptions extends Pipes {
  client: Client;
  version: string;
  /** Gives any error a cause and a next step. */
  explain(error: unknown): Failure;
  /** Ends the agent as the end of its input does. */
  stop: Promise<void>;
}

function loginFor({ auth }: ClientCapabilities): AuthMethod {
  const common = { id: "login", name: "Set up a model" };
  return auth?.terminal
    ? { ...common, type: "terminal", description: "Choose a provider and give its key", env: { [LOGIN_VARIABLE]: "1" } }
    : { ...common, description: "Run `divisi login` in a terminal first, then choose this" };
}

function greetingFor(capabilities: ClientCapabilities, version: string): InitializeResponse {
  return {
    protocolVersion: PROTOCOL_VERSION,
    agentInfo: { name: "divisi", title: "Divisi", version },
    authMethods: [loginFor(capabilities)],
    agentCapabilities: {
      loadSession: true,
      promptCapabilities: { image: true, embeddedContext: true },
      mcpCapabilities: { http: true },
      sessionCapabilities: { list: {}, resume: {}, close: {} },
    },
  };
}

async function requireModel(client: Client): Promise<void> {
  if (!(await client.query("divisi/environment", {})).model)
    throw refusal("authRequired", "No model is ready. In a terminal, run divisi login, or divisi doctor to see why.");
}

/** Resolves once the editor has gone and all work has stopped. */
export async function serveEditor(options: AgentOptions): Promise<void> {
  const { client, version, explain } = options;
  await client.initialize({
    clientInfo: { name: "divisi_acp", version },
    // ACP has no way to show a turn that the editor did not begin.
    capabilities: { requestedCapabilities: ["sessionMcp", "divisiRecovery", "divisiNoWake"] },
  });
  const unanswered = new Set<Promise<unknown>>();
  const answer = <Result>(work: () => Result | Promise<Result>): Promise<Result> => {
    const reply = Promise.try(work)
      .catch((error) => Promise.reject(error instanceof RequestError ? error : toRequestError(explain(error))))
      .finally(() => unanswered.delete(reply));
    unanswered.add(reply);
    return reply;
  };
  const app: AgentApp = agent({ name: "divisi" })
    .onRequest("initialize", ({ params }) => {
      editor.capabilities = params.clientCapabilities ?? {};
      return greetingFor(editor.capabilities, version);
    })
    .onRequest("authenticate", () => answer(() => requireModel(client)))
    .onRequest("session/new", ({ params }) => answer(() => sessions.start(params)))
    .onRequest("session/load", ({ params }) => answer(() => sessions.resume(params, true)))
    .onRequest("session/resume", ({ params }) => answer(() => sessions.resume(params, false)))
    .onRequest("session/list", ({ params }) => answer(() => sessions.list(params)))
    .onRequest("session/close", ({ params }) => answer(() => sessions.close(params.sessionId)))
    .onRequest("session/set_mode", ({ params: { sessionId, modeId } }) =>
      answer(() => sessions.configure(sessionId, "mode", modeId).then(() => ({}))),
    )
    .onRequest("session/set_config_option", ({ params: { sessionId, configId, value } }) =>
      answer(async () => ({ configOptions: (await sessions.configure(sessionId, configId, value)).configOptions })),
    )
    .onRequest("session/prompt", ({ params: { sessionId, prompt }, signal }) =>
      answer(async () => ({ stopReason: await sessions.get(sessionId).prompt(prompt, signal) })),
    )
    .onNotification("session/cancel", ({ params }) => sessions.cancel(params.sessionId));
  const finish = async (): Promise<void> => {
    sessions.cancelAll();
    await within(LAST_REPLIES_MS, Promise.allSettled(unanswered));
    // The SDK writes a reply a few promise callbacks after it has it.
    await letOthersRun();
  };
  const connection = app.connect(openStream(options, finish));
  const editor: Editor = { connection: connection.client, capabilities: {} };
  const sessions = new Sessions(client, editor);
  await Promise.race([connection.closed, options.stop.then(finish)]);
  connection.close();
}
