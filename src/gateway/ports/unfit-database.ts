/** The database answered, and cannot be used. Unlike a driver's, the message names no host, user or file. */
export class UnfitDatabase extends Error {
  override name = "UnfitDatabase";
}
