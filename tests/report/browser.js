// Opens reports in Chromium, uses them as a reader would, and prints what it saw as JSON.
//   node browser.js CHROMIUM PLAN.json
const fs = require("fs"), path = require("path");
const { chromium } = require("playwright-core");

const texts = (page, selector) => page.locator(selector).allTextContents();

// Each move is a factor's name, and how far along its stops to go.
async function move(page, moves) {
  for (const [name, share] of moves) {
    const control = page.getByLabel(name, { exact: true }), levels = await control.locator("option").count();
    if (levels) await control.selectOption({ index: Math.round(share * (levels - 1)) });
    else await control.fill(String(Math.round(share * (await control.getAttribute("max")))));
  }
  return page.locator("[data-model] output").evaluateAll((outputs) =>
    outputs.map(({ dataset, textContent }) => ({ ...dataset, textContent })));
}

const curves = (page) => page.locator("[data-model] .mean, [data-model] .interval").evaluateAll((paths) =>
  paths.map((each) => each.getAttribute("d").match(/-?[\d.]+(e-?\d+)?/g)?.map(Number) ?? []));

async function use(page, plan) {
  const seen = { curves: await curves(page), moves: [], sorted: [] };
  seen.text = await page.locator("main").textContent();
  seen.title = await page.locator("h1").textContent();
  seen.held = await texts(page, ".held");
  for (const moves of plan.moves) {
    const readouts = await move(page, moves), idle = await texts(page, ".idle b");
    seen.moves.push({ readouts, idle, held: await texts(page, ".held"), curves: await curves(page) });
  }
  await page.getByRole("button", { name: "Reset" }).click();
  seen.reset = { held: await texts(page, ".held"), curves: await curves(page) };
  if (plan.slide) {
    await page.locator("[type=range]").first().press("End");
    seen.slid = (await texts(page, ".held"))[0];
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
