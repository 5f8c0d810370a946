import { h } from './dom.js';
import { day, duration, keyNames, projectName, size, state } from './format.js';

export const badge = (text, kind) => h('span', { class: `badge ${kind}` }, text);

function card(run, selected) {
  const { run: id, command, branch, access, gate, network } = run.start;
  return h('li', { 'data-key': id },
    h('a', { href: `#${id}`, 'aria-current': id === selected && 'true' },
      h('span', { class: 'title' }, h('strong', {}, projectName(run)), h('code', {}, command), badge(...state(run))),
      h('span', { class: 'dim' }, [branch, `${access} (${gate})`, network, keyNames(run.start)].filter(Boolean).join(' · ')),
      h('span', { class: 'dim' }, (run.running ? [duration(run), `${Math.round(run.cpu)}% CPU`, size(run.memory)] : [day(run.start.time), duration(run)])
        .concat(run.refused ? `${run.refused.toLocaleString('en')} refused` : []).join(' · '))));
}

export function list(runs, selected) {
  const group = (title, some, empty) => h('section', { 'data-key': title }, h('h2', {}, title),
    some.length ? h('ul', {}, some.map((run) => card(run, selected))) : h('p', { class: 'dim' }, empty));
  return [
    group('Running', runs.filter((run) => run.running), 'No box is running.'),
    group('Recent', runs.filter((run) => !run.running), 'Runs that have ended appear here.'),
  ];
}

export function welcome(runs) {
  return [h('div', { class: 'welcome' }, runs.length
    ? [h('h2', {}, 'Choose a run'), h('p', { class: 'dim' }, 'Tab and Enter do it too, and j and k move through the list.')]
    : [h('h2', {}, 'No runs yet'), h('p', {}, 'Start an agent in an enrolled project, and it appears here.'), h('pre', {}, 'cd project\nboxenv init\nclaude')])];
}
