// The form. It is built once for a model and a patient, so that typing never loses its place.

const MOST_OPEN = 12; // fields; the rest matter less, and are folded away

class Form {
  // `onChange` follows any edit, and `onRebuild` one that adds or removes boxes.
  constructor(model, patient, onChange, onRebuild) {
    Object.assign(this, { model, patient, onChange, onRebuild });
    this.boxes = [];
    this.conditions = [];
    const free = model.fields.filter((field) => field.key !== model.treatment);
    const treatment = model.fields.find((field) => field.key === model.treatment);
    const rest = free.slice(MOST_OPEN);
    const others = model.other_fields.filter((field) => typedIn(field, patient.values, patient.units));
    this.elements = [
      model.landmarks && html("h2", {}, `At ${model.card.time_zero || "baseline"}`),
      treatment && this.treatment(treatment),
      this.grouped(free.slice(0, MOST_OPEN)),
      rest.length && this.folded(`${rest.length} more, which matter less`, rest),
      others.length && this.folded(`${others.length} entered for another model, and checked here`, others),
      model.landmarks && this.visits(),
      model.card.conditions.length && this.eligibility(),
    ];
  }

  grouped(fields) {
    return CONTENTS.groups.map((group) => {
      const entries = fields.filter((field) => field.group === group).map((field) => this.entry(field, this.patient));
      return (
        entries.length && html("fieldset", {}, html("legend", {}, group), html("div", { class: "fields" }, entries))
      );
    });
  }

  folded(title, fields) {
    return html("details", {}, html("summary", {}, title), this.grouped(fields));
  }

  // It locks once entered, since trying another would look like the effect of changing it.
  treatment(field) {
    const entry = this.entry(field, this.patient);
    const { control } = this.boxes.at(-1);
    const lock = () => {
      control.disabled = Boolean(control.value);
      correct.hidden = !control.value;
    };
    const clear = () => {
      control.value = "";
      control.dispatchEvent(new Event("change"));
      control.focus();
    };
    const correct = button("Correct this entry", clear, { class: "quiet" });
    control.addEventListener("change", () => {
      lock();
      correct.focus();
    });
    lock();
    return html("div", { class: "treatment" }, entry, small(say("treatment")), correct);
  }

  // One field of `visit`, which at baseline is the patient.
  entry(field, visit) {
    const { units } = this.patient;
    const id = `box${this.boxes.length}`;
    const typed = typedIn(field, visit.values, units);
    const set = (text) => {
      if (!field.levels.length) this.setUnit(field, unitOf(field, units));
      visit.values[field.key] = text;
      this.onChange();
    };
    const attributes = { id, "aria-describedby": `${id}-said` };
    const control = field.levels.length
      ? select([["", ""], ...field.levels.map((level) => [level, level])], typed, set, attributes)
      : numberBox(typed, set, { ...attributes, inputmode: field.keypad });
    const switcher = field.units.length > 1 && this.unitSwitch(field, visit);
    const unit = !switcher && field.units[0];
    const message = html("p", { id: `${id}-said`, class: "message" });
    this.boxes.push({ field, visit, control, message });
    return html(
      "div",
      { class: field.levels.some((level) => level.length > 18) ? "field wide" : "field" },
      html("label", { for: id }, field.label, unit && html("span", { class: "unit" }, ` (${unit})`)),
      html("div", { class: "box" }, control, switcher),
      field.help && small(field.help),
      message,
    );
  }

  // A unit is chosen once, at baseline, and holds for every visit.
  unitSwitch(field, visit) {
    const unit = unitOf(field, this.patient.units);
    if (visit !== this.patient) return html("span", { class: "unit" }, unit);
    const change = (chosen) => {
      this.setUnit(field, chosen);
      this.onChange();
    };
    return select(
      field.units.map((name) => [name, name]),
      unit,
      change,
      { "aria-label": `Unit of ${field.label}` },
    );
  }

  // Numbers that were typed for another model, in a unit that this field lacks, must not pass into this unit.
  setUnit(field, unit) {
    const { units, visits } = this.patient;
    if (!field.units.includes(units[field.key] ?? unit)) {
      for (const visit of [this.patient, ...visits]) delete visit.values[field.key];
    }
    units[field.key] = unit;
  }

