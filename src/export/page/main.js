// Puts the page together: its heading, its three views, and the search that they share.
/* global CUT_START, CUT_END, Chart, Table, timelineLanes, flameLane, countText, spanText,
   amountText, element, part */
'use strict';

/** @type {Trace} */
const trace = JSON.parse(part('#data', HTMLElement).textContent || '');
const search = part('#search', HTMLInputElement);
const found = part('#matches', HTMLOutputElement);
const tabs = [...document.querySelectorAll('[role=tab]')];
const timeline = new Chart(part('#timeline', HTMLElement), trace.labels, describeCall);
const flame = new Chart(part('#flame', HTMLElement), trace.labels, describeFrame);
const table = new Table(trace, showLongestCall);

/**
 * The matches in the chart that is open, once Enter has been pressed.
 * @type {?{bars: Bar[], at: number}}
 */
let tour = null;

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${countText(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {Bar} bar */
function describeCall({row, index}) {
  const {name, binary} = trace.labels[row.labels[index]];
  const start = row.starts[index];
  const length = amountText(row.ends[index] - start, trace.measure);
  return [
    name,
    binary || '',
    `${length}, from ${spanText(start, trace.measure, 1)}`,
    row.calls[index] ? `${counted(row.calls[index], 'call')} inside` : '',
    row.cuts[index] & CUT_START ? 'It began earlier, out of sight.' : '',
    row.cuts[index] & CUT_END ? 'It goes on out of sight.' : '',
  ].filter(Boolean);
}

/**
 * @param {Bar} bar
 * @returns {string[]}
 */
function describeFrame({row, index}) {
  const {name, binary} = trace.labels[row.labels[index]];
  const width = row.ends[index] - row.starts[index];
  return [
    name,
    binary || '',
    `${amountText(width, flame.measure)}, ${(100 * width / flame.length).toFixed(2)}% of all`,
    row.calls[index] ? counted(row.calls[index], 'call') : '',
  ].filter(Boolean);
}

/** @param {Element} chosen */
function openTab(chosen) {
  tour = null;
  for (const tab of tabs) {
    tab.setAttribute('aria-selected', String(tab === chosen));
    part(`#${tab.getAttribute('aria-controls')}`, HTMLElement).hidden = tab !== chosen;
  }
}

/** @param {?Set<number>} matches */
function highlight(matches) {
  tour = null;
  for (const view of [timeline, flame, table]) view.highlight(matches);
  found.value = matches ? counted(matches.size, 'name') : '';
}

function matchSearch() {
  const text = search.value.trim().toLowerCase();
  const hasText = (/** @type {number} */ i) => trace.labels[i].name.toLowerCase().includes(text);
  highlight(text ? new Set([...trace.labels.keys()].filter(hasText)) : null);
}

/** @param {number} step To the next shorter match, or back. */
function visitMatch(step) {
  if (!part('#functions', HTMLElement).hidden) openTab(tabs[0]);
  const chart = part('#flame', HTMLElement).hidden ? timeline : flame;
  tour = tour || {bars: chart.matchingBars(), at: step > 0 ? -1 : 0};
  const {bars} = tour;
  if (!bars.length) {
    found.value = 'none in this chart';
    return;
  }
  tour.at = (tour.at + step + bars.length) % bars.length;
  found.value = `${countText(tour.at + 1)} of ${countText(bars.length)}, longest first`;
  chart.fit(bars[tour.at]);
}

/** @param {number} label */
function showLongestCall(label) {
  search.value = trace.labels[label].name;
  highlight(new Set([label]));
  visitMatch(1);
}

function setUpHeading() {
  document.title = `${trace.title} · auxtrace`;
  part('#title', HTMLElement).textContent = trace.title;
  const totals = Object.entries(trace.totals).map(([name, count]) => [name, countText(count)]);
  if (trace.measure === 'time') totals.unshift(['span', spanText(trace.length, 'time')]);
  part('#totals', HTMLElement).append(...totals.map(
    ([name, value]) => element('div', element('dt', name), element('dd', value))));
  const notes = trace.notes.split('\n').filter(Boolean);
  part('#notes', HTMLElement).append(...notes.map(note => element('div', `${note}.`)));
}

function setUpFlame() {
  const choice = part('#measure', HTMLSelectElement);
  for (const measure of new Set([trace.measure, 'instructions'])) {
    choice.add(new Option(`By ${measure}`, measure));
  }
  const load = () => {
    const measure = choice.value === 'time' ? 'time' : 'instructions';
    const {lane, length} = flameLane(trace, measure);
    tour = null;
    flame.load([lane], length, measure);
  };
  choice.onchange = load;
  load();
}

function setUpSearch() {
  search.oninput = matchSearch;
  search.onkeydown = event => {
    if (event.key === 'Enter' && search.value) visitMatch(event.shiftKey ? -1 : 1);
  };
  addEventListener('keydown', event => {
    if (event.key === '/' && event.target !== search) {
      event.preventDefault();
      search.select();
    }
  });
}

setUpHeading();
setUpFlame();
setUpSearch();
for (const tab of tabs) tab.addEventListener('click', () => openTab(tab));
openTab(tabs[0]);
timeline.load(timelineLanes(trace), trace.length, trace.measure);
