import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const PAGES = ['.', 'docs'].flatMap((folder) =>
  readdirSync(join(ROOT, folder))
    .filter((name) => name.endsWith('.md'))
    .map((name) => join(folder, name)),
);
const TRANSLATED = ['README.md', 'docs/walkthrough.md'];
const CODE_BLOCK = /^ *```\w*\n([^]*?)^ *```$/gm;

const read = (page: string) => readFileSync(join(ROOT, page), 'utf8');
const proseOf = (page: string) => read(page).replace(CODE_BLOCK, '');
const captures = (text: string, pattern: RegExp) => Array.from(text.matchAll(pattern), ([, found]) => found);

/** Comments are left out, since they are translated. */
function commandsOf(page: string): string[] {
  return captures(read(page), CODE_BLOCK).map((block) => block.replace(/ +# .*/g, ''));
}

/** As GitHub makes them: a repeated heading gets a number. */
function anchorsOf(page: string): string[] {
  const slugs = captures(proseOf(page), /^#+ (.*)/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((each) => each === slug).length;
    return earlier === 0 ? slug : `${slug}-${earlier}`;
  });
}

function relativeLinksOf(page: string): string[] {
  return captures(proseOf(page), /\]\(([^)\s]+)\)/g).filter((link) => !/^\w+:/.test(link));
}

function resolves(page: string, link: string): boolean {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(page), path) : page;
  return existsSync(join(ROOT, target)) && (anchor === undefined || anchorsOf(target).includes(anchor));
}

test.each(PAGES)('the links of %s resolve', (page) => {
  expect(relativeLinksOf(page).filter((link) => !resolves(page, link))).toEqual([]);
});

test.each(TRANSLATED)('%s has the same commands in Chinese', (page) => {
  expect(commandsOf(page)).not.toEqual([]);
  expect(commandsOf(page.replace('.md', '.zh-CN.md'))).toEqual(commandsOf(page));
});

test('the README links to every English page', () => {
  const linked = relativeLinksOf('README.md').map((link) => link.split('#')[0]);
  const english = PAGES.filter((page) => page !== 'README.md' && !page.includes('zh-CN'));
  expect(english.filter((page) => !linked.includes(page))).toEqual([]);
});

test('the commands in the manual name the current version', () => {
  const commands = PAGES.filter((page) => page !== 'CHANGELOG.md').flatMap(commandsOf);
  const versions = captures(commands.join('\n'), /(?:nacos-prestop[:-]|<version>)(\d+\.\d+\.\d+)/g);
  expect(new Set(versions)).toEqual(new Set([manifest.version]));
});

test("the README's figures are the benchmark's, in both languages", () => {
  const results = (page: string, heading: string) => read(page).split(`## ${heading}\n`)[1].split('\n## ')[0];
  const english = results('README.md', 'Results');
  const figures = captures(english, /(\d[\d.]*(?:x| s| MiB))\b/g);
  const measured = captures(read('docs/benchmark.md'), /(\d[\d.]*(?:x| s| MiB))\b/g);
  const numbers = (text: string) => captures(text, /(\d+(?:\.\d+)?)/g).sort();

  expect(figures).not.toEqual([]);
  expect(figures.filter((figure) => !measured.includes(figure))).toEqual([]);
  expect(numbers(results('README.zh-CN.md', '实测结果'))).toEqual(numbers(english));
});
