/** Asks how a file is meant, where it can be read in several ways. */
import { byId, make, setText } from '../common/dom.js';
import type { Answer, Question } from './items.js';

function button(label: string, act: () => void): HTMLButtonElement {
  return Object.assign(make('button', '', label), { type: 'button', onclick: act });
}

/** A box for each column, and a button that takes the ticked ones. */
function columnControls({ columns = [] }: Question, answer: (given: Answer) => void): HTMLElement[] {
  if (columns.length === 0) return [];
  const boxes = columns.map(() => Object.assign(make('input', ''), { type: 'checkbox' }));
  const take = button('Take the ticked columns', () => {
    const ticked = columns.filter((_, k) => boxes[k].checked).map(({ value }) => value);
    if (ticked.length > 0) answer({ options: { columns: ticked } });
  });
  const list = make('div', 'columns', ...columns.map(({ label }, k) => make('label', '', boxes[k], label)));
  take.ariaDisabled = 'true';
  list.addEventListener('change', () => {
    take.ariaDisabled = String(!boxes.some(({ checked }) => checked));
  });
  return [list, take];
}

/** Takes the question away. If it has the keyboard's focus, that goes to the files. */
export function withdrawQuestion(): void {
  const box = byId('question', HTMLElement);
  if (box.contains(document.activeElement)) byId('file', HTMLElement).focus({ preventScroll: true });
  box.hidden = true;
}

/** Shows the question, and calls `onAnswer` unless it is cancelled or withdrawn. */
export function ask(question: Question, onAnswer: (answer: Answer) => void): void {
  const answer = (given: Answer): void => {
    withdrawQuestion();
    onAnswer(given);
  };
  const choices = question.choices.map((choice) => button(choice.label, () => answer(choice)));
  const controls = [...columnControls(question, answer), ...choices, button('Cancel', withdrawQuestion)];
  setText('doubt', question.doubt);
  byId('answers', HTMLElement).replaceChildren(...controls);
  const box = byId('question', HTMLElement);
  box.hidden = false;
  box.focus();
}
