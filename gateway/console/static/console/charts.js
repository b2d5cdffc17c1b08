import { h } from "../dom.js";
import { day } from "./format.js";

const share = (part, whole) => `${whole ? (100 * part) / whole : 0}%`;
const sum = (values) => values.reduce((a, b) => a + b, 0);

/** The least round step of which four reach `top`. */
function stepFor(top) {
  const power = 10 ** Math.floor(Math.log10(top / 4));
  return [1, 2, 3, 4, 5, 6, 8, 10].find((each) => each * power * 4 >= top) * power;
}

export const legend = (series) =>
  h(".legend", series.map(({ name, colour }) => h(`span.key.series-${colour}`, name)));

export const meter = (part, whole) =>
  h("span.share.series-0", h("i", { style: { width: share(part, whole) } }));

// The chart is one stop for Tab, and arrows move within it.
function walk(event) {
  const { previousElementSibling, nextElementSibling } = event.target;
  ({ ArrowLeft: previousElementSibling, ArrowRight: nextElementSibling })[event.key]?.focus();
}

/** Stacked bars, one to a day. Each series is { name, colour, of(row) }. */
export function bars(rows, series, format, least = 4) {
  const step = stepFor(Math.max(least, ...rows.map((row) => sum(series.map(({ of }) => of(row))))));
  const last = rows.length - 1;
  const every = Math.ceil(rows.length / (innerWidth < 680 ? 4 : 7));
  const column = (row, index) => {
    const said = ({ name, of }) => `${name} ${format(of(row))}`;
    const attributes = {
      class: index > last / 2 && "late",
      tabindex: index === last ? 0 : -1,
      role: "img",
      "data-key": row.day,
      "aria-label": `${day(row.day)}: ${series.map(said).join(", ")}`,
    };
    return h(".column", attributes,
      series
        .filter(({ of }) => of(row) > 0)
        .map(({ of, colour }) => h(`i.series-${colour}`, { style: { height: share(of(row), 4 * step) } })),
      h(".tip.card", h("strong", day(row.day)), series.map((each) => h(`span.key.series-${each.colour}`, said(each)))),
    );
  };
  return h(".chart",
    h(".scale", { "aria-hidden": true }, [0, 1, 2, 3, 4].map((n) => h("span", format(n * step)))),
    h(".plot", { onkeydown: walk }, rows.map(column)),
    h(".days", { "aria-hidden": true },
      rows.map((row, index) => h("span", (last - index) % every === 0 && h("bdi", day(row.day)))),
    ),
  );
}
