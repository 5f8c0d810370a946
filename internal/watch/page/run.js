import { h } from './dom.js';
import { clock, count, duration, end, keyNames, projectName, size, state } from './format.js';
import { badge } from './list.js';

const note = (text) => h('p', { class: 'dim' }, text);
const section = (title, ...content) => h('section', { 'data-key': title }, h('h3', {}, title), content);

// With a question, the action waits for the user's answer.
function button(label, action, { subject = '', save = '', question = '', kind = '' } = {}) {
  return h('button', {
    class: kind || (question && 'danger'), 'data-key': [action, save, subject].join(' '),
    'data-action': action, 'data-subject': subject, 'data-save': save, 'data-question': question,
  }, label);
}

function heading(run) {
  const { command, branch, access, draft, gate, network } = run.start;
  const facts = [
    ['Project', run.place], ['Branch', branch], ['Gate', `${access}${draft ? ` ${draft}` : ''} (${gate})`], ['Network', network],
    ['Keys', keyNames(run.start) || 'none'], ['Duration', duration(run)],
    ['Use', run.running && `${Math.round(run.cpu)}% CPU, ${size(run.memory)}`], ['Ended', run.exit?.reason],
  ];
  return h('section', { 'data-key': 'heading' },
    h('a', { href: '#', class: 'back' }, '← All runs'),
    h('div', { class: 'row' },
      h('h2', {}, projectName(run), ' ', h('code', {}, command), ' ', badge(...state(run))),
      h('div', { class: 'buttons' },
        run.running && button('Stop', 'stop', { question: `Stop this run in ${projectName(run)}? It gets 3 seconds to end by itself.` }),
        !run.running && !draft && run.exit?.changed && button('Undo', 'undo', {
          question: `Put ${projectName(run)} back as it was before this run? That takes back later runs and your own edits too. "boxenv undo --redo" brings them back.`,
        }),
        !run.running && run.has_draft && [
          button('Apply', 'apply', { kind: 'primary', question: `Bring the files and commits of draft ${draft} into ${projectName(run)}?` }),
          button('Discard', 'discard', { question: `Delete draft ${draft} and all its work, for good?` }),
        ])),
    h('dl', {}, facts.filter(([, value]) => value).map(([name, value]) => h('div', { 'data-key': name }, h('dt', {}, name), h('dd', {}, value)))));
}

function waiting(run) {
  return run.waiting?.length > 0 && section('Waiting for you', run.waiting.map(({ id: subject, kind, subject: what, details, why, saves }) => h('div', { class: 'call', 'data-key': subject },
    h('div', { class: 'row' },
      h('span', {}, `${kind} `, h('code', {}, what)),
      h('div', { class: 'buttons' },
        button(['push', 'use the remote'].includes(kind) ? 'Allow' : 'Allow for this run', 'grant', { subject, kind: 'primary' }),
        saves && button(kind === 'push' ? 'Always allow branches' : 'Always allow', 'grant', { subject, save: 'yes' }),
        button('Deny', 'refuse', { subject }), kind === 'host' && button('Always deny', 'refuse', { subject, save: 'yes' }))),
    details?.map(note), why && h('p', {}, 'In its own words: ', h('q', {}, why)))));
}

const maxHosts = 100;

function connections(run) {
  const from = Math.floor(Date.parse(run.start.time) / 1000);
  const span = Math.max(1, end(run) / 1000 - from);
  const unobserved = {
    open: 'Connections are not observed in open mode, apart from those that use the proxy for sealed keys. "boxenv init --net public" shows them all.',
    none: 'This box has no network.',
  }[run.start.network];
  const row = ({ last, count: times, sent, received, marks }) => h('li', { 'data-key': last.host },
    h('div', {},
      h('div', { class: 'title' }, h('code', {}, last.host), badge(last.event, last.event),
        run.running && last.event === 'refused' && last.fix && button('Allow', 'allow', { subject: last.fix })),
      h('div', { class: 'dim' }, [last.reason, times && count(times, 'connection'), sent + received && `${size(sent)} sent, ${size(received)} received`].filter(Boolean).join(' · '))),
    h('div', { class: 'track', role: 'img', 'aria-label': `last ${last.event} at ${clock(last.time)}` },
      marks.map(({ second, kind }) => h('i', { class: kind, left: `${Math.min(100, (100 * (second - from)) / span).toFixed(1)}%` }))));
  return section('Connections', unobserved && note(unobserved), run.hosts?.length === maxHosts && note(`Only the ${maxHosts} latest hosts are shown.`), run.hosts
    ? h('ul', { class: 'timeline', tabindex: 0 }, run.hosts.map(row),
      h('li', { 'data-key': 'axis' }, h('div', {}), h('div', { class: 'row dim' }, h('span', {}, clock(run.start.time)), h('span', {}, run.running ? 'now' : clock(run.last)))))
    : !unobserved && note(run.running ? 'None yet.' : 'There were none.'));
}

