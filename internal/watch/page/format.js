export function size(bytes = 0) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${power ? (bytes / 1000 ** power).toFixed(1) : bytes} ${['B', 'kB', 'MB', 'GB'][power]}`;
}

export const count = (n, noun) => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;

export const clock = (time) => new Date(time).toLocaleTimeString([], { hourCycle: 'h23' });

export const day = (time) => new Date(time).toLocaleString([], { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', hourCycle: 'h23' });

export const isOver = (run) => run.phase === 'ended' || run.phase === 'killed';

export const end = (run) => (isOver(run) ? Date.parse(run.last) : Date.now());

// Nothing records when a run was killed, so its time counts only to the last sign of it.
export function duration(run) {
  const seconds = Math.max(0, Math.round((end(run) - Date.parse(run.start.time)) / 1000));
  const minutes = Math.floor(seconds / 60);
  const time = (seconds < 60 && `${seconds} s`) || (minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`);
  return run.phase === 'killed' ? seconds > 0 && `at least ${time}` : time;
}

export const access = ({ start }) => [start.access, start.draft, start.machine && `on ${start.machine}`, start.wall && 'under gVisor', `(${start.gate})`]
  .filter(Boolean).join(' ');

export const keyNames = ({ keys = [], sealed = [] }) => keys.map((name) => (sealed.includes(name) ? `${name} (sealed)` : name)).join(', ');

// A run's state in a word or two, and the class that colours it.
export function state(run) {
  if (run.waiting?.length) return ['waiting for you', 'asked'];
  if (!isOver(run)) return [run.phase, run.phase === 'running' ? 'allowed' : 'plain'];
  if (run.undone) return ['undone', 'plain'];
  if (run.applied) return ['applied', 'plain'];
  if (!run.exit) return ['cut short', 'refused'];
  return run.exit.status ? [`exit ${run.exit.status}`, 'refused'] : ['done', 'plain'];
}
