import { once } from 'node:events';
import http from 'node:http';
import { json } from 'node:stream/consumers';
import { eventually } from './eventually.js';

/** A webhook receiver on loopback. `answer` gives the status for a request, or nothing to leave it hanging. */
export async function startReceiver() {
  const receiver = {
    requests: [],
    answer: () => 200,
    /** The bodies that were accepted at this path. */
    bodies: (path) =>
      receiver.requests.filter((each) => each.path === path && each.status === 200).map(({ body }) => body),
    /** Waits for an accepted body at this path that has these fields. */
    waitFor: (path, fields) =>
      eventually(() =>
        receiver.bodies(path).find((body) => Object.entries(fields).every(([key, value]) => body[key] === value)),
      ),
    close: () => server.close().closeAllConnections(),
  };
  const server = http.createServer(async (incoming, outgoing) => {
    const request = { path: incoming.url, headers: incoming.headers, body: await json(incoming) };
    request.status = receiver.answer(request);
    receiver.requests.push(request);
    if (request.status) outgoing.writeHead(request.status).end(`${request.path} was asked`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(receiver, { url: `http://127.0.0.1:${server.address().port}` });
}
