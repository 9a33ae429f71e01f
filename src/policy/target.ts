/** The guard and the limits take two targets for one if they differ only in case, outer spaces or what cannot be seen. */
export function normalizeTarget(target: string): string {
  const visible = target.replace(/\p{Default_Ignorable_Code_Point}/gu, "").trim();
  // Upper case first, so that "ß" meets "SS" and the two lower-case sigmas meet.
  return visible.normalize("NFD").toUpperCase().toLowerCase().normalize("NFC");
}
