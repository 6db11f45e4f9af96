// @ts-check
// Text from the log reaches the page only as text nodes and properties, never as markup.

/** @typedef {Record<string, number>} Counts Requests by decision. */
/** @typedef {Record<string, string>} Row A record's cells by heading. */
/** @typedef {{ first_seen: string, last_seen: string, preset: string, requests: number }} Version */
/**
 * @typedef {object} Totals
 * @property {number} records
 * @property {Counts} decisions
 * @property {number} period_seconds
 * @property {Record<string, Counts>} timeline
 * @property {Record<string, Counts>} callers
 * @property {Record<string, Counts>} rules
 * @property {Record<string, Counts>} read
 * @property {Record<string, Counts>} denied
 * @property {Record<string, Version>} versions
 */

const MEANINGS = {
  completed: "answered",
  rejected: "broke a rule, or was invalid",
  denied: "not permitted",
  failed: "database error or timeout",
  unavailable: "service was not answering",
  cancelled: "withdrawn by the caller",
};
const DECISIONS = Object.keys(MEANINGS);
const OTHER_EVENTS = ["started", "loaded", "sources_changed", "key", "erasure", "unreadable"];
const PAGE_ROWS = 50;
const MOST_NAMES = 300;
const FEWEST_COLUMNS = 21;
const MOST_COLUMNS = 120;
const DAY = 86400;
/** @type {[number, string][]} */
const PERIODS = [
  [60, "minute"],
  [600, "10 minutes"],
  [3600, "hour"],
  [DAY / 4, "6 hours"],
  [DAY, "day"],
  [7 * DAY, "7 days"],
  [30 * DAY, "30 days"],
  [365 * DAY, "365 days"],
];

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
/** @param {number} count */
const figure = (count) => count.toLocaleString("en");
/** @param {Counts} counts */
const sum = (counts) => Object.values(counts).reduce((total, count) => total + count, 0);
/** @param {string} time */
const plainTime = (time) => time.replace("T", " ").replace("Z", "");

/** @type {Totals} */
const totals = JSON.parse(byId("totals").textContent ?? "");
const headings = (byId("list").dataset.headings ?? "").split(" ");
const soundRecords = Number(byId("verdict").dataset.sound);
const blocks = [...document.querySelectorAll('script[type="application/gzip"]')].reverse();

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// Charts

/**
 * A stacked bar, in which `most` requests fill the whole length.
 * @param {string} className
 * @param {"width" | "height"} length
 * @param {string} name
 * @param {Counts} counts
 * @param {number} most
 */
function stack(className, length, name, counts, most) {
  const present = DECISIONS.filter((decision) => counts[decision]);
  const bar = element("span", className);
  bar.title = [name, ...present.map((it) => `${figure(counts[it])} ${it}`)].join("\n");
  for (const decision of present) {
    const part = bar.appendChild(element("i", decision));
    part.style[length] = `${(100 * counts[decision]) / most}%`;
  }
  return bar;
}

function drawTiles() {
  for (const [decision, meaning] of Object.entries(MEANINGS)) {
    const count = element("b", "", figure(totals.decisions[decision] ?? 0));
    const name = element("span", `event ${decision}`, decision);
    const tile = element("button", "tile", count, name, element("small", "", meaning));
    tile.onclick = () => choose(null, decision);
    byId("tiles").append(tile);
  }
}

