// What each side has before it in one step.

const TONES = { caught: "bad", "no alarm": "warning", "false alarm": "warning", noise: "" };

function showAttacker({ state, choice, options }) {
  byId("state").textContent = state;
  byId("choice").textContent = choice;
  const values = options.map((option) => option.value);
  const [low, high] = [Math.min(0, ...values), Math.max(...values)];
  const rows = options.map(({ action, value, chosen }) => {
    const bar = make("div", "");
    bar.style.width = `${(100 * (value - low)) / (high - low || 1)}%`;
    const cells = [make("td", "", action), make("td", "bar", bar), make("td", "", value.toFixed(2))];
    return make("tr", chosen ? "chosen" : "", ...cells);
  });
  byId("options").replaceChildren(...rows);
}

function showDefender({ watched, unlisted }) {
  const cards = watched.map(makeCard);
  if (unlisted) cards.push(make("p", "note", `And ${counted(unlisted)} more with reports.`));
  if (!cards.length) cards.push(make("p", "note", "No sensor reports anywhere."));
  byId("watched").replaceChildren(...cards);
}

function makeCard(seen) {
  const tone = TONES[seen.status];
  const heading = make(
    "summary",
    "",
    make("strong", "", seen.host),
    " ",
    make("span", `tag ${tone}`, seen.status),
    ...seen.new.map((sensor) => makeSensor(sensor, "fresh", "fired in this step")),
    ...seen.earlier.map((sensor) => makeSensor(sensor, "", "fired earlier, and still counts")),
  );
  const ranks = make("div", "ranks", ...Object.entries(seen.ranks).map(makeRank));
  const card = make("details", `watched ${tone}`, heading, make("p", "why", seen.why), ranks);
  card.open = seen.status !== "noise";
  return card;
}

function makeSensor(name, className, title) {
  return Object.assign(make("span", `sensor ${className}`, name), { title });
}

function makeRank([event, [kappa, kappaNot]]) {
  return make("div", kappaNot ? "likely" : "", event, make("span", "", `κ ${kappa}  ¬κ ${kappaNot}`));
}
