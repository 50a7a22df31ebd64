import { freePort } from '../../infra/temporal/ports.js';

/** Gives the variables that turn a worker's metrics and probes on, and functions that fetch them. */
export async function newMonitor() {
  const address = `127.0.0.1:${await freePort()}`;
  async function get(path) {
    const response = await fetch(`http://${address}${path}`);
    return { status: response.status, text: await response.text() };
  }
  /** Haulout's samples, by name and labels, less the prefix and the task queue: `runs{phase="working"}`. */
  async function samples() {
    const lines = [...(await get('/metrics')).text.matchAll(/^haulout_(.+) (\S+)$/gm)];
    const short = (series) => series.replace(/,?task_queue="[^"]*"/, '').replace('{}', '');
    return Object.fromEntries(lines.map(([, series, value]) => [short(series), Number(value)]));
  }
  return { env: { HAULOUT_METRICS_ADDRESS: address }, get, samples };
}
