// Says when the page may be out of date: after an event, and now and then for what has none.

const SOONEST = 1000; // a busy gateway has hundreds of events in a second
const LATEST = 5000;

/** Returns a function that ends it. */
export function follow(changed, connected) {
  let source, soon;
  const nudge = () => (soon ??= setTimeout(() => ((soon = null), changed()), SOONEST));

  // A browser allows six connections to a host, so a tab that nobody sees gives its own up.
  function connect() {
    source?.close();
    if (document.hidden) return;
    const again = Boolean(source);
    source = new EventSource("/admin/events");
    source.onmessage = nudge;
    source.onopen = () => (connected(true), again && nudge());
    source.onerror = () => (connected(false), nudge());
  }

  const regular = setInterval(() => {
    if (document.hidden) return;
    if (source?.readyState === EventSource.CLOSED) connect(); // it gives up after a refusal
    nudge();
  }, LATEST);
  document.addEventListener("visibilitychange", connect);
  connect();
  return () => {
    source?.close();
    clearTimeout(soon);
    clearInterval(regular);
    document.removeEventListener("visibilitychange", connect);
  };
}
