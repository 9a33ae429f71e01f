/** The guard and the limits take two targets for one if they differ only in letter case or outer spaces. */
export function normalizeTarget(target: string): string {
  // Upper case first, so that "ß" meets "SS" and the two lower-case sigmas meet.
  return target.trim().toUpperCase().toLowerCase();
}
