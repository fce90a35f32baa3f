// Compiles `{ ...a, b }` to `Object.assign({}, a, { b })`. V8 clones a leading spread, and gives a clone that then gains
// a property a hidden class of its own. That takes 5 µs in place of 0.6, and every reader of the object misses its cache.
import { parseSync, Visitor } from 'rolldown/utils';

const isSpread = ({ type }) => type === 'SpreadElement';

/** The edits, as [start, end, text]. Each spread becomes an argument, and so does each run of other properties. */
function editsOfObject({ start, end, properties }) {
  const edits = [[start, start + 1, 'Object.assign({},']];
  for (const [k, property] of properties.entries()) {
    const [before, after] = [properties[k - 1], properties[k + 1]];
    if (isSpread(property)) edits.push([property.start, property.start + '...'.length, '']);
    else {
      if (isSpread(before)) edits.push([property.start, property.start, '{']);
      if (!after || isSpread(after)) edits.push([property.end, property.end, '}']);
    }
  }
  return [...edits, [end - 1, end, ')']];
}

/** A plugin for the modules of which `isOurs` holds. An object with a getter or a setter stays as it is. */
export function lowerSpread(isOurs) {
  return {
    name: 'lower-spread',
    transform(code, file) {
      if (!isOurs(file) || !/\{\s*\.\.\./.test(code)) return null;
      const edits = [];
      new Visitor({
        'ObjectExpression:exit': (node) => {
          const { properties } = node;
          const isPlain = properties.every((property) => isSpread(property) || property.kind === 'init');
          if (isPlain && properties.length > 1 && isSpread(properties[0])) edits.push(...editsOfObject(node));
        },
      }).visit(parseSync(file, code).program);
      let [lowered, at] = ['', 0];
      // An edit that only inserts comes before one that replaces from the same place.
      for (const [start, end, text] of edits.sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
        lowered += code.slice(at, start) + text;
        at = end;
      }
      return lowered + code.slice(at);
    },
  };
}
