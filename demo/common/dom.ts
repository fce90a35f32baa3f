/** Finding and making elements. Strings only ever become text nodes, so nothing from a file can turn into markup. */

/** The element of the page with this id, which must be of this kind. */
export function byId<T extends HTMLElement>(id: string, kind: new () => T): T {
  const found = document.getElementById(id);
  if (found instanceof kind) return found;
  throw new Error(`the page has no ${kind.name} with the id ${id}`);
}

/** A new element of a class, with its children. */
export function make<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[K] {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** Replaces the text of the element with this id. */
export function setText(id: string, text: string): void {
  byId(id, HTMLElement).textContent = text;
}

/** How good a piece of news is, which gives a badge its colour. */
export type Tone = 'good' | 'warn' | 'bad' | 'busy' | 'quiet';

/** Replaces the text and the colour of the badge with this id. */
export function setBadge(id: string, text: string, tone: Tone): void {
  setText(id, text);
  byId(id, HTMLElement).dataset.tone = tone;
}

/** Buttons are only marked as disabled, since one that is disabled outright loses the keyboard's focus. */
export function enable(id: string, isOn: boolean): void {
  byId(id, HTMLButtonElement).ariaDisabled = String(!isOn);
}

/** Calls `act` when the button with this id is pressed, unless it is marked as disabled. */
export function onPress(id: string, act: () => unknown): void {
  const button = byId(id, HTMLButtonElement);
  button.addEventListener('click', () => button.ariaDisabled !== 'true' && act());
}

/** Tells `onChange` whenever the element with this id comes into view, or leaves it. */
export function watchView(id: string, onChange: (isInView: boolean) => void): void {
  const observer = new IntersectionObserver((entries) => onChange(entries[entries.length - 1].isIntersecting));
  observer.observe(byId(id, HTMLElement));
}

/** A point on an element: x to the right and y down, each from 0 to 1. */
export interface Point {
  readonly x: number;
  readonly y: number;
}

/** Where on an element the pointer is. */
export function pointOn(element: Element, { clientX, clientY }: MouseEvent): Point {
  const { left, top, width, height } = element.getBoundingClientRect();
  return { x: (clientX - left) / width, y: (clientY - top) / height };
}

/** The direction of each arrow key. */
export const ARROWS: Readonly<Record<string, Point | undefined>> = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};
