// The page's state, and what follows each change. Nothing is stored: closing the page forgets the patient.

const PAPER = { width: 686, height: 935 }; // pixels that A4 and Letter both have inside their margins

let CONTENTS; // as calculator/contents.py made them
const page = { model: null, patient: null, months: null, form: null, finishReasons: null };

function newPatient(units = {}) {
  return { values: {}, units, visits: [], today: "", answers: new Map(), isExample: false };
}

function examplePatient({ example, card }) {
  const answers = new Map(card.conditions.map(({ statement }) => [statement, true]));
  return { ...newPatient({ ...example.units }), values: { ...example.values }, answers, isExample: true };
}

// The record's own obstacle, unless the clinician has denied a condition; or else any that is still to be confirmed.
function obstacleFor({ card }, { answers }, record) {
  const denied = card.conditions
    .filter(({ statement }) => answers.get(statement) === false)
    .map(({ phrase }) => phrase);
  if (denied.length) return { kind: "ineligible", message: say("denied", { conditions: listing(denied) }) };
  if (record.obstacle) return record.obstacle;
  const open = card.conditions.filter(
    ({ statement }, rule) => record.verdicts[rule] === UNKNOWN && !answers.has(statement),
  );
  return open.length ? { kind: "waiting", message: say("unconfirmed") } : null;
}

function update() {
  const { model, patient } = page;
  const record = readPatient(model, patient);
  const obstacle = obstacleFor(model, patient, record);
  const isEmpty = !Object.values(patient.values).some(Boolean);
  page.form.update(record);
  page.finishReasons = null;
  if (obstacle) {
    replace(byId("result"), obstacleView(obstacle, isEmpty));
    setText(byId("announcement"), isEmpty ? "" : obstacle.message);
    showGlance(obstacle.kind !== "waiting" && [html("b", {}, "No estimate"), html("span", {}, "See why")]);
    return;
  }
  const outlook = new Outlook(model, patient, record, page.months);
  replace(byId("result"), outlookView(outlook, chooseHorizon));
  setText(byId("announcement"), outlook.sentence);
  const marks = [
    capitalised(outlook.spread),
    model.card.simulated && "Simulated data",
    patient.isExample && "Example",
  ].filter(Boolean);
  showGlance([
    html("b", {}, `About ${outlook.headline[0]} of 100 ${model.card.verb} ${outlook.when}`),
    html("span", {}, marks.join(" · ")),
  ]);
  page.finishReasons = workOutReasons(outlook, byId("reasons"));
}

// On a phone the result is below the form, so a bar keeps it in sight.
function showGlance(content) {
  byId("glance").hidden = !content;
  replace(byId("glance"), content);
}

function chooseHorizon(months) {
  page.months = months;
  update();
  document.querySelector("[name=time]:checked").focus();
}

function buildForm(focus) {
  const begin = (patient, id) => {
    page.patient = patient;
    buildForm(`#${id}`);
  };
  page.form = new Form(page.model, page.patient, update, buildForm);
  const actions = [
    button("Show an example", () => begin(examplePatient(page.model), "example"), { id: "example" }),
    button("New patient", () => begin(newPatient(page.patient.units), "new"), { id: "new" }),
  ];
  replace(byId("form"), html("div", { class: "actions" }, actions), page.form.elements);
  update();
  if (focus) document.querySelector(focus).focus();
}

function chooseModel(place) {
  page.model = CONTENTS.models[place];
  const { title, warnings } = page.model.card;
  replace(byId("title"), html("h1", {}, title), warnings.map(notice));
  replace(byId("about"), aboutView(page.model));
  buildForm();
}

// A crowded sheet shrinks to one page.
function fitToPaper() {
  page.finishReasons?.();
  document.documentElement.classList.add("paper");
  const { style } = document.body;
  style.width = `${PAPER.width}px`;
  style.zoom = Math.min(1, PAPER.height / document.body.offsetHeight);
}

function leavePaper() {
  document.documentElement.classList.remove("paper");
  document.body.style.cssText = "";
}

async function start() {
  CONTENTS = await unpack(byId("contents").textContent);
  if (!CONTENTS.models.every(reproduces)) throw new Error("The models' known answers were not reproduced.");
  const titles = [...CONTENTS.menu.entries()];
  const menu = html(
    "label",
    { class: "field menu" },
    "Which estimate?",
    html("span", { class: "box" }, select(titles, 0, chooseModel)),
  );
  replace(byId("heading"), titles.length > 1 && menu, html("div", { id: "title" }));
  page.patient = newPatient();
  chooseModel(0);
  byId("columns").hidden = false;
  byId("glance").addEventListener("click", () => byId("result").scrollIntoView());
  const watcher = new IntersectionObserver(
    (changes) => byId("glance").classList.toggle("away", changes.at(-1).isIntersecting),
    { rootMargin: "100% 0px -25% 0px" },
  );
  watcher.observe(byId("output"));
  addEventListener("beforeprint", fitToPaper);
  addEventListener("afterprint", leavePaper);
}

// After any fault, no figure may stay on the page beside values that it was not made from.
function giveUp() {
  byId("columns").hidden = true;
  byId("glance").hidden = true;
  const mend = "Update the browser, or get the file again from its source.";
  replace(
    byId("heading"),
    html("h1", {}, "No estimate"),
    notice(`This calculator cannot be trusted to work here. ${mend}`),
  );
}

addEventListener("error", giveUp);
start().catch(giveUp);
