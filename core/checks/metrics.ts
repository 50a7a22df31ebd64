interface Sample {
  name: string;
  labels: Record<string, string | undefined>;
  value: number;
}

const SAMPLE = /^(\w+)(?:\{(.*)\})? +(\S+)/;
const LABEL = /(\w+)="((?:[^"\\]|\\.)*)"/g;

/** Parses Prometheus's text format, and gives the samples whose names start with `prefix`. */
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
