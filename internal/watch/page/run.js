// The page of one run.
import { h } from './dom.js';
import { access, clock, count, duration, end, isOver, keyNames, size, state } from './format.js';
import { back, badge, button, changes, note, section } from './parts.js';
import { draft, heldFiles } from './place.js';
import { address } from './server.js';
import { live } from './views.js';

const at = (run) => (verb, query) => address(`runs/${run.start.run}/${verb}`, query);

function actions(run) {
  const what = run.start.draft ? `what draft ${run.start.draft} brought into` : 'what this run did in';
  if (run.phase === 'running' || run.phase === 'suspended') {
    return button('Stop', at(run)('stop'), { kind: 'danger', asksFirst: true, question: `Stop this run in ${run.name}? It gets 3 seconds to end by itself.` });
  }
  return isOver(run) && run.work && (run.undone
    ? button('Redo', at(run)('redo'), { question: `Bring back ${what} ${run.name}?` })
    : button('Undo', at(run)('undo'), { kind: 'danger', question: `Take back ${what} ${run.name}?` }));
}

function heading(run) {
  const facts = [
    ['Project', run.path], ['Branch', run.start.branch], ['Gate', access(run)], ['Network', run.start.network],
    ['Keys', keyNames(run.start) || 'none'], ['Duration', duration(run)],
    ['Use', !isOver(run) && `${Math.round(run.cpu)}% CPU, ${size(run.memory)}`], ['Ended', run.exit?.reason], ['ID', run.start.run],
  ];
  return h('section', { 'data-key': 'heading' }, back(),
    h('div', { class: 'row' }, h('h2', {}, run.name, ' ', h('code', {}, run.start.command), ' ', badge(...state(run))), h('div', { class: 'buttons' }, actions(run))),
    h('dl', {}, facts.filter(([, value]) => value).map(([name, value]) => h('div', { 'data-key': name }, h('dt', {}, name), h('dd', {}, value)))));
}

function ownDraft(run, place) {
  const waiting = place?.drafts?.find(({ base }) => base === run.start.checkpoint);
  if (waiting) return section('Waiting for you', draft(place, waiting));
  return run.start.draft && !run.work && section('Draft', note(isOver(run)
    ? `Draft ${run.start.draft} is in use by a later run, or is gone.`
    : 'A draft is not observed while it runs. Its changes appear when it ends.'));
}

function changed(run) {
  const version = isOver(run) && run.recorded ? run.work : live;
  if (run.start.draft) return run.work && section('Applied from the draft', changes(at(run), version, 'It changed no file.'));
  const content = () => {
    if (!run.start.checkpoint) return note('The project is read-only in this run.');
    if (run.work) return changes(at(run), version, isOver(run) ? 'It changed no file.' : 'No file has changed yet.');
    return note(run.exit?.changed ? `It changed ${run.exit.changed}. Its checkpoint is no longer kept, or the project has gone.` : 'This run changed nothing.');
  };
  return section(run.undone ? 'Changes, now undone' : 'Changes', content());
}

function remedies(run, { rule, live: atOnce }) {
  const allow = (label, save) => button(label, at(run)('allow', { subject: rule, save }));
  return rule && [run.phase === 'running' && atOnce && allow('Allow', ''), allow('Always allow', 'yes')];
}

const maxHosts = 100;

function connections(run) {
  const from = Math.floor(Date.parse(run.start.time) / 1000);
  const span = Math.max(1, end(run) / 1000 - from);
  const unobserved = {
    open: 'Connections are not observed in open mode, apart from those that use the proxy for sealed keys. "boxenv init --net public" shows them all.',
    none: 'This box has no network.',
  }[run.start.network];
  const row = ({ last, remedy, count: times, sent, received, marks }) => h('li', { 'data-key': last.host },
    h('div', {},
      h('div', { class: 'title' }, h('code', {}, last.host), badge(last.event, last.event), remedies(run, remedy)),
      h('div', { class: 'dim' }, [
        last.reason, times && count(times, 'connection'), sent + received && `${size(sent)} sent, ${size(received)} received`, last.program && `last from ${last.program}`,
      ].filter(Boolean).join(' · '))),
    h('div', { class: 'track', role: 'img', 'aria-label': `last ${last.event} at ${clock(last.time)}` },
      marks.map(({ second, kind }) => h('i', { class: kind, left: `${Math.min(100, (100 * (second - from)) / span).toFixed(1)}%` }))));
  return section('Connections', unobserved && note(unobserved), run.hosts?.length === maxHosts && note(`Only the ${maxHosts} latest hosts are shown.`), run.hosts
    ? h('ul', { class: 'timeline', tabindex: 0 }, run.hosts.map(row),
      h('li', { 'data-key': 'axis' }, h('div', {}), h('div', { class: 'row dim' }, h('span', {}, clock(run.start.time)), h('span', {}, isOver(run) ? clock(run.last) : 'now'))))
    : !unobserved && note(isOver(run) ? 'There were none.' : 'None yet.'));
}

function ports(run) {
  if (isOver(run) || run.start.network === 'none') return false;
  if (run.start.network === 'open') return section('Ports', note('Not observed: in open mode, its servers are on your loopback already.'));
  return section('Ports', run.ports ? h('ul', {}, run.ports.map(({ event, port, reason }) => h('li', { 'data-key': port }, event === 'forwarded'
    ? h('a', { href: `http://localhost:${Number(port)}/`, target: '_blank', rel: 'noopener noreferrer' }, `localhost:${port}`)
    : `${port} is not forwarded: ${reason}`))) : note('A server that starts in the box appears here.'));
}

function processes(run) {
  return run.processes && section('Processes', h('table', {}, h('tbody', {}, run.processes.map(({ pid, depth, command, memory }) => h('tr', { 'data-key': pid },
    h('td', {}, h('code', { class: 'tree' }, depth ? `${'  '.repeat(Math.min(depth, 20) - 1)}└ ` : '', command)),
    h('td', { class: 'number dim' }, pid), h('td', { class: 'number' }, size(memory)))))));
}

function log(run) {
  const what = (e) => e.subject ?? e.host ?? e.path ?? e.command ?? (e.port ? `port ${e.port}` : 'status' in e && `status ${e.status}`);
  return section('Log', run.total > run.events.length && note(`The last ${run.events.length} of ${count(run.total, 'event')}. "boxenv log" has them all.`),
    h('div', { class: 'scroll', tabindex: 0 }, h('table', {}, h('tbody', {}, run.events.toReversed().map((e) => h('tr', { 'data-key': e.time },
      h('td', { class: 'dim short' }, clock(e.time)), h('td', { class: 'short' }, e.event), h('td', {}, h('code', {}, what(e)), ' ', h('span', { class: 'dim' }, e.reason))))))));
}

export function runPage(run, place) {
  return [h('article', { 'data-key': run.start.run },
    heading(run), heldFiles(place), ownDraft(run, place), changed(run), connections(run), ports(run), processes(run), log(run))];
}
