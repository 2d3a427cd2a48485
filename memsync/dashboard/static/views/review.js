import { entryRoute, get, send } from "../api.js";
import { h, icon, refill } from "../dom.js";
import { action, badge, diff, empty, entryLink, heading, kind, link, when } from "../parts.js";
import { count, layerName, percent } from "../words.js";

const AT_ONCE = 50;
const ACTIONS = { add: "New entry", edit: "Edit", supersede: "Replacement", merge: "Merge", archive: "Archive" };

function proposal(each) {
  const verdict = (verb) => () => send("POST", entryRoute(each.id, verb));
  const marks = [each.key && `key: ${each.key}`, each.locked && "locked", ...each.tags.map((tag) => `#${tag}`), ...each.files,
    ...[...each.forbid, ...each.forbid_command].map((pattern) => `forbids ${pattern}`)];
  return h("article.card.stack.tight", { tabindex: -1, "data-item": true, "data-key": each.id },
    h("header.line.spread",
      h(".line",
        h("h2", ACTIONS[each.action] ?? each.action, each.title && `: ${each.title}`),
        kind(each.kind), h("span.mono.soft", layerName(each.layer)), marks.filter(Boolean).map((mark) => badge(mark))),
      h("span.soft.small", `${each.via}${each.author ? `, for ${each.author}` : ""} · `, when(each.created))),
    diff(each.diff),
    each.evidence.length > 0 && h("ul.evidence", { "aria-label": "Evidence" }, each.evidence.map((line) => h("li", line))),
    h(".line.spread",
      h(".line",
        action("button.primary", [icon("check"), "Approve"], verdict("approve"), "Approved."),
        action("button", "Dismiss", verdict("dismiss"), "Dismissed. It will not be proposed again."),
        action("button.quiet", "Incorrect", verdict("incorrect"), "Dismissed, and noted as wrong."),
        each.action !== "archive" && h("a.button.quiet", { href: link("edit", { id: each.id }) }, "Reword")),
      h(".line.soft.small",
        each.rule && `Rule ${each.rule}, ${percent(each.confidence)} confident`,
        each.target && h("a", { href: entryLink(each.target) }, "See the entry it changes"))));
}

export default function review({ summary }) {
  const list = h(".stack");
  async function refresh() {
    const all = await get("proposals", { limit: AT_ONCE });
    refill(list,
      all.map(proposal),
      summary.proposals > AT_ONCE && h("p.soft", `${count(summary.proposals - AT_ONCE, "more proposal")} after these.`),
      !all.length && h(".card", empty("check", "Nothing to review", "What assistants, hooks and local agents propose waits here. Try `memsync scan` to find your code’s conventions.")));
  }
  return { node: h(".stack", heading("Review", "No assistant sees a proposal until a person approves it."), list), refresh };
}
