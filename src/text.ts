/** Without the control characters that a terminal would act on. Line ends and tabs stay. */
export function printable(text: string): string {
  return text.replace(/(?![\n\t])\p{Cc}/gu, '?');
}

/** Names come from Nacos, where anyone may have put terminal escapes in them. */
export function printableLine(text: string): string {
  return text.replace(/\p{Cc}/gu, ' ');
}

export function counted(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? '' : 's'}`;
}