function drawTimeline() {
  const starts = Object.keys(totals.timeline).map(Number).sort((a, b) => a - b);
  if (starts.length === 0) return byId("timeline").append(element("p", "note", "No requests."));
  const span = starts[starts.length - 1] - starts[0];
  const fitting = PERIODS.find(([it]) => it >= totals.period_seconds && span / it < MOST_COLUMNS);
  const [width, unit] = fitting ?? PERIODS[PERIODS.length - 1];
  const origin = Math.floor(starts[0] / width) * width;
  /** @type {Counts[]} */
  const columns = Array.from({ length: FEWEST_COLUMNS }, () => ({}));
  for (const start of starts) {
    const index = Math.floor((start - origin) / width);
    while (columns.length <= index) columns.push({});
    for (const [decision, count] of Object.entries(totals.timeline[start])) {
      columns[index][decision] = (columns[index][decision] ?? 0) + count;
    }
  }
  /** @param {number} index */
  const label = (index) =>
    plainTime(new Date((origin + index * width) * 1000).toISOString()).slice(0, width < DAY ? 16 : 10);
  const most = Math.max(...columns.map(sum));
  const drawn = columns.map((counts, index) => stack("column", "height", label(index), counts, most));
  const ticks = [0, (columns.length - 1) >> 1, columns.length - 1];
  const axis = ticks.map((index) => element("span", "", label(index)));
  byId("period").append(`requests per ${unit}`);
  byId("timeline").append(
    element("div", "axis", figure(most)),
    element("div", "plot", ...drawn),
    element("div", "axis", ...axis),
  );
}

/**
 * @param {"callers" | "rules" | "read" | "denied"} chart
 * @param {string} heading The cell that holds this chart's names.
 * @param {string} event
 */
function drawBars(chart, heading, event = "") {
  const entries = Object.entries(totals[chart]).sort(([, a], [, b]) => sum(b) - sum(a));
  for (const [name, counts] of entries.slice(0, MOST_NAMES)) {
    const track = stack("track", "width", name, counts, sum(entries[0][1]));
    const total = element("span", "number", figure(sum(counts)));
    const bar = element("button", "bar", element("bdi", "name", name), track, total);
    bar.title = track.title;
    bar.onclick = () => choose({ heading, name }, event);
    byId(chart).append(bar);
  }
  const more = entries.length - MOST_NAMES;
  if (more > 0) byId(chart).append(element("p", "note", `And ${figure(more)} more: search below.`));
  if (entries.length === 0) byId(chart).append(element("p", "note", "None."));
}

function drawVersions() {
  for (const [name, version] of Object.entries(totals.versions)) {
    const cells = [version.preset, plainTime(version.first_seen), plainTime(version.last_seen)];
    const row = element(
      "tr",
      "record",
      element("td", "", element("code", "", name)),
      ...cells.map((cell) => element("td", "", cell)),
      element("td", "number", figure(version.requests)),
    );
    row.onclick = () => choose({ heading: "version", name }, "");
    byId("versions").append(row);
  }
}

// The list of records

/** @type {{ heading: string, name: string } | null} A name picked from a chart. */
let chosen = null;
/** @type {number[]} Matches in each block, as far as the current search has counted. */
let matchesPerBlock = [];
let firstShown = 0;
let latestRun = 0;

/**
 * @param {typeof chosen} name
 * @param {string} event
 */
function choose(name, event) {
  chosen = name;
  byId("event").value = event;
  byId("chosen").hidden = !name;
  byId("chosen").textContent = name && `${name.heading.replace("_", " ")}: ${name.name} ✕`;
  byId("list").scrollIntoView();
  return search();
}

/**
 * A block's records, newest first.
 * @param {Element} block
 */
async function unpack(block) {
  const packed = atob(block.textContent ?? "");
  const bytes = new Uint8Array(packed.length);
  for (let index = 0; index < packed.length; index++) bytes[index] = packed.charCodeAt(index);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(stream).text()).split("\x1e").slice(0, -1).reverse();
}

/**
 * @param {string} line
 * @returns {Row}
 */
function rowOf(line) {
  const cells = line.split("\x1f");
  return Object.fromEntries(headings.map((heading, index) => [heading, cells[index]]));
}

