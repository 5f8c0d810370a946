import { h, morph } from './dom.js';
import { list, welcome } from './list.js';
import { changesView, detail } from './run.js';

const element = (id) => document.getElementById(id);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

let runs = [];
let shown; // the selected run: its id, its detail, and the views that are open with their latest results

async function ask(path, options) {
  const response = await fetch(path, options);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function draw() {
  const waiting = runs.filter((run) => run.waiting?.length).length;
  document.title = waiting ? `(${waiting} waiting) boxenv` : 'boxenv';
  document.body.classList.toggle('selected', Boolean(shown.id) || runs.length === 0);
  morph(element('runs'), list(runs, shown.id));
  if (!shown.id) morph(element('run'), welcome(runs));
  else if (shown.run) morph(element('run'), detail(shown.run, shown.views));
  else morph(element('run'), [h('p', { class: 'welcome dim' }, shown.problem ?? 'Loading…')]);
}

// Each view runs git, so one is asked for again only when it has answered, and a slow one less often.
async function load(of, view) {
  if (of.loading.has(view)) return;
  of.loading.add(view);
  const start = Date.now();
  const result = await ask(`runs/${of.id}/${view}`).catch((error) => ({ message: error.message }));
  if (of.views.has(view)) of.views.set(view, result);
  draw();
  await pause(Date.now() - start);
  of.loading.delete(view);
}

async function refresh() {
  const of = shown;
  const [all, run] = await Promise.all([ask('runs'), of.id && ask(`runs/${of.id}`).catch((error) => { of.problem = error.message; })]);
  const stale = of.stale || run?.running || of.run?.running;
  [runs, of.run, of.stale] = [all, run, Boolean(run?.running)];
  const changes = run && changesView(run);
  if (changes && !of.views.has(changes)) of.views.set(changes, undefined);
  for (const [view, result] of of.views) {
    const isList = view === 'files' || view === 'draft';
    if (isList && view !== changes) of.views.delete(view);
    else if (of.loading.has(view)) of.stale ||= stale;
    else if (run && (!result || stale)) load(of, view);
  }
  draw();
}

function select() {
  shown = { id: encodeURIComponent(location.hash.slice(1)), views: new Map(), loading: new Set() };
  draw();
}

function agreed(question, label, kind) {
  morph(element('question-text'), [h('span', {}, question)]);
  element('yes').textContent = label;
  element('yes').className = kind;
  element('question').returnValue = '';
  element('question').showModal();
  return new Promise((resolve) => element('question').addEventListener('close', ({ target }) => resolve(target.returnValue === 'yes'), { once: true }));
}

let noticeTimer;

function tell({ ok, message }) {
  morph(element('notice'), [h('span', { class: ok ? '' : 'refused' }, message)]);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => element('notice').replaceChildren(), ok ? 6000 : 30000);
}

async function act(button) {
  const of = shown;
  const { action, subject = '', save = '', question } = button.dataset;
  if (question && !(await agreed(question, button.textContent, button.className))) return;
  tell({ ok: true, message: 'Working…' });
  tell(await ask(`runs/${of.id}/${action}`, { method: 'POST', body: new URLSearchParams({ subject, save }) }).catch((error) => ({ message: error.message })));
  of.stale = true;
}

element('run').addEventListener('click', ({ target }) => {
  const button = target.closest('button');
  const view = button?.dataset.view;
  if (button?.dataset.action) act(button);
  if (view && !shown.views.delete(view)) {
    shown.views.set(view, undefined);
    load(shown, view);
  }
  draw();
});
element('yes').addEventListener('click', () => element('question').close('yes'));
element('no').addEventListener('click', () => element('question').close(''));

addEventListener('hashchange', () => {
  select();
  element('notice').replaceChildren();
  if (!element('runs').checkVisibility()) element('run').focus();
  refresh().catch(() => {}); // The loop below reports it.
});

addEventListener('keydown', ({ key, ctrlKey, metaKey, altKey }) => {
  const step = { j: 1, k: -1 }[key];
  if (!step || ctrlKey || metaKey || altKey || element('question').open) return;
  const links = [...element('runs').querySelectorAll('a')];
  const link = links[Math.max(0, links.findIndex((a) => a.ariaCurrent) + step)];
  link?.focus();
  link?.click();
});

for (select(); ; await pause(document.hidden ? 2000 : 300)) {
  element('connection').textContent = await refresh().then(() => '', () => 'boxenv watch does not answer, so this page is out of date.');
}
