// Stamps, tokens and Job IDs come from a workflow's seeded random numbers. Temporal's replay compares no inputs of
// activities, so it would not notice that a changed order of draws gives a run in flight other values than its Node has.
import type { Recording } from './histories/sets.js';

const DRAWN_VALUE = /"(?:stamp|token|id)":"[^"]+"/g;

/** The drawn values that these runs passed to their activities. */
function drawnValuesIn(recordings: Recording[]): string[] {
  const inputs = recordings
    .flatMap(({ history }) => history.events)
    .flatMap((event) => event.activityTaskScheduledEventAttributes?.input?.payloads ?? []);
  return inputs.flatMap(({ data }) => Buffer.from(data, 'base64').toString().match(DRAWN_VALUE) ?? []);
}

/** Adds an interceptor to a bundle, which fails a replay that passes a value which the recordings do not have. */
export function requiringRecordedDraws(bundle: string, recordings: Recording[]): string {
  const interceptor = `{
    const recorded = new Set(${JSON.stringify([...new Set(drawnValuesIn(recordings))])});
    const scheduleActivity = (input, next) => {
      const value = JSON.stringify(input.args).match(${DRAWN_VALUE})?.find((each) => !recorded.has(each));
      if (value) throw new Error('The replay drew another value for ' + input.activityType + ': ' + value);
      return next(input);
    };
    const { importInterceptors } = __TEMPORAL__;
    __TEMPORAL__.importInterceptors = () => [
      ...importInterceptors(),
      { interceptors: () => ({ outbound: [{ scheduleActivity }] }) },
    ];
  }\n`;
  const sourceMapAt = bundle.lastIndexOf('//# sourceMappingURL=');
  return bundle.slice(0, sourceMapAt) + interceptor + bundle.slice(sourceMapAt);
}
