import { z } from 'zod';
import { tryParseJson } from '../base/object.js';
import { compareText } from '../base/text.js';
import { type Handler, handlerSchema, type Runtime } from './runtime-schema.js';

const savedSchema = z.object({
  format: z.literal(1),
  handlers: z.record(z.string(), handlerSchema),
  configPath: z.string().optional(),
});

/** What Haulout was asked to keep in its drop-in. */
export type SavedRuntime = z.output<typeof savedSchema>;

export const NOTHING_SAVED: SavedRuntime = { format: 1, handlers: {} };

export const isEmpty = ({ handlers, configPath }: SavedRuntime): boolean =>
  Object.keys(handlers).length === 0 && configPath === undefined;

const sortedByName = <Value>(entries: [string, Value][]): Record<string, Value> =>
  Object.fromEntries(entries.sort(([a], [b]) => compareText(a, b)));

/**
 * Applies a request to the saved handlers; null removes one. The result is sorted, so that a new order changes nothing.
 */
export function mergeHandlers(saved: SavedRuntime, requested: Runtime['handlers']): SavedRuntime {
  const handlers = Object.entries({ ...saved.handlers, ...requested }).flatMap(
    ([name, handler]): [string, Handler][] => {
      if (!handler) return [];
      const { overhead, options, ...fields } = handler;
      return [[name, { ...fields, ...(options && { options: sortedByName(Object.entries(options)) }) }]];
    },
  );
  return savedSchema.parse({ ...saved, handlers: sortedByName(handlers) });
}

/** Parses the saved state. Undefined where it is damaged. */
export const parseSaved = (text: string): SavedRuntime | undefined => savedSchema.safeParse(tryParseJson(text)).data;
