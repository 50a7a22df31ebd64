export const DEFAULT_NAMESPACE = 'haulout';

export const namespaceOf = (settings: { namespace?: string }): string => settings.namespace ?? DEFAULT_NAMESPACE;
