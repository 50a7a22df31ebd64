import * as z from 'zod';
import { durationMs } from '../base/duration.js';
import { duration, positiveDuration, text } from '../base/input/fields.js';

export const PROMETHEUS_DEFAULTS = { for: '0s', interval: '5s', timeout: '10m' };

export const prometheusCheck = z
  .strictObject({
    query: text(8000).describe(
      "PromQL. As in an alert, it holds while it gives a series. `{{node}}` is the node's name.",
    ),
    for: duration.optional().describe(`How long it must hold without a break. Default: ${PROMETHEUS_DEFAULTS.for}.`),
    interval: positiveDuration
      .refine((value) => !(durationMs(value) < 100), 'must be at least 100ms')
      .optional()
      .describe(`How often to ask. Default: ${PROMETHEUS_DEFAULTS.interval}.`),
    timeout: duration
      .optional()
      .describe(`From this long after the start, not holding fails it. Default: ${PROMETHEUS_DEFAULTS.timeout}.`),
  })
  .describe("A query to the settings' Prometheus must hold for a period. No data is not a pass.");

export type PrometheusCheck = z.output<typeof prometheusCheck>;

const point = z.tuple([z.number(), z.string()]);

/** The `data` in Prometheus's response to an instant query. */
export const queryDataSchema = z.discriminatedUnion('resultType', [
  z.object({ resultType: z.literal('scalar'), result: point }),
  z.object({
    resultType: z.literal('vector'),
    result: z.array(z.object({ metric: z.record(z.string(), z.string()), value: point.optional() })),
  }),
  z.object({ resultType: z.enum(['matrix', 'string']) }),
]);

/** What one evaluation of a query showed. */
export type QueryResult =
  | { state: 'holds'; series: { labels: Record<string, string>; value?: string }[] }
  /** `unanswered` may clear by itself; `unusable` will not. */
  | { state: 'false' | 'unanswered' | 'unusable'; why: string };

const SERIES_KEPT = 5;

/** Fills in `{{node}}`. It needs no escaping, since a node's name has no character that ends a PromQL string. */
export const queryFor = (query: string, node: string): string => query.replaceAll('{{node}}', node);

/** Decides whether a query holds. As in an alerting rule, it holds while it gives a series. */
export function interpretQueryData(query: string, data: z.output<typeof queryDataSchema>): QueryResult {
  if (!('result' in data)) return { state: 'unusable', why: `it gives a ${data.resultType}, not an instant vector` };
  const samples = data.resultType === 'scalar' ? [{ metric: {}, value: data.result }] : data.result;
  const series = samples.map(({ metric, value }) => ({ labels: metric, value: value?.[1] }));
  if (series.length === 0) return { state: 'false', why: 'it gives no data' };
  if (series.some(({ value }) => value === 'NaN')) return { state: 'false', why: 'it gives NaN' };
  // These two forms say "false" with a 0, where a plain comparison gives nothing.
  const zeroIsFalse = data.resultType === 'scalar' || /[=<>]\s*bool\b/i.test(query);
  if (zeroIsFalse && series.some(({ value }) => Number(value) === 0)) return { state: 'false', why: 'it gives 0' };
  return { state: 'holds', series: series.slice(0, SERIES_KEPT) };
}
