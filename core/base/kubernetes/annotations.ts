import { type Fields, tryParseJson } from '../object.js';
import type { Stored } from './objects.js';

export const annotation = ({ metadata }: Stored<object>, key: string): string | undefined =>
  metadata.annotations?.[key];

/** Reads an annotation that holds a JSON object. One that is missing or damaged reads as an empty object. */
export const jsonAnnotation = (object: Stored<object>, key: string): Fields => ({
  ...(tryParseJson(annotation(object, key) ?? '{}') as object),
});
