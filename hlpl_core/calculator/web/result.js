// The estimate as it is shown and printed, or the reason why there is none.

const FEWEST_REASONS = 3; // beyond these, only those that move the risk are shown
const MOST_PRINTED_VALUES = 24;
const WORK_MILLISECONDS = 8; // spent on the reasons before the page may answer a key again

function obstacleView({ kind, message }, isEmpty) {
  if (kind !== "waiting") return [html("h2", {}, "No estimate"), notice(message)];
  const people = html(
    "div",
    { class: "people", "aria-hidden": "true" },
    range(100).map(() => html("i")),
  );
  const title = isEmpty ? "Enter what you know of the patient" : "Nearly there";
  const text = isEmpty ? "The estimate appears here as you type." : message;
  return html("div", { class: "invitation" }, people, html("h2", {}, title), html("p", {}, text));
}

function outlookView(outlook, onHorizon) {
  const { card, model, times } = outlook;
  const horizons = outlook.horizons.map((months) => [months, duration(months)]);
  const fact = ([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value));
  return [
    html(
      "div",
      { class: "tools" },
      html(
        "div",
        { class: "segments", role: "radiogroup", "aria-label": "Time" },
        segments("time", horizons, outlook.months, onHorizon),
      ),
      button("Print", () => print(), { class: "primary" }),
    ),
    html(
      "p",
      { class: "small printed" },
      `${new Date().toLocaleDateString("en-GB", { dateStyle: "long" })} · Patient: ${"_".repeat(30)}`,
    ),
    outlook.patient.isExample && html("p", { class: "badge" }, say("example")),
    html("p", { class: "estimate" }, outlook.sentence),
    outlook.cautions.map(notice),
    outlook.ownRange.map((text) => small(text)),
    outlook.unknown.length && small(say("unknown", { names: listing(outlook.unknown) })),
    html("div", { class: "figures" }, iconArray(outlook), !model.timeline.yes_or_no && curve(outlook)),
    small(outlook.context.join(" ")),
    html("dl", { class: "facts" }, [...times, ["Risk group", capitalised(outlook.forecast.riskGroup)]].map(fact)),
    times.length && small(say("cases")),
    tableView(outlook.table),
    html("h2", {}, say("reasons", { event: card.event, typical: card.typical })),
    html("ul", { id: "reasons", "aria-busy": "true" }, html("li", { class: "small" }, "Working these out…")),
    small(say("not_causes")),
    valuesView(outlook),
    small(say("groups"), " ", html("span", { class: "printed" }, card.limits)),
  ];
}

function tableView([headings, ...rows]) {
  const row = ([time, ...cells]) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, time),
      cells.map((cell) => html("td", {}, cell)),
    );
  const head = html(
    "tr",
    {},
    headings.map((heading) => html("th", { scope: "col" }, heading)),
  );
  return html("table", {}, html("thead", {}, head), html("tbody", {}, rows.map(row)));
}

// On paper, in place of the form.
function valuesView({ entered, card }) {
  const values = entered
    .slice(0, MOST_PRINTED_VALUES)
    .map(([label, value]) => html("div", {}, `${label}: `, html("b", {}, value)));
  return html(
    "div",
    { class: "printed" },
    html("h2", {}, "Values used"),
    html("div", { class: "values" }, values),
    entered.length > values.length && small(`And ${entered.length - values.length} more.`),
    card.conditions.length && small(`Confirmed: ${card.conditions.map(({ statement }) => statement).join("; ")}.`),
  );
}

function aboutView({ card }) {
  const block = ({ lead, text, role }) =>
    role === "warning"
      ? notice(text)
      : html("p", { class: role === "note" && "small" }, lead && html("b", {}, `${lead} `), text);
  return [html("summary", {}, "About this model"), card.blocks.map(block)];
}

// Fills in the reasons a little at a time, and gives up once `list` has left the page. Returns a way to finish at once.
function workOutReasons(outlook, list) {
  const work = outlook.reasons();
  const advance = (milliseconds) => {
    const deadline = performance.now() + milliseconds;
    while (list.isConnected && list.ariaBusy === "true") {
      if (performance.now() > deadline) return setTimeout(advance, 0, WORK_MILLISECONDS);
      const { done, value } = work.next();
      if (done) {
        replace(list, reasonBars(value.filter(({ points }, place) => points || place < FEWEST_REASONS)));
        list.ariaBusy = "false";
      }
    }
  };
  setTimeout(advance, 0, WORK_MILLISECONDS);
  return () => advance(Infinity);
}
