// The parser's own guards fall short: it counts no alias of an empty list, and finds repeated keys in quadratic time.
import { isAlias, isMap, isNode, isScalar, isSeq, type Node } from 'yaml';
import { MAX_ALIASES, MAX_VALUES } from './limits.js';

const CHARACTERS_PER_VALUE = 32;

export class Unfit extends Error {
  constructor(
    message: string,
    readonly offset: number,
  ) {
    super(message);
  }
}

const unfit = (node: Node, problem: string): Unfit => new Unfit(problem, node.range?.[0] ?? 0);

function childrenOf(node: Node): unknown[] {
  if (!isMap(node)) return isSeq(node) ? node.items : [];
  const seen = new Set<string>();
  return node.items.flatMap(({ key, value }) => {
    if (isNode(key) && !isScalar(key) && !isAlias(key)) throw unfit(key, 'a key must be text. Is a template unfilled?');
    if (isScalar(key) && typeof key.value !== 'symbol') {
      if (seen.has(String(key.value))) throw unfit(key, 'this key is there twice.');
      seen.add(String(key.value));
    }
    return [key, value];
  });
}

/** Throws Unfit for a repeated key, and for a document that would be too large once its aliases are expanded. */
export function weigh(root: unknown): void {
  const anchors = new Map<string, number>();
  let aliases = 0;
  const weightOf = (node: unknown): number => {
    if (!isNode(node)) return 0;
    if ((isAlias(node) || node.anchor) && ++aliases > MAX_ALIASES)
      throw unfit(node, `there are more than ${MAX_ALIASES} anchors and aliases.`);
    if (isAlias(node)) return anchors.get(node.source) ?? 1;
    // An alias of this node from within it never ends.
    if (node.anchor) anchors.set(node.anchor, Infinity);
    const own = 1 + (isScalar(node) ? Math.floor((node.source?.length ?? 0) / CHARACTERS_PER_VALUE) : 0);
    const weight = childrenOf(node).reduce<number>((sum, child) => sum + weightOf(child), own);
    if (weight > MAX_VALUES) throw unfit(node, `this holds more than ${MAX_VALUES} values, with its aliases expanded.`);
    if (node.anchor && anchors.get(node.anchor) === Infinity) anchors.set(node.anchor, weight);
    return weight;
  };
  weightOf(root);
}
