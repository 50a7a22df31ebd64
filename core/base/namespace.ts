export const DEFAULT_NAMESPACE = 'haulout';

/** The Kubernetes namespace that Haulout itself is installed in. */
export const namespaceOf = (settings: { namespace?: string }): string => settings.namespace ?? DEFAULT_NAMESPACE;
