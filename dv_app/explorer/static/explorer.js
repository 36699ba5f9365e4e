// State and events. The address holds the moment, its surface, and any edits and clicks.
import { $, add, drawAnswer, drawCurves, drawPitch, per100, words } from "./draw.js";

const EDITABLE = ["ball", "teammates", "opponents", "keeper", "empty_goal"];
let eventId, moment, steps, passes = [], actions = [], edited = false, dragged, busy = false, again = false, searches = 0;

async function ask(path, body) {
  const response = await fetch(path, body && { method: "POST", body: JSON.stringify(body) });
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).error ?? response.statusText);
  $("error").hidden = true;
  return response;
}
addEventListener("unhandledrejection", ({ reason }) => Object.assign($("error"), { hidden: false, textContent: reason.message }));

const question = () => ({ event_id: eventId, moment, surface: $("surface").value, passes });
const go = (id) => (location.hash = new URLSearchParams({ event: id, surface: $("surface").value }));

function remember() {
  const address = new URLSearchParams({ event: eventId, surface: $("surface").value });
  if (passes.length) address.set("passes", JSON.stringify(passes));
  if (edited) address.set("players", JSON.stringify(moment, (key, value) => (typeof value === "number" ? +value.toFixed(2) : ["decision", "context", "visible_area", "names"].includes(key) ? undefined : value)));
  history.replaceState(null, "", `#${address}`);
}

// While a player is dragged, one request is in flight and only the newest position waits.
async function refresh() {
  drawPitch(moment, actions);
  if (!dragged) remember();
  if (busy) return void (again = true);
  busy = true;
  document.body.ariaBusy = "true";
  try {
    do {
      again = false;
      const answer = await (await ask("api/values", question())).json();
      drawPitch(moment, (actions = answer.actions));
      drawAnswer(answer);
    } while (again);
  } finally {
    busy = false;
    document.body.ariaBusy = "false";
  }
}

async function open() {
  const address = new URLSearchParams(location.hash.slice(1));
  const found = await (await ask(`api/moment/${encodeURIComponent(address.get("event"))}`)).json();
  if (address.get("event") !== new URLSearchParams(location.hash.slice(1)).get("event")) return;
  const [real, players] = [found.moment.decision, JSON.parse(address.get("players"))];
  [eventId, moment, steps, actions, edited] = [real.event_id, found.moment, found.possession, [], Boolean(players)];
  if (players) for (const key of EDITABLE) moment[key] = players[key];
  passes = JSON.parse(address.get("passes")) ?? [];
  $("surface").value = address.get("surface");
  $("surface").value ||= "dv";
  $("title").textContent = `${real.clock} (period ${real.period}) ${real.known_as}: ${words(real.type)}, ${words(real.outcome)}. ${real.team_name} ${real.score} ${real.opponent}, ${real.date ?? "undated"}`;
  $("explanation").textContent = `In the match: ${real.explanation}${moment.seen ? "" : " The other players were not seen."}`;
  const current = steps.findIndex((step) => step.event_id === eventId);
  for (const [id, step] of [["previous", steps[current - 1]], ["next", steps[current + 1]]]) Object.assign($(id), { disabled: !step, onclick: () => go(step.event_id) });
  drawCurves(steps, current, go);
  await refresh();
}

async function search() {
  const turn = ++searches;
  const rows = await (await ask(`api/decisions?${new URLSearchParams({ q: $("search").value, match: $("match").value, order: $("order").value })}`)).json();
  if (turn !== searches) return rows;
  $("found").replaceChildren();
  for (const row of rows) {
    const item = add($("found"), "li");
    add(item, "a", { href: `#event=${encodeURIComponent(row.event_id)}` }, `${row.clock} ${row.known_as}, ${words(row.type)}`).onclick = () => scrollTo(0, 0);
    add(item, "small", {}, ` ${row.team_name} v ${row.opponent}${row.possession === null ? "" : `, #${row.possession}`}${row.regret ? `, regret ${per100(row.regret).slice(1)}` : ""}`);
  }
  if (!rows.length) add($("found"), "p", {}, "Nothing found.");
  return rows;
}

function placeOf(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform($("pitch").getScreenCTM().inverse());
  return [Math.min(Math.max(x, 0), 105), Math.min(Math.max(68 - y, 0), 68)].map((value) => +value.toFixed(2));
}

function put({ side, index }, place) {
  if (Array.isArray(moment[side][0])) moment[side].splice(index, 1, ...(place ? [place] : []));
  else if (place || side === "keeper") moment[side] = place;
  if (side === "keeper") moment.empty_goal = !place;
  edited = true;
}

$("pitch").onpointerdown = (event) => {
  const { side, index } = event.target.dataset;
  dragged = side && { side, index, from: placeOf(event), moved: false };
  if (side) $("pitch").setPointerCapture(event.pointerId);
};
$("pitch").onpointermove = (event) => {
  if (!dragged) return;
  const place = placeOf(event);
  dragged.moved ||= Math.hypot(place[0] - dragged.from[0], place[1] - dragged.from[1]) > 0.6;
  if (dragged.moved) put(dragged, place), refresh();
};
$("pitch").onpointercancel = () => (dragged = undefined);
$("pitch").onpointerup = (event) => {
  const [tool, player] = [$("tool").value, dragged];
  dragged = undefined;
  if (!player?.moved) {
    if (tool === "pass") passes = [...passes.slice(-5), placeOf(event)];
    else if (tool !== "remove") moment[tool].push(placeOf(event)), (edited = true);
    else if (player) put(player, null);
  }
  refresh();
};
$("surface").onchange = refresh;
$("reset").onclick = () => ([passes, edited] = [[], false], remember(), open());
$("save").onclick = async () => {
  const href = URL.createObjectURL(await (await ask("api/picture", question())).blob());
  Object.assign(document.createElement("a"), { href, download: `moment-${moment.decision.match_id}-${moment.decision.action_id}.png` }).click();
};
$("search").oninput = $("match").onchange = $("order").onchange = search;
addEventListener("hashchange", open);

const home = await (await ask("api/home")).json();
const NAMES = { dv: "DV of a pass", xg: "xG", xt: "xT", selection: "where passes go", optimal: "where passes should go", success: "pass success", reward: "phase reward" };
for (const name of home.surfaces) add($("surface"), "option", { value: name }, `Show: ${NAMES[name] ?? words(name)}`);
for (const match of home.matches) add($("match"), "option", { value: match.match_id }, `${match.date} ${match.home_team} v ${match.away_team}`);
$("about").textContent = `Model ${home.version}${home.simulated ? " · simulated data" : ""}`;
$("epo").hidden = !home.surfaces.includes("optimal");
$("unit").textContent = `in ${home.goals ? "goals" : "reward"} per 100 such moments`;
$("credit").textContent = home.simulated ? "Simulated data." : `Data: ${home.providers.map((name) => (name === "statsbomb" ? "StatsBomb (Hudl)" : name)).join(", ")}.`;
let [first] = await search();
if (!first) ($("order").value = "time"), ([first] = await search());
if (location.hash) open();
else if (first) go(first.event_id);
