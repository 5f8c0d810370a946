import { h } from './dom.js';
import { access, count, day, duration, isOver, keyNames, size, state } from './format.js';
import { badge, note } from './parts.js';

const line = (parts, kind = 'dim') => parts.some(Boolean) && h('span', { class: kind }, parts.filter(Boolean).join(' · '));

const few = (names) => names.slice(0, 4).join(', ') + (names.length > 4 ? ` and ${names.length - 4} more` : '');

function placeCard({ id, name, held, drafts }) {
  return [id,
    h('span', { class: 'title' }, h('strong', {}, name),
      held?.length > 0 && badge(`${held.length} held`, 'asked'), drafts?.length > 0 && badge(count(drafts.length, 'draft'), 'asked')),
    line([held?.length > 0 && `held: ${few(held.map(({ path }) => path))}`], 'small'),
    line([drafts?.length > 0 && `${drafts.length > 1 ? 'drafts' : 'draft'}: ${few(drafts.map((draft) => draft.name))}`], 'small')];
}

function runCard(run) {
  const { run: id, command, branch, network, time } = run.start;
  return [id,
    h('span', { class: 'title' }, h('strong', {}, run.name), h('code', {}, command), badge(...state(run))),
    line([branch, access(run), network, keyNames(run.start)]),
    line([...(isOver(run) ? [day(time), duration(run)] : [duration(run), `${Math.round(run.cpu)}% CPU`, size(run.memory)]),
      run.refused && `${run.refused.toLocaleString('en')} refused`, run.held && `${run.held} held`]),
    line([run.exit?.changed && `changed ${run.exit.changed}`], 'small')];
}

// Tab stops at only one card, so that it reaches the rest of the page at once.
export function list({ runs, places }, selected) {
  const groups = [
    ['Waiting for you', places.map(placeCard)],
    ['Running', runs.filter((run) => !isOver(run)).map(runCard), 'No box is running.'],
    ['Recent', runs.filter(isOver).map(runCard), 'Runs that have ended appear here.'],
  ];
  const ids = groups.flatMap(([, cards]) => cards.map(([id]) => id));
  const stop = ids.includes(selected) ? selected : ids[0];
  const card = ([id, ...content]) => h('li', { 'data-key': id },
    h('a', { href: `#${id}`, 'aria-current': id === selected && 'true', tabindex: id === stop ? 0 : -1 }, content));
  return groups.filter(([, cards, empty]) => cards.length || empty)
    .map(([title, cards, empty]) => h('section', { 'data-key': title }, h('h2', {}, title), cards.length ? h('ul', {}, cards.map(card)) : note(empty)));
}

export function welcome({ runs, places }) {
  return [h('div', { class: 'welcome' }, runs.length + places.length
    ? [h('h2', {}, 'Choose a run'), note('j and k move through the list, and r goes to the first request.')]
    : [h('h2', {}, 'No runs yet'), h('p', {}, 'Start an agent in an enrolled project, and it appears here.'), h('pre', {}, 'cd project\nboxenv init\nclaude')])];
}
