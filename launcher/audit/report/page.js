// Shows the calls of one report. Text from the journal reaches the page only through make().
const STATUSES = [
  "allowed",
  "failed",
  "pending_approval",
  "denied",
  "violation",
  "error",
  "unfinished",
  "running",
];
const SHARED_TONES = { failed: "error", unfinished: "error", running: "faint" };
const PAGE_CALLS = 200;
const ROW_EVENTS = 5;
const MAP_SIDE = 40;
const PLAY_MS = 700;
const AXIS = { left: 122, right: 10, bottom: 18 };

const byId = (id) => document.getElementById(id);
const lines = byId("data").textContent.trim().split("\n");
const facts = JSON.parse(lines.shift());
const calls = lines.map((line) => {
  const call = JSON.parse(line);
  const [tool, agent] = [call.tool ?? "", call.agent ?? ""];
  return { requests: [], ...call, tool, agent, ms: Date.parse(call.time) };
});
const statuses = STATUSES.filter((status) => calls.some((call) => call.status === status));
const view = {
  statuses: new Set(),
  range: null,
  shown: calls,
  page: 0,
  chosen: null,
  player: null,
};

// What a reader could not see is spelled as the journal spells a stray byte.
function visible(text) {
  const spell = (byte) => `\ufffd${byte.toString(16).padStart(2, "0")}`;
  return String(text ?? "").replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (hidden) =>
    Array.from(new TextEncoder().encode(hidden), spell).join(""),
  );
}

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.map((child) => (child instanceof Node ? child : visible(child))));
  return element;
}

const number = (count) => count.toLocaleString("en");
const named = (name) => name || "(none)";
const clock = (time) => time.slice(5, 23).replace("T", " ");
const isRefused = (call) => call.status === "denied" || call.status === "violation";
const toneOf = (word) => ([...STATUSES, "probe", "access"].includes(word) ? word : "");

function busiest(list, key) {
  const counts = new Map();
  for (const call of list) counts.set(call[key], (counts.get(call[key]) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]).map(([name]) => name);
}

const names = { tool: busiest(calls, "tool"), agent: busiest(calls, "agent") };

function searchedText(call) {
  call.searched ??= [
    ...["reach_id", "reason", "message", "arguments", "arguments_text", "command"].map(
      (key) => call[key],
    ),
    ...["tool", "agent", "user", "session", "request_id", "chain_id"].map((key) => call[key]),
    ...call.events.map((event) => event.target),
    ...call.requests.flatMap((request) => [request.statement, ...request.targets]),
  ]
    .join("\n")
    .toLowerCase();
  return call.searched;
}

function applyFilters() {
  const sought = byId("search").value.trim().toLowerCase();
  const [tool, agent] = ["tool", "agent"].map((key) => names[key][byId(key).selectedIndex - 1]);
  const inScope = calls.filter(
    (call) =>
      (!view.range || (call.ms >= view.range[0] && call.ms <= view.range[1])) &&
      (tool === undefined || call.tool === tool) &&
      (agent === undefined || call.agent === agent) &&
      (!sought || searchedText(call).includes(sought)),
  );
  view.shown = inScope.filter((call) => !view.statuses.size || view.statuses.has(call.status));
  for (const button of byId("statuses").children) {
    const count = inScope.filter((call) => call.status === button.value).length;
    button.textContent = `${button.value} ${number(count)}`;
    button.ariaPressed = view.statuses.has(button.value);
  }
  drawMap();
  choose(view.shown.includes(view.chosen) ? view.chosen : view.shown[0]);
}

function timeSpan() {
  return view.range ?? [calls[0]?.ms ?? 0, calls.at(-1)?.ms ?? 0];
}

function chartScale() {
  const { clientWidth: width, clientHeight: height } = byId("chart");
  const [from, to] = timeSpan();
  const perMs = (width - AXIS.left - AXIS.right) / Math.max(to - from, 1);
  const lane = (height - AXIS.bottom) / Math.max(statuses.length, 1);
  return {
    width,
    height,
    lane,
    x: (ms) => AXIS.left + (ms - from) * perMs,
    ms: (x) => from + (x - AXIS.left) / perMs,
  };
}

