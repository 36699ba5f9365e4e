// The moment on show. The address holds it with its surface and any edits; each moment's edits outlast a visit elsewhere.
import { $, add, clearAnswer, drawAnswer, drawCurves, drawPitch, words } from "./draw.js";
import { put, roomFor, startEditing } from "./editing.js";
import { startFinder } from "./finder.js";

const EDITABLE = ["ball", "teammates", "opponents", "keeper", "empty_goal"];
const CUT = "This address cannot be read. It may have been cut short.";
const SILENT = "The explorer does not answer. Is dv explore still running?";
let real, versions, actions = [], asking = false, opened = 0, startPage, entered = 0;

const say = (message) => Object.assign($("error"), { hidden: !message, textContent: message });
addEventListener("unhandledrejection", ({ reason }) => say(reason.message));

async function ask(path, body) {
  const response = await fetch(path, body && { method: "POST", body }).catch(() => {
    throw new Error(SILENT);
  });
  if ($("error").textContent === SILENT) say("");
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).error ?? "The explorer could not answer that.");
  return response;
}

const playersOf = (scene) => Object.fromEntries(EDITABLE.map((key) => [key, scene[key]]));
const unedited = () => structuredClone({ ...playersOf(real), passes: [] });
const isEdited = () => JSON.stringify(playersOf(editor.scene)) !== JSON.stringify(playersOf(real));
const storageKey = () => `edits-${real.decision.match_id}-${real.decision.event_id}`;
const go = (event, match) => (location.hash = new URLSearchParams({ event, match, surface: $("surface").value }));
const question = () => real && JSON.stringify({ event_id: real.decision.event_id, match_id: real.decision.match_id, moment: playersOf(editor.scene), surface: $("surface").value, passes: editor.scene.passes });

function address() {
  const found = new URLSearchParams({ event: real.decision.event_id, match: real.decision.match_id, surface: $("surface").value });
  found.set("passes", JSON.stringify(editor.scene.passes));
  if (isEdited()) found.set("players", JSON.stringify(playersOf(editor.scene)));
  return `#${found}`;
}

// One question is in flight at a time, and an answer is shown only if it is to the scene on the screen.
async function refresh() {
  actions = [];
  clearAnswer("Working it out…");
  editor.redraw();
  document.body.ariaBusy = "true";
  if (asking) return;
  asking = true;
  for (let asked; real && asked !== question(); ) {
    asked = question();
    const answer = await ask("api/values", asked).then((response) => response.json()).catch((error) => ({ error }));
    if (asked !== question()) continue;
    if (answer.error) say(answer.error.message), clearAnswer("No values.");
    else (actions = answer.actions), editor.redraw(), drawAnswer(answer);
  }
  asking = false;
  document.body.ariaBusy = String(!real);
}

// `versions.all` are the moment's scenes as text, oldest first, and `versions.at` is the one on show.
// Each entry of the history is stamped with when it was `entered`, which tells Back from Forward.
function show(at, remember) {
  versions.at = at;
  editor.scene = JSON.parse(versions.all[at]);
  sessionStorage.setItem(storageKey(), JSON.stringify(versions));
  entered = (remember === "replaceState" && history.state) || performance.timeOrigin + performance.now();
  history[remember](entered, "", address());
  [$("undo").disabled, $("redo").disabled] = [at === 0, at === versions.all.length - 1];
  refresh();
}

function keep(scene) {
  const text = JSON.stringify(scene);
  if (text !== versions.all[versions.at]) versions.all.splice(versions.at + 1, Infinity, text), versions.at++;
  return versions.at;
}

const editor = {
  scene: undefined,
  cursor: [52.5, 34],
  preview: refresh,
  redraw() {
    drawPitch(editor.scene, real, actions, editor.cursor);
    [$("edited").hidden, $("keeper").hidden] = [!isEdited(), Boolean(editor.scene.keeper)];
  },
  change(edit) {
    if (!real) return;
    try {
      say("");
      edit(editor.scene);
    } catch (error) {
      return say(error.message);
    }
    const before = versions.at;
    show(keep(editor.scene), versions.at === before ? "replaceState" : "pushState");
  },
};

// The scene that an address asks for, if it asks for one.
function sceneIn(wanted) {
  if (!wanted.has("passes") && !wanted.has("players")) return undefined;
  try {
    const scene = { ...unedited(), ...playersOf({ ...real, ...JSON.parse(wanted.get("players")) }), passes: JSON.parse(wanted.get("passes")) ?? [] };
    if ([...Pitch.players(scene).map((one) => one.at), ...scene.passes].every((at) => at.length >= 2 && at.every(Number.isFinite))) return scene;
  } catch {}
  say(`${CUT} This is the moment as it was.`);
  return unedited();
}