  visits() {
    const { patient } = this;
    const since = `since ${this.model.card.time_zero || "baseline"}`;
    const time = (label, owner, name, placeholder) => {
      const set = (text) => {
        owner[name] = text;
        this.onChange();
      };
      const box = html("span", { class: "box" }, numberBox(owner[name], set, { placeholder, inputmode: "decimal" }));
      return html("label", { class: "field wide" }, label, box);
    };
    const remove = (place) => {
      patient.visits.splice(place, 1);
      this.onRebuild("#add-visit");
    };
    const add = () => {
      if (patient.visits.every((visit) => visit.month || Object.keys(visit.values).length)) {
        patient.visits.push({ month: "", values: {} });
      }
      this.onRebuild(".visit:last-of-type input");
    };
    const changing = this.model.fields.filter((field) => field.changes);
    const visitBox = (visit, place) =>
      html(
        "fieldset",
        { class: "visit" },
        html("legend", {}, `Visit ${place + 1}`),
        html(
          "div",
          { class: "fields" },
          time(`Months ${since}`, visit, "month", ""),
          changing.map((field) => this.entry(field, visit)),
        ),
        button("Remove this visit", () => remove(place), { class: "quiet" }),
      );
    return html(
      "div",
      { class: "part" },
      html("h2", {}, "Later visits"),
      small("A box left empty keeps its earlier value."),
      patient.visits.map(visitBox),
      button("Add a visit", add, { id: "add-visit" }),
      time(`Today, in months ${since}`, patient, "today", patient.visits.length ? "The last visit" : "0"),
    );
  }

  // Nothing is answered beforehand, and what the values settle is not asked.
  eligibility() {
    const { answers } = this.patient;
    const rows = this.model.card.conditions.map(({ statement }, rule) => {
      const answer = (value) => {
        answers.set(statement, value);
        this.onChange();
      };
      const options = segments(
        `rule${rule}`,
        [
          [true, "True"],
          [false, "False"],
        ],
        answers.get(statement),
        answer,
      );
      const question = html("div", { class: "segments", role: "radiogroup", "aria-label": statement }, options);
      const settled = html("b");
      this.conditions.push({ statement, question, settled });
      return html("div", { class: "condition" }, html("span", {}, statement), question, settled);
    });
    return html("div", { class: "part", id: "conditions" }, html("h2", {}, "Is each of these true?"), rows);
  }

  // Shows beside each box what the record says of it.
  update(record) {
    const { model, patient } = this;
    const later = patient.visits.map((visit) => [visit, readVisit(model, visit.values, patient.units)]);
    const records = new Map([[patient, record.baseline], ...later]);
    for (const box of this.boxes) this.updateBox(box, records.get(box.visit));
    this.conditions.forEach(({ statement, question, settled }, rule) => {
      const verdict = record.verdicts[rule];
      const isAsked = verdict === UNKNOWN || (verdict === 1 && patient.answers.get(statement) === false);
      question.hidden = !isAsked;
      settled.hidden = isAsked;
      settled.textContent = verdict ? "True, from the values" : "False, from the values";
      settled.className = verdict ? "" : "fault";
    });
  }

  updateBox({ field, visit, control, message }, record) {
    const findings = record.findings.filter(({ key }) => key === field.key);
    const isFault = findings.some(({ kind }) => CONTENTS.faults.includes(kind));
    const isBaseline = visit === this.patient;
    const implied = field.units.length > 1 || control.value ? NaN : record.implied(field.key);
    let blank = this.model.card.published ? "Needed" : "Unknown";
    if (field.optional) blank = "None";
    else if (!isBaseline) blank = "As before";
    if (isBaseline && !Number.isNaN(implied)) blank = `${field.levels[implied] ?? implied} (worked out)`;
    setText(message, findings.map(({ text }) => text).join(" "));
    message.classList.toggle("fault", isFault);
    control.ariaInvalid = isFault;
    control.classList.toggle("blank", !control.value);
    if (field.levels.length) setText(control.options[0], blank);
    else control.placeholder = blank;
    if (!isBaseline && field.units.length > 1) setText(control.nextSibling, unitOf(field, this.patient.units));
    if (isFault) control.closest("details")?.setAttribute("open", "");
  }
}

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// A text box, since a number box would drop the comma of 1,5.
function numberBox(value, onChange, attributes) {
  const oninput = (event) => onChange(event.target.value);
  return html("input", { type: "text", value, autocomplete: "off", spellcheck: "false", oninput, ...attributes });
}