// Calls that share a mark make it taller.
function drawLane(pen, scale, status, index) {
  const marks = new Map();
  for (const call of view.shown) {
    const x = 3 * Math.round(scale.x(call.ms) / 3);
    if (call.status === status) marks.set(x, (marks.get(x) ?? 0) + 1);
  }
  const most = Math.max(...marks.values());
  const floor = (index + 1) * scale.lane - 2;
  pen.fillText(status, 0, floor - scale.lane / 2 + 6);
  pen.fillRect(AXIS.left, floor, scale.width - AXIS.left - AXIS.right, 0.4);
  for (const [x, count] of marks) {
    pen.fillRect(
      x - 1,
      floor,
      marks.size > 100 ? 2 : 3,
      -(scale.lane - 8) * (0.25 + (0.75 * count) / most),
    );
  }
}

function drawChart(dragged) {
  const canvas = byId("chart");
  const scale = chartScale();
  const colour = (name) => getComputedStyle(canvas).getPropertyValue(`--${name}`);
  canvas.width = scale.width * devicePixelRatio;
  canvas.height = scale.height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  const [left, right] = dragged ?? [-5, 6].map((edge) => scale.x(view.chosen?.ms) + edge);
  pen.fillStyle = colour("line");
  pen.fillRect(left, 0, right - left, scale.height - AXIS.bottom);
  statuses.forEach((status, index) => {
    pen.fillStyle = colour(SHARED_TONES[status] ?? status);
    drawLane(pen, scale, status, index);
  });
  pen.fillStyle = colour("faint");
  timeSpan().forEach((ms, end) => {
    pen.textAlign = end ? "right" : "left";
    const x = end ? scale.width - AXIS.right : AXIS.left;
    if (calls.length) pen.fillText(clock(new Date(ms).toISOString()), x, scale.height - 3);
  });
}

function mapCell(cell, most, measure) {
  if (!cell) return make("td", {});
  const button = make(
    "button",
    { type: "button" },
    `${number(cell.refused)} / ${number(cell.calls)}`,
  );
  button.className = measure === "refused" ? "violation" : "pending_approval";
  button.title = visible(`${named(cell.agent)}, ${named(cell.tool)}`);
  button.style.setProperty("--share", `${55 * Math.sqrt(cell[measure] / most)}%`);
  button.onclick = () => {
    for (const key of ["tool", "agent"])
      byId(key).selectedIndex = names[key].indexOf(cell[key]) + 1;
    applyFilters();
  };
  return make("td", {}, button);
}

function drawMap() {
  const measure = byId("measure").value;
  const [allTools, allAgents] = ["tool", "agent"].map((key) => [
    ...new Set([...busiest(view.shown.filter(isRefused), key), ...busiest(view.shown, key)]),
  ]);
  const tools = allTools.slice(0, MAP_SIDE);
  const rows = new Map(allAgents.slice(0, MAP_SIDE).map((agent) => [agent, new Map()]));
  let most = 1;
  for (const call of view.shown) {
    const { tool, agent } = call;
    const cell = rows.get(agent)?.get(tool) ?? { tool, agent, calls: 0, refused: 0 };
    rows.get(agent)?.set(tool, cell);
    cell.calls++;
    cell.refused += isRefused(call);
    most = Math.max(most, cell[measure]);
  }
  const heading = (scope, name) => make("th", { scope, title: visible(name) }, named(name));
  const isCut = Math.max(allTools.length, allAgents.length) > MAP_SIDE;
  byId("map").replaceChildren(
    make(
      "caption",
      { hidden: !isCut },
      `The ${MAP_SIDE} most refused or busiest of each; filter to see others`,
    ),
    make("tr", {}, make("td", {}), ...tools.map((tool) => heading("col", tool))),
    ...[...rows].map(([agent, cells]) =>
      make(
        "tr",
        {},
        heading("row", agent),
        ...tools.map((tool) => mapCell(cells.get(tool), most, measure)),
      ),
    ),
  );
}

function eventWords(event) {
  const times = event.count > 1 ? ` (${number(event.count)} times)` : "";
  return [
    make("b", { className: toneOf(event.kind) }, event.kind),
    ` ${event.operation} `,
    make("code", {}, event.target),
    times,
  ];
}

// Of a Redis command only the name is on record, and that says little without its key.
// A target of HTTP starts with the method, which its statement repeats.
function requestText({ statement, target }) {
  if (!statement) return target;
  if (/^\S+ https?:/.test(target)) return target + statement.replace(/^[^:]*/, "");
  return target.startsWith("redis") ? `${statement} ${target}` : statement;
}

function requestWords(request) {
  return [
    make("b", { className: "access" }, "request"),
    ` ${request.operation} `,
    make("code", {}, requestText(request)),
    request.status ? ` ${request.status}` : "",
    request.outcome.startsWith("error") ? " (failed)" : "",
  ];
}

