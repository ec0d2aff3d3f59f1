// Numbers as people read them, and elements that hold text.
/* exported countText, spanText, amountText, element, part */
'use strict';

/** @typedef {'time' | 'instructions'} Measure */

/** @param {number} count */
function countText(count) {
  return Math.round(count).toLocaleString('en-US');
}

/**
 * @param {number} value
 * @param {Measure} measure
 * @param {number} [step] What the last digit must tell apart. By default there are three digits.
 */
function spanText(value, measure, step) {
  const units = measure === 'time' ? [' ns', ' µs', ' ms', ' s'] : ['', ' k', ' M', ' G'];
  const power = Math.min(3, Math.floor(Math.log10(Math.max(value, 1)) / 3));
  const unit = 1000 ** power;
  const last = Math.max(1, step === undefined ? value / 100 : step);
  const places = Math.max(0, 3 * power - Math.floor(Math.log10(last)));
  return (value / unit).toFixed(places) + units[power];
}

/**
 * @param {number} value
 * @param {Measure} measure
 */
function amountText(value, measure) {
  return measure === 'time' ? spanText(value, measure) : `${countText(value)} instructions`;
}

/**
 * Names come from the trace, so they enter the page only here, and only as text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {...(string | Node)} children
 */
function element(tag, ...children) {
  const result = document.createElement(tag);
  result.append(...children);
  return result;
}

/**
 * @template {Element} Type
 * @param {string} selector
 * @param {new () => Type} type
 * @param {ParentNode} [within]
 * @returns {Type}
 */
function part(selector, type, within = document) {
  const found = within.querySelector(selector);
  if (found instanceof type) return found;
  throw new Error(`the page has no ${selector}`);
}
