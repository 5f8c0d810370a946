// The held files and the drafts of one work tree.
import { h } from './dom.js';
import { day } from './format.js';
import { back, button, changes, folding, note, section } from './parts.js';
import { address } from './server.js';

const at = (place, subject) => (verb, query) => address(`places/${place.id}/${verb}`, { subject, ...query });

export function heldFiles(place) {
  return place?.held?.length > 0 && section('Held in this project', place.held.map(({ id, path, reason }) => {
    const to = at(place, id);
    return h('div', { class: 'call', 'data-key': id },
      h('div', { class: 'row' }, h('span', {}, h('strong', {}, h('code', {}, path)), ' ', h('span', { class: 'dim' }, reason)),
        h('div', { class: 'buttons' },
          button('Put back', to('restore'), { kind: 'danger', question: `Put ${path} back in ${place.name}? Your machine may then run what it holds, outside any box.` }),
          button('Reject', to('reject'), { question: `Leave ${path} out of ${place.name}? It stays in the quarantine's folder.` }))),
      h('ul', { class: 'files' }, folding(to('held'), id, '', 'Show what it holds')));
  }));
}

export function draft(place, { name, base, branch, created, partly, version }) {
  const to = at(place, name);
  return h('div', { class: 'call', 'data-key': base },
    h('div', { class: 'row' },
      h('span', {}, h('strong', {}, `Draft ${name}`), h('span', { class: 'dim' }, ` started ${day(created)}${branch ? ` on ${branch}` : ''}`)),
      h('div', { class: 'buttons' },
        button('Apply', to('apply'), { kind: 'primary', question: `Merge draft ${name} into ${place.name}?` }),
        button('Discard', to('discard'), { kind: 'danger', question: `Delete draft ${name} of ${place.name} and all its work, for good?` }))),
    partly && note('It is partly applied. Apply it again to finish that.'),
    h('div', {}, changes(to, version, 'It has changed no file.')));
}

export function placePage(place) {
  return [h('article', { 'data-key': place.id }, back(), h('h2', {}, place.name), note(place.path), heldFiles(place),
    place.drafts?.length > 0 && section('Drafts', place.drafts.map((each) => draft(place, each))))];
}
