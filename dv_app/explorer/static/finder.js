// The search box, the pickers and the list of moves.
import { $, add, goals, words } from "./draw.js";

const PAGE = 40;
const KINDS = { costliest: "mistakes", best: "best moves", goals: "goals", time: "moves" };
const PAUSE = 250; // milliseconds without typing, after which it searches
const BOXES = ["season", "team", "match", "player", "order", "search"];
let searches = 0, limit = PAGE, waiting;

function offer(id, any, options) {
  const before = $(id).value;
  $(id).replaceChildren();
  for (const [value, text] of [["", any], ...new Map(options)]) add($(id), "option", { value }, text);
  $(id).value = before;
  $(id).value ||= "";
}

function narrow(home) {
  const inSeason = (row) => ["", row.key].includes($("season").value);
  offer("team", "All teams", home.teams.filter(inSeason).map((team) => [team.team_id, team.team_name]));
  const played = (match) => ["", `${match.home_team_id}`, `${match.away_team_id}`].includes($("team").value);
  offer("match", "All matches", home.matches.filter(inSeason).filter(played).map((match) => [match.match_id, `${match.home_team} v ${match.away_team}, ${match.stage ? `${match.stage}, ` : ""}${match.date ?? "undated"}`]));
}

async function search(ask) {
  const turn = ++searches;
  const boxes = BOXES.map((id) => [id === "search" ? "q" : id, $(id).value]);
  sessionStorage.setItem("search", JSON.stringify(BOXES.map((id) => $(id).value)));
  const found = await (await ask(`api/decisions?${new URLSearchParams([...boxes, ["limit", limit]])}`)).json();
  if (turn !== searches) return found.rows;
  offer("player", found.players.length ? "All players" : "Players: pick a team", found.players.map((player) => [player.player_id, player.known_as]));
  $("count").textContent = found.total ? `${found.rows.length} of ${found.total.toLocaleString("en")} ${KINDS[found.order]}` : "Nothing found.";
  $("more").hidden = found.rows.length === found.total;
  $("found").replaceChildren();
  for (const row of found.rows) {
    const item = add($("found"), "li");
    add(item, "a", { href: `#${new URLSearchParams({ event: row.event_id, match: row.match_id })}` }, `${row.clock} ${row.known_as}, ${words(row.type)}`);
    if (row.outcome === "goal") add(item, "b", {}, " Goal");
    add(item, "small", {}, `${row.team_name} v ${row.opponent}${row.stage ? `, ${row.stage}` : ""}${row.cost ? `, cost ${goals(row.cost)}` : ""}`);
  }
  return found.rows;
}

// Fills the boxes in as they were before a reload. Each one's choices depend on those before it.
function restore(home) {
  (JSON.parse(sessionStorage.getItem("search")) ?? []).forEach((value, index) => {
    if (BOXES[index] === "player" && value) add($("player"), "option", { value });
    $(BOXES[index]).value = value;
    narrow(home);
  });
}

// Returns the first rows: of the search, or else of everything.
export async function startFinder(home, ask, go) {
  const narrowScreen = matchMedia("(max-width: 1100px)");
  const again = () => ((limit = PAGE), narrow(home), search(ask));
  const makeRoom = () => void ($("finder").open = !narrowScreen.matches);
  offer("season", "All competitions", home.seasons.map((season) => [season.key, `${season.competition} ${season.season}`]));
  for (const id of ["season", "team"]) $(id).onchange = () => (($("player").value = ""), again());
  $("match").onchange = async () => {
    $("player").value = "";
    const [first] = await again();
    if (first && $("match").value) makeRoom(), go(first.event_id, first.match_id);
  };
  $("player").onchange = $("order").onchange = again;
  $("search").oninput = () => {
    $("finder").open = true;
    clearTimeout(waiting);
    waiting = setTimeout(again, PAUSE);
  };
  $("more").onclick = () => ((limit = Math.min(2 * limit, 5000)), search(ask));
  $("found").addEventListener("click", (event) => event.target.closest("a") && makeRoom());
  makeRoom();
  restore(home);
  const rows = await again();
  return rows.length ? rows : (await (await ask("api/decisions")).json()).rows;
}
