export interface Pattern {
  test(text: string): boolean;
}

export function compilePattern(source: string): Pattern {
  return new RegExp(source, "u");
}
