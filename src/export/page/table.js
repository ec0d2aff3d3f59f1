// The table of functions.
/* global countText, spanText, element, part */
/* exported Table */
'use strict';

const ROWS_SHOWN = 500;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(label: Label) => string | number} valueOf
 * @property {(value: number) => string} [textOf] Only a column of numbers has one.
 */

/**
 * @param {Measure} measure
 * @returns {Column[]}
 */
function columnsFor(measure) {
  const timeText = (/** @type {number} */ value) => spanText(value, 'time');
  const costs = ['Calls', 'Self instructions', 'Total instructions', 'Self time', 'Total time'];
  return [
    {title: 'Function', valueOf: label => label.name},
    {title: 'Binary', valueOf: label => label.binary || ''},
    ...costs.slice(0, measure === 'time' ? 5 : 3).map((title, index) => ({
      title,
      valueOf: (/** @type {Label} */ label) => (label.costs || [])[index],
      textOf: index < 3 ? countText : timeText,
    })),
  ];
}

class Table {
  /**
   * @param {Trace} trace
   * @param {(label: number) => void} choose Is told of a click on a row.
   */
  constructor(trace, choose) {
    this.labels = trace.labels;
    this.choose = choose;
    this.columns = columnsFor(trace.measure);
    this.rows = [...trace.labels.keys()].filter(label => trace.labels[label].costs);
    this.greatest = this.columns.map(({valueOf}) => this.rows.reduce(
      (most, label) => Math.max(most, Number(valueOf(this.labels[label]))), 1));
    /** @type {?Set<number>} */
    this.matches = null;
    this.headings = this.columns.map((column, index) => {
      const button = element('button', column.title);
      button.onclick = () => this.sortBy(index);
      const heading = element('th', button);
      heading.classList.toggle('number', Boolean(column.textOf));
      return heading;
    });
    part('thead', HTMLElement).append(element('tr', ...this.headings));
    this.sortBy(this.columns.length - 2);
  }

  /**
   * Numbers start with the greatest. Sorting by the same column again turns it round.
   * @param {number} index
   */
  sortBy(index) {
    const {valueOf, textOf} = this.columns[index];
    const before = this.headings[index].getAttribute('aria-sort');
    const ascends = before ? before === 'descending' : !textOf;
    for (const heading of this.headings) heading.removeAttribute('aria-sort');
    this.headings[index].setAttribute('aria-sort', ascends ? 'ascending' : 'descending');
    this.rows.sort((a, b) => {
      const [first, second] = [valueOf(this.labels[a]), valueOf(this.labels[b])];
      return first === second ? a - b : (first < second) === ascends ? -1 : 1;
    });
    this.draw();
  }

  /** @param {?Set<number>} matches */
  highlight(matches) {
    this.matches = matches;
    this.draw();
  }

  /** @param {number} label */
  rowOf(label) {
    const row = element('tr', ...this.columns.map(({valueOf, textOf}, index) => {
      const value = valueOf(this.labels[label]);
      const cell = element('td', textOf ? textOf(Number(value)) : String(value));
      if (textOf) {
        cell.className = 'number';
        cell.style.setProperty('--share', `${100 * Number(value) / this.greatest[index]}%`);
      } else {
        cell.title = String(value);
      }
      return cell;
    }));
    row.onclick = () => this.choose(label);
    return row;
  }

  draw() {
    const rows = this.rows.filter(label => !this.matches || this.matches.has(label));
    const shown = rows.slice(0, ROWS_SHOWN);
    part('tbody', HTMLElement).replaceChildren(...shown.map(label => this.rowOf(label)));
    part('#more', HTMLElement).textContent = rows.length > shown.length
      ? `${countText(rows.length - shown.length)} more: search or sort to reach them.`
      : '';
  }
}
