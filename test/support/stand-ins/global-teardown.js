export default () => globalThis.stopTestTemporal();
