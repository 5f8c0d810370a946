// Carries out what a button stands for. What changes the user's files is offered first, and done only if it is still the same.
import { element, h, morph } from './dom.js';
import { note, output, pending } from './parts.js';
import { result } from './server.js';

let lastClick;

// Reports the second half of a double click, however slow. By then another button may be where the first one was.
export function repeats(click) {
  if (click.detail === 0) return false; // It came from the keyboard.
  if (lastClick && click.timeStamp - lastClick.timeStamp < 2000 && isNear(click)) return true;
  lastClick = click;
  return false;
}

const isNear = ({ clientX, clientY }) => Math.hypot(clientX - lastClick.clientX, clientY - lastClick.clientY) < 16;

addEventListener('pointermove', (move) => { if (lastClick && !isNear(move)) lastClick = undefined; });

const dialog = element('question');
element('yes').addEventListener('click', (click) => repeats(click) || dialog.close('yes'));
element('no').addEventListener('click', (click) => repeats(click) || dialog.close(''));

let lastQuestion = Promise.resolve();

// Each question has the dialog to itself, so that one answer is never taken for two.
function agreed({ dataset, textContent, className }, ...shown) {
  lastQuestion = lastQuestion.then(() => {
    element('question-text').replaceChildren(h('span', {}, dataset.question));
    element('shown').replaceChildren(h('div', {}, shown));
    Object.assign(element('yes'), { textContent, className });
    dialog.returnValue = '';
    dialog.showModal();
    return new Promise((resolve) => dialog.addEventListener('close', () => resolve(dialog.returnValue === 'yes'), { once: true }));
  });
  return lastQuestion;
}

const offered = (offer, again) => [
  again && h('p', { class: 'asked' }, 'Something has changed since you were asked, so nothing was done. This is how it stands now.'),
  offer.message && h('pre', { class: 'said' }, offer.message),
  offer.output && output(offer),
  !offer.message && !offer.output && note('No file would change.'),
];

let noticeTimer;

export function tell({ ok, message }) {
  morph(element('notice'), message ? [h('span', { class: ok ? '' : 'refused' }, message)] : []);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => element('notice').replaceChildren(), ok ? 10000 : 60000);
}

async function carryOut(button) {
  if (button.dataset.asksFirst && !(await agreed(button))) return {};
  for (let state = ''; ;) {
    tell({ ok: true, message: 'Working…' });
    const answer = await result(button.dataset.action, { method: 'POST', body: new URLSearchParams({ state }) });
    if (!answer.offer) return answer;
    tell({});
    if (!(await agreed(button, offered(answer, Boolean(state))))) return {};
    state = answer.offer;
  }
}

export async function act(button) {
  const { action } = button.dataset;
  pending.add(action);
  tell(await carryOut(button.cloneNode(true)));
  pending.delete(action);
}
