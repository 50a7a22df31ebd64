export interface Sample {
  name: string;
  labels: Record<string, string | undefined>;
  value: number;
}

const SAMPLE = /^(\w+)(?:\{(.*)\})? +(\S+)/;
const LABEL = /(\w+)="((?:[^"\\]|\\.)*)"/g;

/** The samples whose names start so, from Prometheus's text format. */
export function samplesOf(metrics: string, prefix: string): Sample[] {
  return metrics
    .split('\n')
    .filter((line) => line.startsWith(prefix))
    .flatMap((line) => {
      const [, name, labels = '', value] = SAMPLE.exec(line) ?? [];
      const pairs = [...labels.matchAll(LABEL)].map(([, key = '', text]) => [key, text] as const);
      return name ? [{ name, labels: Object.fromEntries(pairs), value: Number(value) }] : [];
    });
}
