/** The workers' entry when Divisi runs from its sources. A bundle or a binary enters through its own main. */
import { serveBatches } from "./worker.ts";

void serveBatches(process.argv.at(-1) ?? "");
