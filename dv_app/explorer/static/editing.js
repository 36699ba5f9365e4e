// Pointer and keyboard on the pitch. `editor` has the scene, and is told of each change.
import { $ } from "./draw.js";

const FINGER = 22; // pixels within which a touch picks a player
const SLACK = { mouse: 4, finger: 10 }; // pixels that a tap may slip before it is a drag
const MOST_PLAYERS = 14, TOP_SPEED = 9;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const RUNS = { a: [-1, 0], d: [1, 0], w: [0, 1], s: [0, -1] };

const onPitch = ([x, y]) => [Math.min(Math.max(x, 0), 105), Math.min(Math.max(y, 0), 68)].map((value) => +value.toFixed(2));
const isList = (side) => side === "teammates" || side === "opponents";
const placeOf = (scene, { side, index }) => (isList(side) ? scene[side][index] : scene[side]);

function pointed({ clientX, clientY }) {
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform($("pitch").getScreenCTM().inverse());
  return [x, 68 - y];
}

// Without a place, he is removed. The player on the ball stays.
export function put(scene, { side, index }, place) {
  if (isList(side)) scene[side].splice(index, 1, ...(place ? [place] : []));
  else if (place || side === "keeper") scene[side] = place;
  if (side === "keeper") scene.empty_goal = !place;
}

function move(scene, player, to) {
  put(scene, player, [...onPitch(to), ...placeOf(scene, player).slice(2)]);
}

function run(scene, player, [vx, vy]) {
  const slowed = Math.min(1, TOP_SPEED / Math.hypot(vx, vy));
  if (player.side !== "ball") put(scene, player, [...placeOf(scene, player).slice(0, 2), ...[vx, vy].map((value) => +(slowed * value).toFixed(1))]);
}

export function roomFor(scene, side) {
  if (scene[side].length + (side === "opponents" && scene.keeper ? 1 : 0) >= MOST_PLAYERS) throw new Error(`There can be no more than ${MOST_PLAYERS} on a side.`);
}

function tap(scene, tool, place, player) {
  if (tool === "pass") scene.passes = [...scene.passes.slice(-5), onPitch(place)];
  else if (isList(tool)) roomFor(scene, tool), scene[tool].push(onPitch(place));
  else if (tool === "remove" && player) put(scene, player, null);
}

export function startEditing(editor) {
  const svg = $("pitch");
  let held;

  function nearest(point, pixels) {
    const [x, y] = pointed(point);
    const apart = ({ at }) => Math.hypot(at[0] - x, at[1] - y);
    const [player] = Pitch.players(editor.scene).sort((a, b) => apart(a) - apart(b));
    return apart(player) <= Math.max(2, pixels / svg.getScreenCTM().a) ? player : undefined;
  }

  // Only a touch on a player stops the page from scrolling.
  svg.addEventListener("touchstart", (event) => event.touches.length === 1 && nearest(event.touches[0], FINGER) && event.preventDefault(), { passive: false });
  svg.onpointerdown = (event) => {
    if (event.button || !event.isPrimary) return;
    held = { player: nearest(event, event.pointerType === "mouse" ? 0 : FINGER), from: pointed(event), moved: false };
    if (held.player) svg.setPointerCapture(event.pointerId);
  };
  svg.onpointermove = (event) => {
    if (!held?.player) return;
    const [x, y] = pointed(event), [fromX, fromY] = held.from, [startX, startY] = held.player.at;
    const slipped = Math.hypot(x - fromX, y - fromY) * svg.getScreenCTM().a;
    if (!(held.moved ||= slipped > SLACK[event.pointerType === "mouse" ? "mouse" : "finger"])) return;
    if ($("tool").value === "run") run(editor.scene, held.player, [x - startX, y - startY]);
    else move(editor.scene, held.player, [startX + x - fromX, startY + y - fromY]);
    editor.preview();
  };
  svg.onpointerup = svg.onpointercancel = (event) => {
    const was = held;
    held = undefined;
    if (was?.moved) editor.change(() => {});
    else if (was && event.type === "pointerup") editor.change((scene) => tap(scene, $("tool").value, pointed(event), was.player));
  };

  svg.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { side, index } = event.target.dataset, key = event.key.toLowerCase();
    const player = side && { side, index: Number(index) };
    const [x, y, vx = 0, vy = 0] = player ? placeOf(editor.scene, player) : editor.cursor;
    const tool = { enter: "pass", o: "opponents", t: "teammates", delete: "remove", backspace: "remove" }[key];
    if (ARROWS[event.key]) {
      const [dx, dy] = ARROWS[event.key].map((unit) => unit * (event.shiftKey ? 5 : 1));
      if (player) editor.change((scene) => move(scene, player, [x + dx, y + dy]));
      else (editor.cursor = onPitch([x + dx, y + dy])), editor.redraw();
    } else if (RUNS[key] && player) editor.change((scene) => run(scene, player, [vx + RUNS[key][0], vy + RUNS[key][1]]));
    else if (tool) editor.change((scene) => tap(scene, tool, [x, y], player));
    else return;
    event.preventDefault();
  };
}
