import { hash } from "node:crypto";

/** All the chance in a simulation (sfc32). It is also the gateway's `Random` port. */
export class Chance {
  #state;

  constructor(seed) {
    const bytes = hash("sha256", String(seed), "buffer");
    this.#state = Uint32Array.from([0, 4, 8, 12], (offset) => bytes.readUInt32LE(offset));
  }

  /** From 0 to just below 1. */
  next() {
    const state = this.#state;
    const word = (state[0] + state[1] + state[3]++) >>> 0;
    state[0] = state[1] ^ (state[1] >>> 9);
    state[1] = state[2] + (state[2] << 3);
    state[2] = ((state[2] << 21) | (state[2] >>> 11)) + word;
    return word / 2 ** 32;
  }

  odds(probability) {
    return this.next() < probability;
  }

  between(least, most) {
    return least + this.next() * (most - least);
  }

  below(count) {
    return Math.floor(this.next() * count);
  }

  pick(choices) {
    return choices[this.below(choices.length)];
  }

  uuid() {
    return this.#hex(4).replace(/^(.{8})(.{4}).(.{3}).(.{3})/, "$1-$2-4$3-8$4-");
  }

  secret() {
    return Buffer.from(this.#hex(8), "hex").toString("base64url");
  }

  #hex(words) {
    let text = "";
    while (text.length < words * 8) text += (2 ** 32 + this.below(2 ** 32)).toString(16).slice(1);
    return text;
  }
}
