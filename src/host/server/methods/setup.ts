/** Methods that concern the host and the machine, and no one session. */
import * as z from "zod/mini";
import { ProtocolError } from "../../../protocol/rpc.ts";
import { CAPABILITIES } from "../connection.ts";
import { bestMatches } from "../path-match.ts";
import { type Handlers, someText } from "./method.ts";

const FILES_MAX = 50;
const OPT_OUTS_MAX = 256;

export const SETUP_METHODS: Handlers<
  | "initialize"
  | "model/list"
  | "usage/read"
  | "divisi/environment"
  | "divisi/providers"
  | "divisi/files"
  | "divisi/login"
  | "divisi/trust"
> = {
  initialize: {
    isCommand: false,
    params: () =>
      z.object({
        clientInfo: z.object({ name: z.string(), version: z.string() }),
        capabilities: z.optional(
          z.object({
            userInputDialogs: z.optional(z.boolean()),
            requestedCapabilities: z.optional(z.array(z.string())),
            optOutNotificationMethods: z.optional(z.array(z.string())),
          }),
        ),
      }),
    run({ clientInfo, capabilities }, { host: { platform }, connection }) {
      if (connection.client) throw new ProtocolError("alreadyInitialized", "This connection is already initialized.");
      const granted = CAPABILITIES.filter((name) => capabilities?.requestedCapabilities?.includes(name));
      connection.client = {
        name: clientInfo.name,
        capabilities: granted,
        optedOut: capabilities?.optOutNotificationMethods?.slice(0, OPT_OUTS_MAX) ?? [],
        showsDialogs: capabilities?.userInputDialogs !== false,
      };
      return {
        serverInfo: { name: "divisi", version: platform.version },
        userAgent: `divisi/${platform.version}`,
        museHome: platform.folders.data,
        platformFamily: "unix",
        platformOs: process.platform === "darwin" ? "macos" : "linux",
        schema: { version: 1, fingerprint: platform.fingerprint },
        grantedCapabilities: granted,
        experimentalApi: false,
        sessionDurability: platform.isEphemeral ? "ephemeral" : "durable",
      };
    },
  },
  "usage/read": { isCommand: false, params: () => z.object({}), run: () => ({}) },
  "model/list": {
    isCommand: false,
    params: () => z.object({ sessionId: z.optional(z.string()) }),
    async run({ sessionId }, { host }) {
      const active =
        sessionId === undefined ? (await host.platform.environment()).model : host.loaded(sessionId).team().model;
      const models = (await host.platform.models()).map((model) => ({
        ...model,
        isActive: `${model.providerId}/${model.modelId}` === active,
      }));
      return { models, providerId: active?.split("/")[0] ?? "", profileId: null, source: "bundledCatalog" };
    },
  },
  "divisi/environment": {
    isCommand: false,
    params: () => z.object({}),
    run: (_, { host }) => host.platform.environment(),
  },
  "divisi/providers": {
    isCommand: false,
    params: () => z.object({}),
    run: async (_, { host }) => ({ providers: await host.platform.providers() }),
  },
  "divisi/files": {
    isCommand: false,
    params: () => z.object({ query: z.string().check(z.maxLength(500)) }),
    async run({ query }, { host }) {
      return { paths: bestMatches(await host.platform.files(), query).slice(0, FILES_MAX) };
    },
  },
  "divisi/login": {
    isCommand: true,
    remembered: "inProcess",
    params: () => z.object({ model: someText(), apiKey: z.optional(someText()), baseUrl: z.optional(someText()) }),
    run: (choice, { host, ack }) => host.platform.login(choice).then(() => ack),
  },
  "divisi/trust": {
    isCommand: true,
    params: () => z.object({ trusted: z.boolean() }),
    run: ({ trusted }, { host, ack }) => host.platform.trust(trusted).then(() => ack),
  },
};
