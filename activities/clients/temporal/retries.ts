import { status } from '@grpc/grpc-js';
import { type ConnectionOptions, defaultGrpcRetryOptions, makeGrpcRetryInterceptor } from '@temporalio/client';

type Interceptor = NonNullable<ConnectionOptions['interceptors']>[number];
type Call = ReturnType<Parameters<Interceptor>[1]>;

const nothing = (): void => undefined;

/** A stand-in gRPC call that fails at once as cancelled. */
const ON_CLOSED_CONNECTION: Call = {
  start: (metadata, listener) =>
    listener?.onReceiveStatus?.({
      code: status.CANCELLED,
      details: 'The connection to Temporal was closed.',
      metadata,
    }),
  sendMessage: nothing,
  sendMessageWithContext: nothing,
  halfClose: nothing,
  startRead: nothing,
  cancelWithStatus: nothing,
  getPeer: () => 'closed',
  getAuthContext: () => null,
};

const retrying = makeGrpcRetryInterceptor(defaultGrpcRetryOptions());

/**
 * The SDK's retry interceptor, made safe for closing the connection. The SDK retries from a timer, where a closed
 * connection throws an uncaught error that ends the process. Here only the call fails.
 */
export const retries: Interceptor = (options, nextCall) => {
  let tries = 0;
  return retrying(options, (again) => {
    if (tries++ === 0) return nextCall(again);
    try {
      return nextCall(again);
    } catch {
      return ON_CLOSED_CONNECTION;
    }
  });
};
