/** Cuts a weighted graph into parts of about equal weight with few edges between them. */

export interface Node {
  weight: number;
  /** By the other node's index. Each edge is listed at both ends. */
  edges: Map<number, number>;
}

/** How much heavier than the mean a part may be. */
const SLACK = 1.2;
const REFINING_ROUNDS = 8;

/** Joins the most tightly bound nodes first, into groups that each fit in a part. */
function groupsOf(nodes: readonly Node[], weightMax: number): number[][] {
  const groups = nodes.map(({ weight }, index) => ({ weight, members: [index] }));
  const degree = nodes.map(({ edges }) => [...edges.values()].reduce((sum, each) => sum + each, 0));
  // An edge to a hub says less about belonging together.
  const bonds = nodes.flatMap(({ edges }, from) =>
    [...edges].flatMap(([to, weight]) =>
      to > from ? { from, to, bond: weight / Math.sqrt((degree[from] ?? 1) * (degree[to] ?? 1)) } : [],
    ),
  );
  for (const { from, to } of bonds.sort((a, b) => b.bond - a.bond)) {
    const [small, large] = [groups[from], groups[to]].sort(
      (a, b) => (a?.members.length ?? 0) - (b?.members.length ?? 0),
    );
    if (!small || !large || small === large || small.weight + large.weight > weightMax) continue;
    large.weight += small.weight;
    for (const member of small.members) {
      large.members.push(member);
      groups[member] = large;
    }
  }
  return [...new Set(groups)].sort((a, b) => b.weight - a.weight).map(({ members }) => members);
}

/** Each node's part, from 0. No part is left empty while another has two nodes. */
export function partition(nodes: readonly Node[], count: number): number[] {
  const weightOf = (members: readonly number[]): number =>
    members.reduce((sum, index) => sum + (nodes[index]?.weight ?? 0), 0);
  const mean = weightOf([...nodes.keys()]) / count;
  const partOf = nodes.map(() => -1);
  const loads = new Array<number>(count).fill(0);
  const pulls = (members: readonly number[]): number[] => {
    const pull = loads.map(() => 0);
    for (const index of members)
      for (const [other, weight] of nodes[index]?.edges ?? []) {
        const part = partOf[other] ?? -1;
        if (part >= 0) pull[part] = (pull[part] ?? 0) + weight;
      }
    return pull;
  };
  const move = (index: number, part: number): void => {
    const [from = -1, weight = 0] = [partOf[index], nodes[index]?.weight];
    if (from >= 0) loads[from] = (loads[from] ?? 0) - weight;
    loads[part] = (loads[part] ?? 0) + weight;
    partOf[index] = part;
  };
  /** The part that pulls hardest among those with room, and of equals the lightest. */
  const homeFor = (members: readonly number[], weightMax: number): number | undefined => {
    const pull = pulls(members);
    const weight = weightOf(members);
    const roomy = [...loads.keys()].filter((part) => loads[part] === 0 || (loads[part] ?? 0) + weight <= weightMax);
    return roomy.sort((a, b) => (pull[b] ?? 0) - (pull[a] ?? 0) || (loads[a] ?? 0) - (loads[b] ?? 0))[0];
  };
  const lightest = (): number => loads.indexOf(Math.min(...loads));
  for (const group of groupsOf(nodes, mean * SLACK)) {
    const part = loads.includes(0) ? lightest() : homeFor(group, mean * SLACK);
    for (const index of group) move(index, part ?? homeFor([index], mean * SLACK) ?? lightest());
  }
  for (let round = 0; round < REFINING_ROUNDS; round++) {
    for (const [index, { weight }] of nodes.entries()) {
      const from = partOf[index] ?? 0;
      const left = (loads[from] ?? 0) - weight;
      const pull = pulls([index]);
      const to = homeFor([index], mean * SLACK) ?? from;
      const starved = lightest();
      if (left >= mean / SLACK && (pull[to] ?? 0) > (pull[from] ?? 0)) move(index, to);
      // A starved part takes what is loosely held first, and in the last rounds anything.
      else if (
        (loads[starved] ?? 0) < mean / SLACK &&
        left > (loads[starved] ?? 0) &&
        left >= Math.min(mean / SLACK, weight) &&
        (round >= REFINING_ROUNDS - 3 || (pull[starved] ?? 0) * 2 >= (pull[from] ?? 0))
      )
        move(index, starved);
    }
  }
  return partOf;
}
