export function size(bytes = 0) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${power ? (bytes / 1000 ** power).toFixed(1) : bytes} ${['B', 'kB', 'MB', 'GB'][power]}`;
}

export const count = (n, noun) => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;

export const clock = (time) => new Date(time).toLocaleTimeString([], { hourCycle: 'h23' });

export const day = (time) => new Date(time).toLocaleString([], { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', hourCycle: 'h23' });

export const end = (run) => (run.running ? Date.now() : Date.parse(run.last));

export function duration(run) {
  const seconds = Math.max(0, Math.round((end(run) - Date.parse(run.start.time)) / 1000));
  if (seconds < 60) return `${seconds} s`;
  return seconds < 3600 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

export const projectName = (run) => run.start.project.split('/').pop();

export const keyNames = ({ keys = [], sealed = [] }) => keys.map((name) => (sealed.includes(name) ? `${name} (sealed)` : name)).join(', ');

// A run's state in a word or two, and the class that colours it.
export function state(run) {
  if (run.waiting?.length) return ['waiting for you', 'asked'];
  if (run.running) return run.silent ? ['suspended', 'plain'] : ['running', 'allowed'];
  if (!run.exit) return ['cut short', 'refused'];
  return run.exit.status ? [`exit ${run.exit.status}`, 'refused'] : ['done', 'plain'];
}
