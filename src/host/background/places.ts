/** Where the background host keeps things. The sandbox hides all of it. */
import { join } from "node:path";
import type { Folders } from "../../base/paths.ts";
import { privateSocketFolder } from "../../base/unix-socket.ts";

export const hostPath = ({ state }: Folders, ...names: string[]): string => join(state, "host", ...names);
export const hostLockPath = (folders: Folders): string => hostPath(folders, "host.lock");
export const hostLogPath = (folders: Folders): string => hostPath(folders, "host.log");
export const socketPath = (folders: Folders, name = "host"): string =>
  join(privateSocketFolder(folders, "host"), `${name}.sock`);
