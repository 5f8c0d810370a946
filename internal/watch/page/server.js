// Talks to boxenv watch, and says why when it cannot.

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export const address = (path, query) => `${path}?${new URLSearchParams(query)}`;

export async function ask(path, options) {
  try {
    const response = await fetch(path, options);
    if (response.ok) return await response.json();
    throw new Error(response.status === 403
      ? 'boxenv watch has been started again, with a new address. Open the one that it printed this time.'
      : await response.text());
  } catch (error) {
    if (error.name === 'TimeoutError') throw new Error('boxenv watch does not answer. If you have suspended it with Ctrl-Z, "fg" or "bg" resumes it.');
    if (error.name === 'TypeError') throw new Error('boxenv watch has ended, or the tunnel to it has closed.');
    throw error;
  }
}

// The result of a view or an action, also of one that never reached a session.
export const result = (path, options) => ask(path, options).catch(({ message }) => ({ message }));
