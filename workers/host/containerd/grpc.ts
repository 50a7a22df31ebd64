import { Client, credentials } from '@grpc/grpc-js';
import protobuf, { type Type } from 'protobufjs';

const CHANNEL_OPTIONS = {
  // A shared connection would back off while containerd restarts, and fail calls after it is back.
  'grpc.use_local_subchannel_pool': 1,
  'grpc.max_receive_message_length': -1,
};

export interface GrpcCall {
  /** The text of a .proto file with one package, which defines the service. */
  proto: string;
  service: string;
  method: string;
  request?: object;
  timeoutMs?: number;
}

/** Makes one unary gRPC call on a new connection to a unix socket. Absent fields of the reply get their defaults. */
export function callGrpc<Reply>(socket: string, call: GrpcCall): Promise<Reply> {
  const { root, package: packageName = '' } = protobuf.parse(call.proto);
  const method = root.resolveAll().lookupService(call.service).methods[call.method];
  const requestType = method?.resolvedRequestType as Type;
  const replyType = method?.resolvedResponseType as Type;
  const client = new Client(`unix:${socket}`, credentials.createInsecure(), CHANNEL_OPTIONS);
  return new Promise<Reply>((resolve, reject) => {
    client.makeUnaryRequest(
      `/${packageName}.${call.service}/${call.method}`,
      (request: object) => Buffer.from(requestType.encode(request).finish()),
      (bytes) => replyType.toObject(replyType.decode(bytes), { defaults: true }),
      call.request ?? {},
      { deadline: Date.now() + (call.timeoutMs ?? 15_000) },
      (error, reply) => (error ? reject(error) : resolve(reply as Reply)),
    );
  }).finally(() => client.close());
}
