// Draws /status.json once a second. The store's text reaches the page only as text nodes.

/**
 * @typedef {{bytes: number, operations: number, rate: number, ranges: number}} Usage
 * @typedef {{shard: number, start: string, ranges: number, pool: string, rate: number}} Band
 * @typedef {{table: string, hasShards: boolean, bands: Band[], error?: string}} Heat
 * @typedef {Usage & {name: string, sharding: string, entities: number, isExact: boolean}} Table
 * @typedef {{pool: string, node: string, state: string, lagBytes: number, problem: string}} Copy
 * @typedef {object} Status
 * @property {{subject: string, message: string}[]} problems
 * @property {Heat[]} heat For the busiest tables.
 * @property {Table[]} tables
 * @property {(Usage & {name: string, state: string, capacity: number})[]} pools
 * @property {{name: string, state: string, address: string}[]} nodes
 * @property {Copy[]} copies
 * @property {{table: string, name: string, state: string, lagMs: number}[]} indexes
 * @property {{table: string, message: string}[]} advice
 * @property {{time: string, table: string, action: string, reason: string}[]} events Latest first.
 */

const samplesMax = 60;

/** @type {Heat[][]} */
const samples = [];

/** @param {string} text */
function visible(text) {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu,
    (each) => "\\u" + each.charCodeAt(0).toString(16).padStart(4, "0"));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.map((each) => (typeof each === "string" ? visible(each) : each)));
  return made;
}

/** @param {number} count */
function whole(count) {
  return Math.round(count).toLocaleString("en");
}

/** @param {number} count */
function bytes(count) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const unit = Math.min(Math.floor(Math.log2(Math.max(count, 1)) / 10), units.length - 1);
  return `${(count / 1024 ** unit).toFixed(unit > 0 ? 1 : 0)} ${units[unit]}`;
}

/**
 * A heading that starts with # is that of a column of numbers.
 * @param {string} title
 * @param {string} className
 * @param {string[]} headings
 * @param {(Node | string)[][]} rows
 */
function section(title, className, headings, rows) {
  const style = headings.map((each) => (each.startsWith("#") ? "number" : ""));
  const head = headings.map((each, i) => element("th", style[i], each.replace("#", "")));
  const lines = rows.map((cells) =>
    element("tr", "", ...cells.map((each, i) => element("td", style[i], each))));
  const body = rows.length > 0
    ? element("table", "", element("tr", "", ...head), ...lines)
    : element("p", "note", "None.");
  return element("section", className, element("h2", "", title), body);
}

/**
 * The rate, at each earlier moment, of the band that then held this one's start.
 * @param {string} table
 * @param {Band} band
 */
function historyOf(table, band) {
  /** @param {Band} other */
  const isAtOrBefore = (other) =>
    other.shard < band.shard || (other.shard === band.shard && other.start <= band.start);
  const rates = samples.map((sample) =>
    sample.find((each) => each.table === table)?.bands.findLast(isAtOrBefore)?.rate ?? 0);
  return [...new Array(samplesMax - rates.length).fill(0), ...rates];
}

/** @param {Heat} heat */
function heatMap(heat) {
  if (heat.error) return section(`Ranges of ${heat.table}`, "wide", ["Problem"], [[heat.error]]);
  const histories = heat.bands.map((band) => historyOf(heat.table, band));
  const hottest = Math.max(1, ...histories.flat());
  const rows = heat.bands.map((band, i) => {
    const strip = element("div", "strip", ...histories[i].map((rate) => {
      const cell = element("span", "");
      cell.style.setProperty("--heat", `${100 * Math.sqrt(rate / hottest)}%`);
      return cell;
    }));
    const shard = heat.hasShards ? `shard ${band.shard} ` : "";
    const start = band.start ? `'${band.start}'` : "start";
    const more = band.ranges > 1 ? ` (${band.ranges} ranges)` : "";
    return [shard + start + more, band.pool || "several", whole(band.rate), strip];
  });
  return section(`Ranges of ${heat.table}`, "heat wide",
    ["From", "Pool", "#Ops/s", `The last minute, up to ${whole(hottest)} a second`], rows);
}

/** @param {Status} status */
function sectionsOf(status) {
  const problems = section("Problems", "wide", ["Of", "Problem"],
    status.problems.map((each) => [each.subject, each.message]));
  const nodes = section("Nodes", "", ["Node", "State", "Address"],
    status.nodes.map((each) => [each.name, each.state, each.address]));
  const copies = section("Copies", "wide", ["Pool", "Node", "State", "#Lag", "Problem"],
    status.copies.map((each) =>
      [each.pool, each.node, each.state, bytes(each.lagBytes), each.problem]));
  return [
    ...(status.problems.length > 0 ? [problems] : []),
    section("Tables", "wide",
      ["Table", "Sharding", "#Entities", "#Stored", "#Ranges", "#Operations", "#Ops/s"],
      status.tables.map((each) => [each.name, each.sharding,
        (each.isExact ? "" : "about ") + whole(each.entities), bytes(each.bytes),
        whole(each.ranges), whole(each.operations), whole(each.rate)])),
    ...status.heat.map(heatMap),
    section("Pools", "", ["Pool", "State", "#Ranges", "#Stored", "#Capacity", "#Ops/s"],
      status.pools.map((each) => [each.name, each.state, whole(each.ranges), bytes(each.bytes),
        bytes(each.capacity), whole(each.rate)])),
    ...(status.nodes.length > 0 ? [nodes, copies] : []),
    section("Indexes and views", "", ["Table", "Name", "State", "#Lag"],
      status.indexes.map((each) => [each.table, each.name, each.state, `${whole(each.lagMs)} ms`])),
    section("Advice", "wide", ["Table", "Advice"],
      status.advice.map((each) => [each.table, each.message])),
    section("Recent decisions", "wide", ["#Time", "Table", "Action", "Reason"],
      status.events.map((each) => [each.time, each.table, each.action, each.reason])),
  ];
}

/**
 * @param {string} text
 * @param {boolean} isFailing
 */
function showState(text, isFailing) {
  const line = document.getElementById("state");
  line?.replaceChildren(text);
  line?.classList.toggle("failing", isFailing);
}

async function refresh() {
  try {
    const reply = await fetch("status.json");
    if (!reply.ok) throw new Error(await reply.text());
    /** @type {Status} */
    const status = await reply.json();
    if (samples.push(status.heat) > samplesMax) samples.shift();
    // Redrawing would undo a selection that is about to be copied.
    if (getSelection()?.isCollapsed !== false) {
      document.querySelector("main")?.replaceChildren(...sectionsOf(status));
    }
    showState(`Live, as of ${new Date().toLocaleTimeString()}`, false);
  } catch (failure) {
    showState(`The store does not answer, so this is out of date. ${failure}`, true);
  }
  setTimeout(refresh, 1000);
}

refresh();
