// What export/html_data.c writes, and the rows of bars that are made from it.
/* exported CUT_START, CUT_END, timelineLanes, flameLane, gapsOf, firstEndingAfter */
'use strict';

/**
 * @typedef {object} Label
 * @property {string} name
 * @property {string} [binary] Only a function has one.
 * @property {boolean} [gap]
 * @property {number[]} [costs] Calls, self and total instructions, self and total time.
 *
 * @typedef {object} Trace
 * @property {string} title
 * @property {Measure} measure Of the timeline.
 * @property {number} length
 * @property {Record<string, number>} totals
 * @property {string} notes Lines.
 * @property {Label[]} labels
 * @property {{name: string, rows: string[]}[]} threads
 * @property {string} flame
 *
 * @typedef {object} Row Bars that are in order and do not overlap.
 * @property {number[]} starts
 * @property {number[]} ends
 * @property {number[]} labels
 * @property {number[]} cuts
 * @property {number[]} calls Those made inside a call. In a flame graph, those of the frame.
 *
 * @typedef {{name: string, rows: Row[]}} Lane
 */

const CUT_START = 1;
const CUT_END = 2;

/** Reads numbers in base 26, each from its lowest digit. The last digit is a capital letter. */
class Numbers {
  /** @param {string} letters */
  constructor(letters) {
    this.letters = letters;
    this.at = 0;
  }

  remain() {
    return this.at < this.letters.length;
  }

  next() {
    let value = 0;
    for (let scale = 1; ; scale *= 26) {
      const letter = this.letters.charCodeAt(this.at++);
      value += ((letter & 31) - 1) * scale;
      if (!(letter & 32)) return value;
    }
  }
}

/** @returns {Row} */
function emptyRow() {
  return {starts: [], ends: [], labels: [], cuts: [], calls: []};
}

/**
 * A bar is its distance from the one before, its length, its label with two bits for its cut ends,
 * and its calls.
 * @param {string} packed
 */
function timelineRow(packed) {
  const row = emptyRow();
  for (let numbers = new Numbers(packed), at = 0; numbers.remain();) {
    row.starts.push(at += numbers.next());
    row.ends.push(at += numbers.next());
    const label = numbers.next();
    row.labels.push(label >> 2);
    row.cuts.push(label & 3);
    row.calls.push(numbers.next());
  }
  return row;
}

/**
 * @param {Trace} trace
 * @returns {Lane[]}
 */
function timelineLanes(trace) {
  return trace.threads.map(({name, rows}) => ({name, rows: rows.map(timelineRow)}));
}

/**
 * A frame is its depth, label, calls, instructions and time, and it comes before its callees.
 * @param {Trace} trace
 * @param {Measure} measure
 * @returns {{lane: Lane, length: number}}
 */
function flameLane(trace, measure) {
  /** @type {Row[]} */
  const rows = [];
  const free = [0]; // Where the next frame of each depth starts.
  for (const numbers = new Numbers(trace.flame); numbers.remain();) {
    const [depth, label, calls] = [numbers.next(), numbers.next(), numbers.next()];
    const width = {instructions: numbers.next(), time: numbers.next()}[measure];
    free[depth + 1] = free[depth];
    if (!width) continue;
    const row = rows[depth] || (rows[depth] = emptyRow());
    row.starts.push(free[depth]);
    row.ends.push(free[depth] += width);
    row.labels.push(label);
    row.cuts.push(0);
    row.calls.push(calls);
  }
  return {lane: {name: 'All threads', rows}, length: free[0]};
}

/**
 * A lane's gaps as a row of their own, so that the calls around a narrow one cannot hide it.
 * @param {Lane} lane
 * @param {Label[]} labels
 */
function gapsOf({rows: [outermost = emptyRow()]}, labels) {
  const gaps = emptyRow();
  outermost.labels.forEach((label, index) => {
    if (!labels[label].gap) return;
    gaps.starts.push(outermost.starts[index]);
    gaps.ends.push(outermost.ends[index]);
    gaps.labels.push(label);
    gaps.cuts.push(0);
    gaps.calls.push(0);
  });
  return gaps;
}

/**
 * The index of the first bar that ends after `place`, or the number of bars.
 * @param {Row} row
 * @param {number} place
 * @param {number} from
 * @returns {number}
 */
function firstEndingAfter(row, place, from = 0) {
  let to = row.ends.length;
  while (from < to) {
    const middle = (from + to) >>> 1;
    if (row.ends[middle] > place) to = middle;
    else from = middle + 1;
  }
  return from;
}
