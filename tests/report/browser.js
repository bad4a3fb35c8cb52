// Opens reports in Chromium, uses them as a reader would, and prints what it saw as JSON.
//   node browser.js CHROMIUM PLAN.json
const fs = require("fs"), path = require("path");
const { chromium } = require("playwright-core");

const texts = (page, selector) => page.locator(selector).allTextContents();

async function move(page, settings) {
  for (const [name, value] of settings) {
    const control = page.getByLabel(name, { exact: true }).last();
    if (typeof value === "string") await control.selectOption({ label: value });
    else await control.fill(String(value));
  }
  await page.waitForSelector("[data-model][aria-busy=false]");
  return page.locator("[data-model] output").evaluateAll((outputs) =>
    outputs.map(({ dataset, textContent }) => ({ mean: +dataset.mean, lower: +dataset.lower, upper: +dataset.upper, textContent })));
}

const curves = (page) => page.locator("[data-model] .mean, [data-model] .interval").evaluateAll((paths) =>
  paths.map((each) => each.getAttribute("d").match(/-?[\d.]+/g).map(Number)));

async function use(page, plan) {
  const seen = { curves: await curves(page), moves: [], sorted: [] };
  seen.text = await page.locator("main").textContent();
  seen.title = await page.locator("h1").textContent();
  for (const settings of plan.moves ?? []) {
    seen.moves.push({ readouts: await move(page, settings), curves: await curves(page) });
  }
  if (plan.slide) {
    await page.locator("[type=range]").first().press("End");
    seen.slid = await page.locator("[type=number]").first().inputValue();
  }
  for (const heading of plan.sort ?? []) {
    await page.locator("table:has([data-id])").getByRole("button", { name: new RegExp(`^${heading}\\b`) }).click();
    seen.sorted.push(await texts(page, "[data-id] td:first-child"));
  }
  if (plan.point) {
    await page.locator(`[data-run="${plan.point}"]`).last().hover();
    seen.tip = await page.locator("#tip").innerText();
  }
  await page.setViewportSize({ width: 360, height: 700 });
  seen.width = await page.evaluate(() => document.documentElement.scrollWidth);
  return seen;
}

(async () => {
  const browser = await chromium.launch({ executablePath: process.argv[2] }), results = {};
  try {
    const context = await browser.newContext();
    for (const [name, plan] of Object.entries(JSON.parse(fs.readFileSync(process.argv[3], "utf8")))) {
      const page = await (plan.still ? browser.newPage({ javaScriptEnabled: false }) : context.newPage());
      const errors = [], requests = [];
      page.on("console", (message) => errors.push(message.text()));
      page.on("pageerror", (error) => errors.push(String(error)));
      page.on("request", (request) => requests.push(path.basename(request.url())));
      await page.goto("file://" + path.resolve(plan.file));
      const seen = plan.still
        ? { text: await page.locator("main").innerText(), controls: await page.locator("input:visible").count() }
        : await use(page, plan);
      results[name] = { ...seen, errors, requests };
      await page.close();
    }
  } finally {
    await browser.close();
  }
  console.log(JSON.stringify(results));
})();
