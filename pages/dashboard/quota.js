// Quota and its use, down the tree of cohorts and ClusterQueues.

import { byId, element, fill, fillTable, say, selectById, styled, withSwatch } from "../shared/dom.js";
import { amount, count } from "../shared/format.js";
import { colourOf, isPickedQueue } from "../shared/view.js";
import { isGpu, valueOf } from "./model.js";

const EVERY_RESOURCE = "all resources";

/** @param {Branch} branch */
const isCohort = (branch) => "parent" in branch;

/** @type {string | undefined} */
let chosenResource;

/** @param {() => void} show */
export function connectQuota(show) {
  byId("resource").onchange = () => {
    chosenResource = selectById("resource").value;
    show();
  };
}

/**
 * Offers the resources, and returns the chosen one. At first that is the GPUs, if there are any.
 * @param {Branch[]} branches
 */
function offerResources(branches) {
  const names = [...new Set(branches.flatMap(({ quotas }) => quotas.map(({ resource }) => resource)))].sort();
  const options = [EVERY_RESOURCE, ...names];
  const gpus = names.filter(isGpu);
  const resource = options.find((name) => name === chosenResource) ?? (gpus.length === 1 ? gpus[0] : EVERY_RESOURCE);
  const select = selectById("resource");
  fill(select, options.map((name) => element("option", {}, name)));
  if (select.value !== resource) select.value = resource;
  select.hidden = names.length < 2;
  return resource;
}

/**
 * Depth first.
 * @param {Board} board
 */
function treeOf({ cohorts, clusterQueues }) {
  const cohortNames = new Set(cohorts.map(({ name }) => name));
  /** @type {Map<string, Branch[]>} */
  const children = new Map([["", []], ...cohorts.map(({ name }) => /** @type {[string, Branch[]]} */ ([name, []]))]);
  for (const branch of [...cohorts, ...clusterQueues]) {
    const parent = branch.parent ?? branch.cohort ?? "";
    children.get(cohortNames.has(parent) ? parent : "")?.push(branch);
  }
  /** @type {{branch: Branch, depth: number}[]} */
  const lines = [];
  const unlisted = new Set([...cohorts, ...clusterQueues]);
  /** @param {Branch} branch @param {number} depth */
  const list = (branch, depth) => {
    if (!unlisted.delete(branch)) return;
    lines.push({ branch, depth });
    if (isCohort(branch)) for (const child of children.get(branch.name) ?? []) list(child, depth + 1);
  };
  // Cohorts that form a cycle have no root, and come last.
  for (const root of [...(children.get("") ?? []), ...cohorts]) list(root, 0);
  return lines;
}

/**
 * The nominal quota is the track, and use beyond it is striped.
 * @param {Quota} quota @param {string} colour
 */
function meterOf(quota, colour) {
  const [nominal, used] = [valueOf(quota.nominal), valueOf(quota.used)];
  /** @param {string} className @param {number} value */
  const part = (className, value) => element("span", { class: className, style: `flex-grow: ${value}` });
  const scale = 100 / (Math.max(nominal, used) || 1);
  const limits = [["Borrowing limit", quota.borrowingLimit], ["Lending limit", quota.lendingLimit]];
  const title = limits.filter(([, limit]) => limit !== null).map((limit) => limit.join(": ")).join("\n");
  return element(
    "span",
    { class: "meter", style: `color: ${colour}`, title },
    part("used", Math.min(used, nominal) * scale),
    part("borrowed", Math.max(0, used - nominal) * scale),
    part("unused", Math.max(0, nominal - used) * scale),
  );
}

/** @param {Quota} quota @param {string} colour @param {string} resource @returns {Content[]} */
function quotaCells(quota, colour, resource) {
  const borrowed = valueOf(quota.borrowed);
  const use = `${amount(valueOf(quota.used))} / ${amount(valueOf(quota.nominal))}`;
  return [
    styled("faint", resource === EVERY_RESOURCE ? `${quota.flavor} ${quota.resource}` : quota.flavor),
    meterOf(quota, colour),
    element("span", {}, use, borrowed > 0 ? element("small", {}, ` borrows ${amount(borrowed)}`) : ""),
  ];
}

/** @param {Branch} branch @param {number} depth */
function nameCell(branch, depth) {
  const { name } = branch;
  const label = isCohort(branch) ? element("b", {}, name, element("small", {}, " cohort")) : withSwatch(name, name);
  return element("span", { class: "branch", style: `margin-left: ${depth * 14}px`, title: name }, label);
}

/**
 * A row for each of its quotas, and one for its problem.
 * @param {Branch} branch @param {number} depth @param {string} resource
 */
function branchRows(branch, depth, resource) {
  const colour = isCohort(branch) ? "var(--faint)" : colourOf(branch.name);
  const quotas = branch.quotas.filter((quota) => resource === EVERY_RESOURCE || quota.resource === resource);
  const lines = quotas.map((quota) => quotaCells(quota, colour, resource));
  if (branch.problem) lines.push(["", styled("bad problem", branch.problem), ""]);
  const [first = ["", styled("faint", "no quota"), ""], ...rest] = lines;
  return [
    [nameCell(branch, depth), ...first, count(branch.reserving), count(branch.pending)],
    ...rest.map((cells) => ["", ...cells, "", ""]),
  ];
}

/**
 * For a reader who may not list ClusterQueues.
 * @param {Board} board
 */
function showLocalQueues({ localQueues, clusterQueues }) {
  const rows = (clusterQueues.length > 0 ? [] : localQueues).map((queue) => [
    `${queue.namespace}/${queue.name}`,
    withSwatch(queue.clusterQueue, queue.clusterQueue),
    count(queue.reserving),
    count(queue.pending),
  ]);
  fillTable("local-queues", ["LocalQueue", "ClusterQueue", "Running", "Waiting"], rows);
}

/** @param {Board} board */
export function showQuota(board) {
  const { cohorts, clusterQueues, localQueues } = board;
  const resource = offerResources([...cohorts, ...clusterQueues]);
  const lines = treeOf(board).filter(({ branch }) => isCohort(branch) || isPickedQueue(branch.name));
  const rows = lines.flatMap(({ branch, depth }) => branchRows(branch, depth, resource));
  fillTable("quota", ["ClusterQueue", "Flavor", "", "Used / nominal", "Running", "Waiting"], rows);
  showLocalQueues(board);
  say("no-queues", lines.length + localQueues.length > 0 ? "" : "No queues to show.");
}