function describe(found) {
  const it = real.decision;
  $("title").textContent = `${found.clock} ${it.known_as}: ${words(it.type)}, ${words(it.outcome)}. ${it.team_name} ${it.score} ${it.opponent}, ${it.date ?? "undated"}`;
  $("explanation").textContent = `In the match: ${it.explanation}${real.seen ? "" : " The other players were not seen."}`;
  Object.assign($("report"), { href: found.report, hidden: !found.report });
  // A step is from the address, which is ahead of the screen while a moment loads.
  const beside = (by) => {
    const at = found.nearby.indexOf(new URLSearchParams(location.hash.slice(1)).get("event"));
    return at >= 0 && found.nearby[at + by];
  };
  for (const [id, by] of [["previous", -1], ["next", 1]]) Object.assign($(id), { disabled: !beside(by), onclick: () => beside(by) && go(beside(by), it.match_id) });
  drawCurves(found.spell, found.spell.findIndex((step) => step.event_id === it.event_id), go);
}

async function open() {
  if (!new URLSearchParams(location.hash.slice(1)).get("event")) history.replaceState(null, "", startPage);
  const [wanted, turn] = [new URLSearchParams(location.hash.slice(1)), ++opened];
  real = undefined;
  say("");
  clearAnswer("Loading…");
  document.body.ariaBusy = "true";
  const path = `api/moment/${encodeURIComponent(wanted.get("event"))}?${new URLSearchParams({ match: wanted.get("match") ?? "" })}`;
  const found = await ask(path).then((response) => response.json()).catch((error) => ({ error }));
  if (turn !== opened) return;
  $("moment").hidden = $("numbers").hidden = Boolean(found.error);
  if (found.error) return (document.body.ariaBusy = "false"), ($("finder").open = true), say(`${found.error.message} Pick a moment from the list.`);
  real = found.moment;
  $("surface").value = wanted.get("surface") ?? $("surface").value;
  $("surface").value ||= "dv";
  describe(found);
  versions = JSON.parse(sessionStorage.getItem(storageKey())) ?? { all: [JSON.stringify(unedited())], at: 0 };
  const scene = sceneIn(wanted);
  const known = versions.all.lastIndexOf(JSON.stringify(scene));
  const undone = history.state && history.state < entered && known > versions.at; // going back brings no edit back
  show(!scene || undone ? versions.at : known >= 0 ? known : keep(scene), "replaceState");
}

const step = (by) => real && versions.all[versions.at + by] && show(versions.at + by, "replaceState");
$("undo").onclick = () => step(-1);
$("redo").onclick = () => step(1);
addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (!(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key) || event.target === $("search")) return;
  event.preventDefault();
  step(key === "y" || event.shiftKey ? 1 : -1);
});
$("surface").onchange = () => step(0);
$("skip").onclick = () => $("pitch").focus();
$("zoom").onclick = () => (($("zoom").ariaPressed = $("zoom").ariaPressed !== "true"), real && editor.redraw());
$("reset").onclick = () => editor.change((scene) => Object.assign(scene, unedited()));
$("keeper").onclick = () => editor.change((scene) => (roomFor(scene, "opponents"), put(scene, { side: "keeper" }, real.keeper ?? [103.5, 34])));
$("save").onclick = async () => {
  const href = URL.createObjectURL(await (await ask("api/picture", question())).blob());
  const download = `moment-${real.decision.match_id}-${real.decision.action_id}${isEdited() ? "-edited" : ""}.png`;
  Object.assign(document.createElement("a"), { href, download }).click();
};

const home = await (await ask("api/home")).json();
for (const [value, name] of Object.entries(home.surfaces)) add($("surface"), "option", { value }, `Show: ${name}`);
for (const [name, meaning] of home.glossary) add($("glossary"), "dt", {}, name), add($("glossary"), "dd", {}, meaning);
const unseeing = !home.reads_frames && "It has learned from no frames, so moving the other players changes no value";
$("about").textContent = [`Model ${home.version}`, home.simulated && "simulated data", home.small_training, unseeing].filter(Boolean).join(" · ");
$("epo").hidden = !home.surfaces.optimal;
$("unit").textContent = `in ${home.unit}`;
$("credit").textContent = home.credit;
startEditing(editor);
const [first] = await startFinder(home, ask, go);
startPage = `#${new URLSearchParams({ event: first.event_id, match: first.match_id })}`;
addEventListener("hashchange", open);
addEventListener("online", open);
open();
