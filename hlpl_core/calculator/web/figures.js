// The hundred figures, the curve and the bars of the reasons. Shape or dash tells things apart, as well as colour.

const PLOT = { width: 380, height: 258, left: 42, right: 368, top: 10, bottom: 214 };

const key = (kind, words) => html("span", {}, html("i", { class: kind }), words);

function iconArray(outlook) {
  const { card } = outlook;
  const [value] = outlook.headline;
  let groups = [
    ["well", value, card.state],
    ["event", 100 - value, card.having_had],
  ];
  if (outlook.competes) {
    const [event, competing, neither] = outlook.hundred(outlook.months);
    groups = [
      ["well", neither, "neither"],
      ["competing", competing, `${card.competing} first`],
      ["event", event, card.having_had],
    ];
  }
  const people = groups.map(([kind, number]) => range(number).map(() => html("i", { class: kind })));
  return html(
    "figure",
    { class: "icons" },
    html("div", { class: "people", role: "img", "aria-label": `${value} of 100 ${card.verb}` }, people),
    html(
      "figcaption",
      {},
      groups.map(([kind, number, words]) => key(kind, `${number} ${words}`)),
    ),
  );
}

function curve(outlook) {
  const { card, grid, months } = outlook;
  const { width, height, left, right, top, bottom } = PLOT;
  const limit = grid.at(-1);
  const x = (time) => left + ((right - left) * time) / limit;
  const y = (share) => bottom - (bottom - top) * share;
  const chances = grid.map((time) => outlook.chances(time));
  const points = (share) => grid.map((time, t) => `${x(time).toFixed(1)},${y(share(t)).toFixed(1)}`);
  const end = (place) => points((t) => chances[t][place]);
  const step = CONTENTS.month_steps.find((gap) => limit / gap <= 6) ?? 120;
  const label = (words, across, down, anchor) => svg("text", { x: across, y: down, "text-anchor": anchor }, words);
  const plot = svg(
    "svg",
    {
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": `${card.measure}, over time. The table gives the figures.`,
    },
    [0, 0.25, 0.5, 0.75, 1].map((share) => [
      svg("line", { class: "rule", x1: left, x2: right, y1: y(share), y2: y(share) }),
      label(`${100 * share}%`, left - 6, y(share) + 4, "end"),
    ]),
    range(Math.floor(limit / step) + 1).map((tick) =>
      label(String(tick * step), x(tick * step), bottom + 18, "middle"),
    ),
    label(outlook.today ? "Months from now" : "Months", (left + right) / 2, height - 6, "middle"),
    outlook.hasCohort && [
      svg("polygon", { class: "band", points: [...end(1), ...end(2).reverse()].join(" ") }),
      svg("polyline", { class: "dashed", points: points((t) => outlook.beside(grid[t])).join(" ") }),
    ],
    svg("polyline", { class: "solid", points: end(0).join(" ") }),
    svg("circle", { cx: x(months), cy: y(outlook.chances(months)[0]), r: 5 }),
  );
  const [, rangeName, besideName] = card.columns;
  const keys = [key("solid", card.measure), outlook.hasCohort && [key("band", rangeName), key("dashed", besideName)]];
  return html("figure", { class: "curve" }, plot, html("figcaption", {}, keys));
}

function reasonBars(reasons) {
  const longest = Math.max(5, ...reasons.map(({ points }) => Math.abs(points)));
  return reasons.map(({ points, text }) => {
    const bar = html("i", { class: points > 0 ? "raises" : "lowers" });
    bar.style.width = `${(50 * Math.abs(points)) / longest}%`;
    return html("li", {}, html("span", {}, text), html("span", { class: "bar" }, bar));
  });
}
