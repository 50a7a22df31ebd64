// A registry mirror that serves one image under any name, over TLS with a client certificate and a password.
// Arguments: the folder with tls.crt, tls.key and layer.tar; user:password.
import { createHash } from 'node:crypto';
import { appendFileSync, readFileSync } from 'node:fs';
import { createServer } from 'node:https';

const [folder, credentials] = process.argv.slice(2);
const blobs = new Map();

function blob(mediaType, content) {
  const digest = `sha256:${createHash('sha256').update(content).digest('hex')}`;
  blobs.set(digest, { mediaType, content, digest });
  return { mediaType, digest, size: content.length };
}

const layer = blob('application/vnd.oci.image.layer.v1.tar', readFileSync(`${folder}/layer.tar`));
const image = {
  os: 'linux',
  architecture: process.arch === 'x64' ? 'amd64' : process.arch,
  config: { Entrypoint: ['/busybox', 'sleep', '3600'] },
  rootfs: { type: 'layers', diff_ids: [layer.digest] },
};
const config = blob('application/vnd.oci.image.config.v1+json', JSON.stringify(image));
const mediaType = 'application/vnd.oci.image.manifest.v1+json';
const manifest = blob(mediaType, JSON.stringify({ schemaVersion: 2, mediaType, config, layers: [layer] }));

const cert = readFileSync(`${folder}/tls.crt`);
createServer({ cert, key: readFileSync(`${folder}/tls.key`), ca: cert, requestCert: true }, (request, response) => {
  if (request.headers.authorization !== `Basic ${btoa(credentials)}`) return response.writeHead(403).end();
  appendFileSync(`${folder}/served`, `${request.url}\n`);
  const found = blobs.get(/sha256:\w+/.exec(request.url)?.[0] ?? manifest.digest);
  const headers = { 'content-type': found.mediaType, 'content-length': found.content.length };
  return response.writeHead(200, { ...headers, 'docker-content-digest': found.digest }).end(found.content);
}).listen(5443, '127.0.0.1', () => appendFileSync(`${folder}/served`, ''));
