import { Lexer } from 'yaml';

type Steps = Generator<string, unknown>;

/** The library's own members, which its types keep private. */
interface Internals {
  indentNext: number;
  parseQuotedScalar: () => Steps;
  parseFlowCollection: () => Steps;
}

/** kubectl lets a quoted value, a [list] or a {map} go on at any column. The library demands an indent, with no option. */
export function lenientLexer(): Lexer {
  const lexer = new Lexer();
  const internals = lexer as unknown as Internals;
  for (const name of ['parseQuotedScalar', 'parseFlowCollection'] as const) {
    const strict = internals[name].bind(lexer);
    internals[name] = function* (): Steps {
      const demanded = internals.indentNext;
      internals.indentNext = 0;
      const next = yield* strict();
      internals.indentNext = demanded;
      return next;
    };
  }
  return lexer;
}
