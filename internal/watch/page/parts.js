// The pieces that several parts of the page are made of.
import { h } from './dom.js';
import { count } from './format.js';
import { unfolded, view } from './views.js';

export const note = (text) => h('p', { class: 'dim' }, text);

export const badge = (text, kind) => h('span', { class: `badge ${kind}` }, text);

export const section = (title, ...content) => h('section', { 'data-key': title }, h('h3', {}, title), content);

export const back = () => h('a', { href: '#', class: 'back' }, '← All runs');

// The addresses of the actions that are under way.
export const pending = new Set();

// action is the address to post to. question heads what the server then offers, or with asksFirst, comes before posting.
export function button(label, action, { question, asksFirst, kind, off } = {}) {
  return h('button', {
    class: kind, 'data-key': action, 'data-action': action, 'data-question': question, 'data-asks-first': asksFirst,
    'aria-disabled': (off || pending.has(action)) && 'true',
  }, label);
}

const maxLines = 2000;

// title is a first line that the page has said already.
export function output(result, title) {
  if (!result) return note('Loading…');
  if (!result.output) return note(result.message);
  const lines = result.output.trimEnd().split('\n').filter((line, i) => i > 0 || line !== title);
  if (lines.length === 0) return note('It is empty.');
  const kind = (line) => ({ '+': 'added', '-': 'deleted', '@': 'dim', ' ': '' })[line[0]] ?? 'heading';
  return [
    h('pre', { class: 'diff', tabindex: 0 }, lines.slice(0, maxLines).map((line) => h('span', { class: kind(line) }, line, '\n'))),
    (result.cut || lines.length > maxLines) && note('This is too long, and is cut here. The command line shows all of it.'),
  ];
}

// A row that shows the view at address when it is open.
export function folding(address, version, title, ...label) {
  const isOpen = unfolded.has(address);
  return h('li', { 'data-key': address },
    h('button', { class: 'fold', 'data-view': address, 'aria-expanded': String(isOpen) }, label), isOpen && output(view(address, version), title));
}

// The commits and files of a run or a draft. at gives the address of one of its views.
export function changes(at, version, empty) {
  const result = view(at('files'), version);
  if (!result?.listing) return output(result);
  const { files, more, git, commits = [] } = result.listing;
  return [
    result.message && h('p', { class: 'dim said' }, result.message),
    git.length > 0 && h('p', {}, `Changed in git: ${git.join(', ')}`),
    commits.length > 0 && h('ul', { 'data-key': 'commits', class: 'files' }, commits.map((line) => h('li', { class: 'commit' }, badge('commit', 'plain'), h('code', {}, line)))),
    h('ul', { 'data-key': 'files', class: 'files' }, files.map(({ path, bytes, change }) => folding(at('diff', { path: bytes }), version, `${change} ${path}`, badge(change, change), h('code', {}, path)))),
    more > 0 && note(`The list is cut here, before ${count(more, 'more file')}.`),
    files.length === 0 && note(empty),
  ];
}
