/** The sandbox's haulout.yaml. */
export function sandboxSettings(): string {
  return "# Settings of the sandbox's worker. Every new sandbox starts with a new file.\nprofiles: {}\n";
}
