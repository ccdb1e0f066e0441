import Table from 'cli-table3';
import { printableLine } from '../text.ts';

export function table(head: string[], rows: readonly (readonly string[])[]): string {
  const result = new Table({ head, style: { head: [], border: [], compact: true } });
  for (const row of rows) result.push(row.map(printableLine));
  return result.toString();
}
