import type { KubeNode } from './objects.js';

export const annotation = (node: KubeNode, key: string): string | undefined => node.metadata.annotations?.[key];

/** Reads an annotation that holds a JSON object. One that is missing or damaged reads as an empty object. */
export function jsonAnnotation(annotations: Record<string, string> | undefined, key: string): Record<string, unknown> {
  try {
    return { ...(JSON.parse(annotations?.[key] ?? '{}') as object) };
  } catch {
    return {};
  }
}
