/** What sessions say to each other. Either end may be another version of Divisi, so both check what they read. */
import * as z from "zod/mini";
import { Failure } from "../../base/errors.ts";
import type { Folders } from "../../base/paths.ts";
import { oneLine } from "../../base/text.ts";
import type { PeerInfo } from "../../protocol/setup.ts";
import { type Address, ask, keyOf, listAddresses } from "./sockets.ts";

export const MESSAGE_CHARS_MAX = 8_000;
export const FILES_MAX = 200;
export const PEER_ID = /^(shell:)?[\w-]{1,128}$/;

const line = (charsMax: number): z.ZodMiniType<string> =>
  z.pipe(
    z.string(),
    z.transform((text) => oneLine(text, charsMax)),
  );

/** For a shell, `id` begins with "shell:". `project` is empty outside a repository. */
const sender = z.object({
  id: z.string().check(z.regex(PEER_ID)),
  name: z.optional(line(80)),
  folder: line(500),
  project: line(64),
});

export const REQUEST = z.discriminatedUnion("op", [
  z.object({ op: z.literal("describe") }),
  z.object({
    op: z.literal("deliver"),
    from: sender,
    /** Absent for a shell, which has all of the user's access. */
    freedom: z.optional(z.number()),
    text: z.string().check(z.regex(/\S/), z.maxLength(MESSAGE_CHARS_MAX)),
  }),
  z.object({
    op: z.literal("changed"),
    from: sender,
    files: z.array(z.object({ path: z.string(), versions: z.array(z.string()) })).check(z.maxLength(FILES_MAX)),
  }),
]);

const DESCRIPTION = z.extend(sender, { branch: z.nullable(line(200)), task: line(200), busy: z.boolean() });
const RECEIPT = z.object({ status: z.enum(["delivered", "held", "refused"]), text: line(500) });
const CLASH = z.object({ with: sender, paths: z.array(z.string()) });

export type Sender = z.infer<typeof sender>;
type Request = z.infer<typeof REQUEST>;
export type Description = z.infer<typeof DESCRIPTION>;
export type Receipt = z.infer<typeof RECEIPT>;
export type Clash = z.infer<typeof CLASH>;
export type ChangedFile = Extract<Request, { op: "changed" }>["files"][number];

async function askEach<Reply>(addresses: Address[], request: Request, shape: z.ZodMiniType<Reply>): Promise<Reply[]> {
  const answers = await Promise.all(addresses.map((address) => ask(address, request)));
  return answers.flatMap(({ reply }) => shape.safeParse(reply).data ?? []);
}

const othersThan = (folders: Folders, { id }: Sender): Address[] =>
  listAddresses(folders).filter(({ session }) => session !== keyOf(id));

/** Those of the same repository come first. */
export async function listPeers(folders: Folders, self: Sender): Promise<PeerInfo[]> {
  const found = await askEach(othersThan(folders, self), { op: "describe" }, DESCRIPTION);
  return found
    .map(({ project, ...peer }) => ({ ...peer, sameRepository: project === self.project }))
    .sort((a, b) => Number(b.sameRepository) - Number(a.sameRepository) || a.id.localeCompare(b.id));
}

/** `to` is an id or a name. `lister` is how the sender finds those. */
export async function sendToPeer(
  folders: Folders,
  from: Sender,
  to: string,
  message: { text: string; freedom?: number },
  lister: string,
): Promise<Receipt> {
  if (to === from.id) throw new Failure("usage", `That is this session's own id. ${lister} has the others.`);
  const at = (id: string): Address[] => listAddresses(folders).filter(({ session }) => session === keyOf(id));
  const named = at(to).length > 0 ? [] : (await listPeers(folders, from)).filter(({ name }) => name === to);
  if (named.length > 1) throw new Failure("usage", `Several open sessions are named ${to}. Give an id from ${lister}.`);
  for (const address of at(named[0]?.id ?? to)) {
    const { isOpen, reply } = await ask(address, { op: "deliver", from, ...message } satisfies Request);
    const receipt = RECEIPT.safeParse(reply).data;
    if (receipt) return receipt;
    if (isOpen)
      throw new Failure(
        "failed",
        `Session ${to} did not answer, and may be suspended. The message may still reach it, so do not send it again.`,
      );
  }
  throw new Failure(
    "usage",
    `Nothing was sent: no open session has the id or name "${oneLine(to, 80)}". ${lister} has those that are open.`,
  );
}

export const neighboursOf = (folders: Folders, self: Sender): Address[] =>
  othersThan(folders, self).filter(({ project }) => project === keyOf(self.project));

export function compareChanges(neighbours: Address[], from: Sender, files: ChangedFile[]): Promise<Clash[]> {
  return askEach(neighbours, { op: "changed", from, files }, CLASH);
}
