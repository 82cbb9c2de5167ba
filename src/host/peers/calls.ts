/** Asking other sessions. Most sessions meet none, so the shapes of their answers load late. */
import type * as z from "zod/mini";
import { Failure } from "../../base/errors.ts";
import type { Folders } from "../../base/paths.ts";
import { oneLine } from "../../base/text.ts";
import type { PeerInfo } from "../../protocol/setup.ts";
import type { ChangedFile, Clash, Receipt, Request, Sender } from "./shapes.ts";
import { type Address, ask, keyOf, listAddresses } from "./sockets.ts";

type Shapes = typeof import("./shapes.ts");

async function askEach<Reply>(
  addresses: Address[],
  request: Request,
  choose: (shapes: Shapes) => z.ZodMiniType<Reply>,
): Promise<Reply[]> {
  const shape = choose(await import("./shapes.ts"));
  const answers = await Promise.all(addresses.map((address) => ask(address, request)));
  return answers.flatMap(({ reply }) => shape.safeParse(reply).data ?? []);
}

const othersThan = (folders: Folders, { id }: Sender): Address[] =>
  listAddresses(folders).filter(({ session }) => session !== keyOf(id));

/** Those of the same repository come first. */
export async function listPeers(folders: Folders, self: Sender): Promise<PeerInfo[]> {
  const found = await askEach(othersThan(folders, self), { op: "describe" }, (shapes) => shapes.DESCRIPTION);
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
    const receipt = (await import("./shapes.ts")).RECEIPT.safeParse(reply).data;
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
  return askEach(neighbours, { op: "changed", from, files }, (shapes) => shapes.CLASH);
}