/** @returns {((line: string) => boolean)[]} */
function conditions() {
  const words = byId("words").value.toLowerCase().split(/\s+/).filter(Boolean);
  const [event, from, to] = ["event", "from", "to"].map((id) => byId(id).value);
  /** @type {(heading: string, test: (cell: string) => boolean) => (line: string) => boolean} */
  const on = (heading, test) => {
    const index = headings.indexOf(heading);
    return (line) => test(line.split("\x1f", index + 1)[index]);
  };
  const tests = [];
  if (event) tests.push(on("event", (cell) => cell === event));
  if (from) tests.push(on("time", (cell) => cell >= from));
  if (to) tests.push(on("time", (cell) => cell.slice(0, 10) <= to));
  if (chosen) {
    const { heading, name } = chosen;
    const listed = (/** @type {string} */ cell) => `, ${cell}, `.includes(`, ${name}, `);
    tests.push(on(heading, heading === "caller" ? (cell) => cell === name : listed));
    // As in the chart, a dry run has read nothing.
    if (heading === "columns_read") tests.push(on("delivered", (cell) => cell === "yes"));
  }
  for (const word of words) tests.push((/** @type {string} */ it) => it.toLowerCase().includes(word));
  return tests;
}

function search() {
  matchesPerBlock = [];
  return showFrom(0);
}

/**
 * Shows a page as soon as it is found, and goes on counting. A later call takes over.
 * @param {number} first
 */
async function showFrom(first) {
  const run = ++latestRun;
  const tests = conditions();
  const end = first + PAGE_ROWS;
  let found = 0;
  firstShown = first;
  byId("records").replaceChildren();
  byId("newer").disabled = first === 0;
  byId("older").disabled = true;
  for (const [index, block] of blocks.entries()) {
    if (tests.length === 0 && found >= end) break;
    byId("status").textContent = `Searching: ${figure(found)} so far…`;
    const known = matchesPerBlock[index];
    if (known === undefined || (known > 0 && found < end && found + known > first)) {
      const lines = (await unpack(block)).filter((line) => tests.every((test) => test(line)));
      if (run !== latestRun) return;
      matchesPerBlock[index] = lines.length;
      const page = lines.slice(Math.max(first - found, 0), Math.max(end - found, 0));
      byId("records").append(...page.map((line) => drawRecord(rowOf(line))));
    }
    found += matchesPerBlock[index];
    byId("older").disabled = found <= end;
  }
  if (tests.length === 0) found = totals.records;
  byId("older").disabled = found <= end;
  byId("status").textContent = found
    ? `${figure(first + 1)} to ${figure(Math.min(end, found))} of ${figure(found)}`
    : "No records match.";
}

/** @param {Row} row */
function drawRecord(row) {
  const verified = Number(row.record) <= soundRecords;
  const line = element(
    "tr",
    verified ? "record" : "record unverified",
    element("td", "number", row.record),
    element("td", "", plainTime(row.time)),
    element("td", "", element("span", `event ${DECISIONS.includes(row.event) ? row.event : ""}`, row.event)),
    element("td", "", row.caller),
    element("td", "", row.text.slice(0, 300)),
  );
  const facts = Object.entries({ ...row, warning: verified ? "" : "This record is not verified." })
    .filter(([, cell]) => cell)
    .flatMap(([heading, cell]) => [element("dt", "", heading.replace("_", " ")), element("dd", "", cell)]);
  const cell = Object.assign(element("td", "", element("dl", "", ...facts)), { colSpan: 5 });
  const details = element("tr", "", cell);
  const toggle = () => (details.isConnected ? details.remove() : line.after(details));
  line.tabIndex = 0;
  line.onclick = toggle;
  line.onkeydown = (pressed) => void (pressed.key === "Enter" && toggle());
  return line;
}

drawTiles();
drawTimeline();
drawBars("callers", "caller");
drawBars("rules", "rules_broken");
drawBars("read", "columns_read", "completed");
drawBars("denied", "columns_denied");
drawVersions();
byId("event").append(...[...DECISIONS, ...OTHER_EVENTS].map((name) => new Option(name)));
byId("filter").oninput = search;
byId("filter").onsubmit = (submitted) => submitted.preventDefault();
byId("chosen").onclick = () => choose(null, "");
byId("newer").onclick = () => showFrom(firstShown - PAGE_ROWS);
byId("older").onclick = () => showFrom(firstShown + PAGE_ROWS);
await search();
