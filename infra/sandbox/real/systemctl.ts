// The nodes' stand-in for systemctl. The node's init does the work, so a unit never belongs to its caller.
import { connect } from 'node:net';
import { json } from 'node:stream/consumers';
import { type Answer, SYSTEMCTL_SOCKET } from './systemctl-server.js';

const socket = connect(SYSTEMCTL_SOCKET).end(JSON.stringify(process.argv.slice(2)));
const { code, stdout, stderr } = (await json(socket)) as Answer;
process.stdout.write(stdout);
process.stderr.write(stderr);
process.exitCode = code;
