/** All that a run's history holds, with its payloads as text. */
export async function historyText(run) {
  const texts = [];
  const visit = (value) => {
    if (value instanceof Uint8Array) texts.push(Buffer.from(value).toString());
    else if (typeof value === 'string') texts.push(value);
    else if (value && typeof value === 'object') Object.values(value).forEach(visit);
  };
  visit((await run.fetchHistory()).events);
  return texts.join('\n');
}
