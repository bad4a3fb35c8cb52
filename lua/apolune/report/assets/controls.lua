---JavaScript for what a report's reader can do: sort tables, point at runs and move the profiler.
return [==[
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const element = (name, fields) => Object.assign(document.createElement(name), fields);

function sortBy(head) {
  const body = head.closest("table").tBodies[0], sign = head.ariaSort === "ascending" ? -1 : 1;
  for (const other of head.parentNode.cells) other.removeAttribute("aria-sort");
  head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const collator = new Intl.Collator("en", { numeric: true });
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[head.cellIndex];
    return { row, text: cell.textContent, number: Number(cell.dataset.key ?? cell.textContent) };
  });
  const order = (a, b) => a.number - b.number || collator.compare(a.text, b.text);
  keyed.sort((a, b) => !a.text - !b.text || sign * order(a, b));
  for (const { row } of keyed) body.append(row);
}

for (const head of all("th")) {
  head.replaceChildren(element("button", { textContent: head.textContent }));
  head.onclick = () => sortBy(head);
}

const runs = new Map(all("tr[data-id]").map((row) => [row.dataset.id, row]));
const tip = document.body.appendChild(element("div", { id: "tip", hidden: true }));
document.addEventListener("pointerover", ({ target, clientX, clientY }) => {
  const point = target.closest("[data-run]"), row = runs.get(point?.dataset.run);
  tip.hidden = !row;
  if (!row) return;
  point.querySelector("title")?.remove();
  const heads = row.closest("table").tHead.rows[0].cells, filled = [...row.cells].filter((cell) => cell.textContent);
  tip.textContent = filled.map((cell) => `${heads[cell.cellIndex].textContent}: ${cell.textContent}`).join("\n");
  tip.style.left = `${Math.max(0, Math.min(clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.max(0, Math.min(clientY + 12, innerHeight - tip.offsetHeight))}px`;
});

// As text.rounded does.
function rounded(value, doubt) {
  const size = Math.max(doubt || 1e-2 * Math.abs(value), 1e-13 * Math.abs(value), 1e-300);
  const step = 10 ** (Math.floor(Math.log10(size)) - 1);
  return Number((Math.round(value / step) * step).toPrecision(15));
}

const shareOf = ({ lower, upper, log }, value) =>
  log ? Math.log(value / lower) / Math.log(upper / lower) : (value - lower) / (upper - lower);

function valueAt({ lower, upper, log, step }, share) {
  const value = log ? lower * (upper / lower) ** share : lower + share * (upper - lower);
  const round = step ? lower + Math.round((value - lower) / step) * step
    : rounded(value, (log ? value : upper - lower) / 10);
  return Math.max(lower, Math.min(upper, Number(round.toPrecision(15))));
}

function drawSlice(svg, place, curve) {
  const y = (value) => place.bottom + (place.top - place.bottom) * (value - place.min) / (place.max - place.min);
  const spots = curve.map((at, i) => ({ x: place.xs[i], at }));
  const stretch = ({ x, at }) => [{ x: x - place.half, at }, { x: x + place.half, at }];
  const pieces = place.half ? spots.map(stretch) : [spots];
  const near = (pixel) => Math.max(-1e5, Math.min(1e5, pixel));
  const route = (piece, key) => piece.map(({ x, at }) => `${x} ${near(y(at[key]))}`).join(" ");
  const outline = (piece) => `M${route(piece, "lower")} ${route([...piece].reverse(), "upper")}Z`;
  svg.querySelector(".mean").setAttribute("d", pieces.map((piece) => `M${route(piece, "mean")}`).join(""));
  svg.querySelector(".interval").setAttribute("d", pieces.map(outline).join(""));
}

function drawSetting(svg, place, factor, value) {
  const x = factor.is_category ? place.xs[factor.grid.indexOf(value)]
    : place.xs[0] + (place.xs.at(-1) - place.xs[0]) * shareOf(factor, value);
  svg.querySelector(".setting").setAttribute("d", x === undefined ? "" : `M${x} ${place.top}V${place.bottom}`);
}

function showPrediction(output, response, at) {
  const show = (value) => rounded(value, (at.upper - at.lower) / 2);
  Object.assign(output.dataset, at);
  output.replaceChildren(
    element("b", { textContent: `${response.name} ${show(at.mean)} ${response.unit ?? ""}`.trim() }),
    ` (${Number((100 * response.confidence).toFixed(6))}% interval ${show(at.lower)} to ${show(at.upper)})`);
}

function startProfiler(root) {
  const { factors, responses } = JSON.parse(root.dataset.model), cards = all(".factor", root);
  const start = factors.map((factor) => factor.value), values = [...start], stale = new Set();
  let predictors, timer;

  // Made at the first move, since a large model takes a while. It must agree with the engine at the start.
  function prepare() {
    predictors = responses.map((response) => predictor(response, factors));
    const agrees = responses.every(({ start: known, places }, i) => {
      const own = predictors[i](start), room = 1e-4 * (places[0].max - places[0].min);
      return Object.keys(known).every((key) => Math.abs(own[key] - known[key]) <= room);
    });
    if (agrees) return;
    predictors = [];
    root.classList.remove("live");
    for (const control of all(".control", root)) control.hidden = true;
    const textContent = "This page cannot reproduce the model closely enough, so the settings stay as they are.";
    root.prepend(element("p", { className: "warning", textContent }));
  }

  // One factor at a time, so that a slider stays smooth under a large model.
  function redraw() {
    const [j] = stale;
    root.ariaBusy = String(stale.delete(j));
    if (j === undefined) return;
    all(":scope > svg", cards[j]).forEach((svg, i) => {
      const along = (value) => predictors[i](Object.assign([...values], { [j]: value }));
      drawSlice(svg, responses[i].places[j], factors[j].grid.map(along));
    });
    timer = setTimeout(redraw);
  }

  function move(j, value) {
    if (!predictors) prepare();
    if (!predictors.length) return;
    values[j] = value;
    cards[j].querySelector(".held").textContent = cards[j].querySelector(":checked")?.textContent ?? value;
    all(":scope > svg", cards[j]).forEach((svg, i) => drawSetting(svg, responses[i].places[j], factors[j], value));
    all("output", root).forEach((output, i) => showPrediction(output, responses[i], predictors[i](values)));
    cards.forEach((card, k) => {
      card.classList.toggle("idle", !applies(factors, values, k));
      if (k !== j) stale.add(k);
    });
    clearTimeout(timer);
    redraw();
  }

  factors.forEach((factor, j) => {
    const [first, field] = all(".control > *", cards[j]);
    first.parentNode.hidden = false;
    cards[j].classList.toggle("idle", !applies(factors, values, j));
    if (!field) return void (first.oninput = () => move(j, factor.levels[first.value]));
    first.value = shareOf(factor, factor.value);
    first.step = factor.step && !factor.log ? Math.max(1e-3, factor.step / (factor.upper - factor.lower)) : 1e-3;
    field.value = cards[j].querySelector(".held").textContent;
    first.oninput = () => move(j, (field.value = valueAt(factor, first.valueAsNumber)));
    field.oninput = () => {
      if (!(field.valueAsNumber >= factor.lower && field.valueAsNumber <= factor.upper)) return;
      first.value = shareOf(factor, field.valueAsNumber);
      move(j, field.valueAsNumber);
    };
    field.onchange = () => { if (field.valueAsNumber !== values[j]) field.value = values[j]; };
  });
  root.classList.add("live");
}

all("[data-model]").forEach(startProfiler);
]==]