function callRow(call) {
  const events = [...call.events.filter((event) => event.kind !== "probe"), ...call.requests];
  const reason = call.reason && call.reason !== "ok" ? ` ${call.reason}` : "";
  const cells = [
    make("time", {}, clock(call.time)),
    make("span", {}, named(call.agent)),
    make("span", {}, named(call.tool)),
    make("span", {}, make("b", {}, call.status), reason),
  ];
  return make(
    "li",
    {
      className: toneOf(call.status),
      ariaCurrent: call === view.chosen,
      onclick: () => choose(call),
    },
    make("div", { className: "call" }, ...cells),
    ...events
      .slice(0, ROW_EVENTS)
      .map((event) => (event.kind ? eventWords : requestWords)(event))
      .map((words) => make("div", { className: "event" }, ...words)),
    make(
      "small",
      { className: "event", hidden: events.length <= ROW_EVENTS },
      `and ${events.length - ROW_EVENTS} more`,
    ),
  );
}

function drawCalls() {
  const from = view.page * PAGE_CALLS;
  const page = view.shown.slice(from, from + PAGE_CALLS);
  const list = byId("calls");
  list.replaceChildren(...page.map(callRow));
  byId("count").textContent = page.length
    ? `${number(from + 1)} to ${number(from + page.length)} of ${number(view.shown.length)}`
    : "No call matches";
  byId("earlier").disabled = !from;
  byId("later").disabled = from + PAGE_CALLS >= view.shown.length;
  const row = list.children[page.indexOf(view.chosen)];
  if (row) {
    const lowest = row.offsetTop + row.offsetHeight - list.clientHeight;
    list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), row.offsetTop);
  }
}

function spelled(key, value) {
  if (key === "command" && value.length) return JSON.stringify(value);
  if (Array.isArray(value)) return value.join(", ");
  return typeof value === "object"
    ? Object.entries(value)
        .map((pair) => pair.join(" "))
        .join(", ")
    : String(value);
}

function fields(call, keys) {
  const pairs = keys
    .split(" ")
    .map((key) => [key, spelled(key, call[key] ?? "")])
    .filter(([, text]) => text);
  return pairs.length
    ? [
        make(
          "dl",
          {},
          ...pairs.flatMap(([key, text]) => [make("dt", {}, key), make("dd", {}, text)]),
        ),
      ]
    : [];
}

const part = (title, children) => (children.length ? [make("h3", {}, title), ...children] : []);
const ruleWords = (object) => [
  make("small", {}, ` ${object.rule ?? ""} `),
  make("code", {}, object.rule_text),
];
const decisionLine = (decision) =>
  make("p", {}, make("time", {}, clock(decision.time)), ` ${decision.text}`);

function gateLine(gate) {
  const className = { passed: "allowed", refused: "denied" }[gate.decision] ?? "pending_approval";
  return make(
    "p",
    {},
    make("b", { className }, gate.decision),
    ` ${gate.gate}`,
    ...ruleWords(gate),
  );
}

function eventLines(event) {
  const means = event.syscall ?? (event.layer === "guard" ? "a request" : "a syscall");
  const origin = `${means} by ${event.exe}, pid ${event.pid}, at ${clock(event.time ?? "")}; layer ${event.layer}`;
  return make(
    "p",
    {},
    ...eventWords(event),
    ...(event.statement ? [make("br", {}), make("code", {}, event.statement)] : []),
    make("br", {}),
    make("small", {}, origin, event.hint ? `. Hint: ${event.hint}` : ""),
  );
}

function requestLines(request) {
  const notes = [...request.targets, `${request.outcome}; first sent at ${clock(request.time)}`];
  const lines = notes.flatMap((note) => [make("br", {}), make("small", {}, note)]);
  return make("p", {}, ...requestWords(request), ...lines);
}

function drawStory(call) {
  byId("detail").scrollTop = 0;
  if (!call) return byId("detail").replaceChildren();
  byId("detail").replaceChildren(
    make(
      "p",
      {},
      make("b", { className: toneOf(call.status) }, call.status),
      ` ${call.message || call.reason || ""}`,
    ),
    ...fields(
      call,
      "reach_id time tool agent user role environment session request_id chain_id uid via arguments arguments_text",
    ),
    ...part("Events", call.events.map(eventLines)),
    ...part("Requests", [...call.requests.map(requestLines), ...fields(call, "requests_unlisted")]),
    ...part("Gates", [
      ...call.gate_decisions.map(gateLine),
      ...fields(call, "stage risk manifest manifest_error"),
    ]),
    ...part("Approvals and tokens", [
      ...fields(call, "approval_id token_chain"),
      ...call.decisions.map(decisionLine),
    ]),
    ...part(
      "The run",
      fields(
        call,
        "server command cwd executed exit_code signal latency_ms enforcer protections events_dropped refusals_dropped dropped",
      ),
    ),
    ...part(
      "Output",
      fields(
        call,
        "rows bytes fields_removed original_reach_id withheld_stdout withheld_stderr triggers kept kept_error",
      ),
    ),
  );
}

