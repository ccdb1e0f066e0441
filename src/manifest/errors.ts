import type { Path } from './values.ts';

/** The input is not a manifest that can be read. The message starts with its place. */
export class UnreadableInput extends Error {}

/** A field of an object that Kubernetes would not take. Whoever knows the text names its line. */
export class InvalidField extends Error {
  constructor(
    readonly path: Path,
    message: string,
  ) {
    super(message);
  }
}

/** The input was understood, but changing it as asked would be unsafe or ambiguous. */
export class Refusal extends Error {}

export const RENDER_FIRST =
  'this is a template: render it first (helm template, envsubst), and pipe the result in';
