import type { V1Status } from '@kubernetes/client-node';

/** The API server gave no answer. Trying again may cure it. */
export class Unreachable extends Error {
  override readonly name = 'KubernetesUnreachable';
}

/** The API server answered with an error. */
export class ApiError extends Error {
  override readonly name = 'KubernetesError';

  constructor(
    readonly code: number,
    readonly status: V1Status,
    /** The request, spelled as the permission that it needs. */
    action: string,
  ) {
    const detail = status.message ?? 'no reason given';
    super(
      code === 403 && / cannot \w+ resource /.test(detail)
        ? `Haulout lacks the permission to ${action}. Kubernetes says: ${detail}`
        : `Kubernetes answered ${code} to "${action}": ${detail}`,
    );
  }

  hasCause(reason: string): boolean {
    return this.status.details?.causes?.some((cause) => cause.reason === reason) ?? false;
  }

  /** Whether the same request would get the same answer again. */
  get final(): boolean {
    return [400, 403, 405, 413, 415, 422].includes(this.code);
  }
}

export const answered = (error: unknown, ...codes: number[]): error is ApiError =>
  error instanceof ApiError && codes.includes(error.code);

/** Resolves to undefined where the request is answered with one of these codes. */
export async function tolerating<T>(codes: number[], request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (answered(error, ...codes)) return undefined;
    throw error;
  }
}