function ports(run) {
  if (!run.running || run.start.network === 'none') return false;
  if (run.start.network === 'open') return section('Ports', note('Not observed: in open mode, its servers are on your loopback already.'));
  return section('Ports', run.ports ? h('ul', {}, run.ports.map(({ event, port, reason }) => h('li', { 'data-key': port }, event === 'forwarded'
    ? h('a', { href: `http://localhost:${Number(port)}/`, target: '_blank', rel: 'noopener noreferrer' }, `localhost:${port}`)
    : `${port} is not forwarded: ${reason}`))) : note('A server that starts in the box appears here.'));
}

const maxLines = 2000;

// title is a first line that the page has said already.
function output(result, title) {
  if (!result) return note('Loading…');
  if (!result.ok || !result.output) return note(result.message);
  const lines = result.output.trimEnd().split('\n').filter((line, i) => i > 0 || line !== title);
  if (lines.length === 0) return note('It is empty.');
  const kind = (line) => ({ '+': 'added', '-': 'deleted', '@': 'dim' })[line[0]];
  return [
    h('pre', { class: 'diff', tabindex: 0 }, lines.slice(0, maxLines).map((line) => h('span', { class: kind(line) }, line.length > 1000 ? `${line.slice(0, 1000)} … (cut)` : line, '\n'))),
    (result.cut || lines.length > maxLines) && note('This is too long, and is cut here. The command line shows all of it.'),
  ];
}

// view is the address of what the row shows when it is open.
function folding(view, views, title, ...label) {
  const isOpen = views.has(view);
  return h('li', { 'data-key': view }, h('button', { class: 'fold', 'data-view': view, 'aria-expanded': String(isOpen) }, label), isOpen && output(views.get(view), title));
}

// The view that lists a run's changes, if there is one.
export function changesView(run) {
  if (run.start.draft) return run.has_draft && !run.running && 'draft';
  return run.start.checkpoint && (run.running || !run.exit || run.exit.changed) && 'files';
}

function changes(run, views) {
  const view = changesView(run);
  const result = views.get(view);
  const content = () => {
    if (run.start.draft && run.running) return note('A draft is not observed while it runs. Its changes appear when it ends.');
    if (run.start.draft && !view) return note('The draft has been applied or discarded, or changed nothing.');
    if (!view) return note(run.start.checkpoint ? 'This run changed nothing.' : 'The project is read-only in this run.');
    if (view === 'draft' || !result?.ok || result.cut) return output(result);
    const { files, more, git } = JSON.parse(result.output);
    return [
      !run.running && note('The project as it is now, against the checkpoint before this run.'),
      git.length > 0 && h('p', {}, `Changed in git: ${git.join(', ')}`),
      h('ul', { class: 'files' }, files.map(({ path, bytes, change }) => folding(`diff?path=${encodeURIComponent(bytes)}`, views, `${change} ${path}`, badge(change, change), h('code', {}, path)))),
      more > 0 && note(`The list is cut here, before ${count(more, 'more file')}.`),
      files.length === 0 && note(run.running ? 'No file has changed yet.' : 'No file differs.'),
    ];
  };
  return section('Changed files', content());
}

function guard(run, views) {
  return section('Guard', run.held ? run.held.map(({ id, path, reason }) => h('div', { class: 'call', 'data-key': id },
    h('div', { class: 'row' }, h('span', {}, 'Held in this project: ', reason),
      h('div', { class: 'buttons' },
        button('Put back', 'restore', { subject: id, question: `Put ${path} back? Your machine may then run what it holds, outside any box.` }),
        button('Reject', 'reject', { subject: id }))),
    h('ul', { class: 'files' }, folding(`held?id=${encodeURIComponent(id)}`, views, '', h('code', {}, path)))))
    : note(`Nothing is held.${run.running ? " Editors' and agents' settings are checked when the run ends." : ''}`));
}

function processes(run) {
  return run.running && section('Processes', h('table', {}, h('tbody', {}, run.processes?.map(({ pid, depth, command, memory }) => h('tr', { 'data-key': pid },
    h('td', {}, h('code', { class: 'tree' }, depth ? `${'  '.repeat(Math.min(depth, 20) - 1)}└ ` : '', command)),
    h('td', { class: 'number dim' }, pid), h('td', { class: 'number' }, size(memory)))))));
}

function log(run) {
  const what = (e) => e.subject ?? e.host ?? e.path ?? e.command ?? (e.port ? `port ${e.port}` : `status ${e.status}`);
  return section('Log', run.total > run.events.length && note(`The last ${run.events.length} of ${count(run.total, 'event')}. "boxenv log" has them all.`),
    h('div', { class: 'scroll', tabindex: 0 }, h('table', {}, h('tbody', {}, run.events.toReversed().map((e) => h('tr', { 'data-key': e.time },
      h('td', { class: 'dim short' }, clock(e.time)), h('td', { class: 'short' }, e.event), h('td', {}, h('code', {}, what(e)), ' ', h('span', { class: 'dim' }, e.reason))))))));
}

export function detail(run, views) {
  return [h('article', { 'data-key': run.start.run }, heading(run), waiting(run), guard(run, views), changes(run, views), connections(run), ports(run), processes(run), log(run))];
}
