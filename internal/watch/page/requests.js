// What the boxes of every project wait for. It comes first on the page, whatever else is open.
import { element, h } from './dom.js';
import { badge, button, note } from './parts.js';
import { address } from './server.js';

// A click that comes sooner than this was meant for whatever was there before.
const settling = 400;

let rows = [];

// A request that is over stays while the pointer is on it or below it, or the next one would slide under the pointer.
function update(runs) {
  const waiting = runs.flatMap((run) => (run.waiting ?? []).map((request) => ({ ...request, name: run.name, since: Date.now() })));
  const pointed = [...element('requests').children].findIndex((row) => row.matches(':hover'));
  const isIn = (some) => (row) => some.some(({ id }) => id === row.id);
  rows = rows.map((row) => ({ ...row, over: !isIn(waiting)(row) })).filter((row, i) => !row.over || i <= pointed);
  rows.push(...waiting.filter((row) => !isIn(rows)(row)));
}

function request({ id, run, name, command, kind, subject, details, why, saves, since, over }) {
  const off = over || Date.now() - since < settling;
  const answer = (label, verb, save = '', style = '') => button(label, address(`runs/${run}/${verb}`, { subject: id, save }), { kind: style, off });
  return h('div', { class: over ? 'request over' : 'request', 'data-key': id },
    h('div', {},
      h('p', {}, over ? badge('over', 'plain') : badge('asks', 'asked'), ' ', h('strong', {}, kind, ' ', h('code', {}, subject))),
      details?.map(note), why && h('p', {}, 'In its own words: ', h('q', {}, why))),
    h('div', { class: 'buttons' },
      answer(['push', 'use the remote'].includes(kind) ? 'Allow' : 'Allow for this run', 'grant', '', 'primary'),
      saves && answer(kind === 'push' ? 'Always allow branches' : 'Always allow', 'grant', 'yes'),
      answer('Deny', 'refuse'), kind === 'host' && answer('Always deny', 'refuse', 'yes')),
    h('a', { href: `#${run}`, class: 'asker' }, h('strong', {}, name), ' ', h('code', {}, command)));
}

export function requests(runs) {
  update(runs);
  return rows.map(request);
}
