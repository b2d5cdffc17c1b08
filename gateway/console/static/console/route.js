// Where the reader is, kept in the address: #/peers/12?after=40. Back and reload then just work.

export function here() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const [name, id] = path.split("/");
  return { name: name || "overview", id, query: Object.fromEntries(new URLSearchParams(query)) };
}

export function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const address = (path, query) => withQuery(`#/${path}`, query);

/** This page with another query. A new filter starts at the first page. */
export function changed(changes) {
  const { name, id, query } = here();
  return address(id ? `${name}/${id}` : name, { ...query, after: null, ...changes });
}

export const refresh = () => dispatchEvent(new Event("stale"));
