import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { piecesOf } from '../../src/manifest/yaml/pieces.ts';
import { allFindings, deployment, injected, objectsIn, removed, runInject } from './support.ts';

const withValue = (value: string) => deployment().replace('value: nacos:8848', `value: ${value}`);
const [web] = objectsIn(deployment());

test.each([
  ['a quoted value that goes on at column 0', withValue('"nacos:\\\n8848"')],
  ['a list that goes on at column 0', deployment().replace('image: web:1', 'args: [a,\nb\n]')],
  ['a comment right after a quote', withValue('"nacos:8848"# here')],
  ['a placeholder for the image', deployment().replace('web:1', '{IMAGE}')],
  ['JSON objects in a row', `${JSON.stringify(web)}\n${JSON.stringify(web, null, 2)}\n`],
  ['a byte-order mark in a later document', `---\n\uFEFF${deployment().replace(/.*\n/, '')}`],
])('reads %s, and gives it back', (_, text) => {
  const { text: once, notes } = runInject(text);
  expect(notes).toMatch(/(\d) of \1 workloads? injected$/);
  expect(once).toMatch(/PRESTOP_NACOS\W+value\W+nacos:8848/);
  expect(removed(once)).toBe(text);
});

test('an escaped apostrophe is read as kubectl reads it', () => {
  const text = withValue(String.raw`"it\'s \\'"`);
  expect(JSON.stringify(piecesOf('', text).documents[0].value)).toContain(JSON.stringify("it's \\'"));
});

test.each(['{APP}-web', '{URL}:{TAG}', '@project.version@'])('%s marks a template', (value) =>
  expect(() => injected(withValue(value))).toThrow('app.yaml:19: this is a template'),
);

describe('a List', () => {
  const list = (options = {}, items = [web, structuredClone(web)]) =>
    stringify({ apiVersion: 'v1', items, kind: 'List' }, options);

  test.each([true, false])('is read an item at a time, with indentSeq %s', (indentSeq) => {
    const text = list({ indentSeq }).replace('items:\n', 'items: # all\n\n# first\n');
    expect(piecesOf('', text).documents).toHaveLength(2);
    expect(objectsIn(injected(text))).toEqual(Array(2).fill(objectsIn(injected(deployment()))[0]));
    expect(removed(injected(text))).toBe(text);
    expect(allFindings(text).flatMap(({ rule, line }) => (rule === 'no-hook' ? line : []))).toEqual([19, 38]);
  });

  test('gives its kind to items that have none', () => {
    const text = stringify({ kind: 'DeploymentList', items: [{ ...web, kind: undefined }] });
    expect(runInject(text).notes).toContain('Deployment/web: injected');
  });

  test.each([
    ['an alias between items', list({}, [web, { ...structuredClone(web), metadata: web.metadata }])],
    ['a quoted line that looks like an item', list({ indentSeq: false }).replace('web:1', '"a\n- b"')],
  ])('with %s is read whole', (_, text) => {
    expect(piecesOf('', text).documents).toHaveLength(1);
    expect(allFindings(text).filter(({ rule }) => rule === 'no-hook')).toHaveLength(2);
  });
});
