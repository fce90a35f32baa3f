/** What the words of a table say about its layout. */

/** Headings of columns that tell which row is which. */
const LABEL_HEADING =
  /^(?:#|№|unnamed: 0|(?:node|nid|id|idx|index|row|dof|no|nr|num|number|label|name|point|joint|vertex|element|eq|equation|case|load ?case|step|run|test|trial|scenario|year|date|knoten|noeud|nœud|nodo)s?(?:[ _.-]*(?:id|no|nr|number|label|name|index|#))?\.?)$/i;

const SUMMARY =
  /^(?:(?:grand |sub-? ?|overall )?(?:total[es]?|totaal|sum(?:s|me|ma|a)?|somm[ae]|gesamt\w*|mean|average|итого|всего)(?!\p{L})|(?:[σ∑]|all|overall)$|[合总總小][计計])/iu;

export function headsLabels(heading: string): boolean {
  return LABEL_HEADING.test(heading);
}

/** Whether a label is that of a row computed from the others. */
export function isSummary(label: string): boolean {
  return SUMMARY.test(label);
}

export function isYear(cell: string): boolean {
  return /^(?:19|20)\d\d$/.test(cell);
}

/** Whether two names belong to a series, as a and b do, or N1 and N7. */
export function areSiblings(one: string, other: string): boolean {
  if (one.length === 1 && other.length === 1) return other.charCodeAt(0) === one.charCodeAt(0) + 1;
  const [stem, otherStem] = [one, other].map((name) => name.replace(/\d+|(?<=^.[_ ]?)[xyz]$/g, '0'));
  return one !== other && stem === otherStem;
}
