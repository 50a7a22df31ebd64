import type { KubeNode } from './objects.js';

export const annotation = (node: KubeNode, key: string): string | undefined => node.metadata.annotations?.[key];

/** An annotation that holds a JSON object. Anything else reads as an empty one. */
export function jsonAnnotation(annotations: Record<string, string> | undefined, key: string): Record<string, unknown> {
  try {
    return { ...(JSON.parse(annotations?.[key] ?? '{}') as object) };
  } catch {
    return {};
  }
}