function choose(call) {
  view.chosen = call;
  view.page = Math.floor(Math.max(view.shown.indexOf(call), 0) / PAGE_CALLS);
  drawCalls();
  drawChart();
  drawStory(call);
}

// Returns whether there was a call to go to.
function step(distance) {
  const call = view.shown[view.shown.indexOf(view.chosen) + distance];
  if (call) choose(call);
  return Boolean(call);
}

function togglePlay() {
  clearInterval(view.player);
  if (!view.player && view.chosen === view.shown.at(-1)) choose(view.shown[0]);
  view.player = view.player ? null : setInterval(() => step(1) || togglePlay(), PLAY_MS);
  byId("play").textContent = view.player ? "Pause" : "Play";
}

function chooseNearest({ offsetX, offsetY }) {
  const scale = chartScale();
  const lane = statuses[Math.floor(offsetY / scale.lane)];
  const distance = (call) =>
    Math.abs(scale.x(call.ms) - offsetX) + (call.status === lane ? 0 : 1e4);
  if (view.shown.length) choose(view.shown.reduce((a, b) => (distance(b) < distance(a) ? b : a)));
}

function watchChart(canvas) {
  let start = null;
  canvas.onpointerdown = (event) => {
    start = event.offsetX;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => start === null || drawChart([start, event.offsetX]);
  canvas.onpointercancel = () => {
    start = null;
  };
  canvas.onpointerup = (event) => {
    const ends = [start ?? event.offsetX, event.offsetX].sort((a, b) => a - b);
    start = null;
    if (ends[1] - ends[0] < 5) return chooseNearest(event);
    view.range = ends.map(chartScale().ms);
    applyFilters();
  };
}

function watchControls() {
  byId("search").oninput = applyFilters;
  for (const key of ["tool", "agent"]) byId(key).onchange = applyFilters;
  byId("filters").onsubmit = (event) => event.preventDefault();
  byId("clear").onclick = () => {
    byId("filters").reset();
    view.statuses.clear();
    view.range = null;
    applyFilters();
  };
  byId("measure").onchange = drawMap;
  byId("earlier").onclick = () => choose(view.shown[(view.page - 1) * PAGE_CALLS]);
  byId("later").onclick = () => choose(view.shown[(view.page + 1) * PAGE_CALLS]);
  byId("play").onclick = togglePlay;
  window.onresize = () => drawChart();
  document.onkeydown = (event) => {
    const distance = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
    if (distance && !event.target.matches("input, select") && step(distance))
      event.preventDefault();
  };
}

function statusButton(status) {
  const onclick = () => {
    if (!view.statuses.delete(status)) view.statuses.add(status);
    applyFilters();
  };
  return make("button", { type: "button", className: status, value: status, onclick });
}

function fillIn() {
  const scope = facts.scope || "the whole journal";
  const span = calls.length ? `, from ${facts.first} to ${facts.last}` : "";
  byId("scope").append(visible(`${number(calls.length)} calls for ${scope}${span}`));
  byId("scope").append(`. ${facts.verdict}`);
  byId("origin").append(
    visible(
      `Made ${facts.made} from ${facts.journal}. Times are in UTC. Check it with: reach audit verify --head ${facts.head}`,
    ),
  );
  byId("statuses").append(...statuses.map(statusButton));
  for (const key of ["tool", "agent"]) {
    byId(key).append(make("option", {}, "all"));
    for (const name of names[key]) byId(key).append(make("option", {}, named(name)));
  }
  const [summary, list] = byId("decisions").children;
  byId("decisions").hidden = !facts.decisions.length;
  summary.append(`Approvals, tokens and sessions (${number(facts.decisions.length)})`);
  for (const decision of facts.decisions) list.append(decisionLine(decision));
}

fillIn();
watchControls();
watchChart(byId("chart"));
applyFilters();
choose(calls.find((call) => call.status === "violation") ?? calls.find(isRefused) ?? calls[0]);
