import { act, repeats, tell } from './actions.js';
import { element, h, morph } from './dom.js';
import { list, welcome } from './list.js';
import { back, note } from './parts.js';
import { placePage } from './place.js';
import { requests } from './requests.js';
import { runPage } from './run.js';
import { ask, pause } from './server.js';
import { forgetViews, toggle } from './views.js';

let overview = { runs: [], places: [] };
let shown; // what is selected: the id of a run or a place, and a run's detail or why there is none
let trouble = ''; // why the page is out of date

const isPlace = (id) => /^[0-9a-f]{32}$/.test(id);

function page() {
  const place = overview.places.find(({ id }) => id === (shown.run?.place ?? shown.id));
  if (!shown.id) return welcome(overview);
  if (shown.run) return runPage(shown.run, place);
  if (place) return placePage(place);
  return [h('div', {}, back(), note(isPlace(shown.id) ? 'Nothing waits in that project.' : shown.problem ?? 'Loading…'))];
}

function draw() {
  const waiting = overview.runs.flatMap((run) => run.waiting ?? []).length;
  document.title = waiting ? `(${waiting} waiting) boxenv` : 'boxenv';
  document.body.classList.toggle('selected', Boolean(shown.id) || overview.runs.length + overview.places.length === 0);
  document.body.classList.toggle('stale', Boolean(trouble));
  morph(element('connection'), trouble ? [h('span', {}, `This page is out of date. ${trouble}`)] : []);
  morph(element('requests'), requests(overview.runs));
  morph(element('runs'), list(overview, shown.id));
  morph(element('run'), page());
}

let asked = 0;
let answered = 0;

async function refresh() {
  const [of, turn, options] = [shown, ++asked, { signal: AbortSignal.timeout(4000) }];
  const isRun = of.id && !isPlace(of.id);
  const [all, run] = await Promise.allSettled([ask('runs', options), isRun ? ask(`runs/${of.id}`, options) : undefined]);
  if (turn < answered) return;
  [answered, trouble] = [turn, all.reason?.message ?? ''];
  if (!trouble) [overview, of.run, of.problem] = [all.value, run.value, run.reason?.message];
  draw();
}

function select() {
  shown = { id: encodeURIComponent(location.hash.slice(1)) };
  forgetViews();
  draw();
}

addEventListener('redraw', draw);
element('requests').addEventListener('pointerleave', draw);

addEventListener('click', (click) => {
  const button = click.target.closest('button');
  if (button?.dataset.view) toggle(button.dataset.view);
  else if (!button?.dataset.action || button.ariaDisabled || repeats(click)) return;
  else if (trouble) tell({ message: `Nothing was done. ${trouble}` });
  else act(button).then(refresh);
  draw();
});

addEventListener('hashchange', () => {
  select();
  tell({});
  if (!element('runs').checkVisibility()) element('run').focus();
  refresh();
});

addEventListener('keydown', (press) => {
  if (press.ctrlKey || press.metaKey || press.altKey || element('question').open) return;
  if (press.key === 'r') element('requests').querySelector('.request:not(.over) button')?.focus();
  const step = { j: 1, k: -1, ...(element('runs').contains(press.target) && { ArrowDown: 1, ArrowUp: -1 }) }[press.key];
  if (!step) return;
  press.preventDefault();
  const links = [...element('runs').querySelectorAll('a')];
  const link = links[Math.max(0, links.findIndex((a) => a.hash === location.hash) + step)];
  link?.focus();
  link?.click();
});

for (select(); ; await pause(document.hidden ? 2000 : 300)) await refresh();
