// Sort sizes in their natural order: ages, letter sizes, numbers, then any other text.

const SIZE_FIELD_PATTERN = /size|length|width|waist|inseam|capacity|volume|weight|(^|[ _])age($|[ _])/i;
const Group = Object.freeze({ AGE: 0, LETTER: 1, NUMBER: 2, TEXT: 3 });
const MONTHS_PER_YEAR = 12;
const NUMBER_PATTERN = /\d+(\.\d+)?/g;
const NEWBORN_PATTERN = /^(nb|newborn)$/;
// "6m" can also be a length in meters, which is in the same order among the other lengths.
const MONTHS_PATTERN = /\d\s*(m|mos?|mths?|months?)$/;
// "2T" is a toddler size, for that age in years.
const YEARS_PATTERN = /^ages?\s*\d|\d\s*(t|y|yrs?|years?)$/;
// Captures the multiplier, the X prefix and the base of a size such as "2xl", and any text that follows it.
const LETTER_SIZE_PATTERN = /^(\d(?=x))?(x*)([sml]|(?<=\dx))(?![a-z'])(.*)$/;
const ABBREVIATIONS = [
  [/extra[ -]?/g, "x"],
  [/small|\bsm\b/g, "s"],
  [/medium|\bme?d\b/g, "m"],
  [/large|\blg\b/g, "l"],
  [/x[ -](?=[xsl])/g, "x"],
];
// Factors to liters, kilograms and gigabytes, so that "500 ml" precedes "1 l".
const UNIT_FACTORS = new Map(Object.entries({ ml: 0.001, cl: 0.01, g: 0.001, mb: 0.001, tb: 1000 }));
const TEXT_COLLATOR = new Intl.Collator("en", { numeric: true });

export function isSizeField(field) {
  return SIZE_FIELD_PATTERN.test(field);
}

// The comparator for `Array.prototype.sort`.
export function compareSizes(left, right) {
  const [leftKey, rightKey] = [left, right].map(computeSortKey);
  const differences = leftKey.slice(0, rightKey.length).map((number, index) => number - rightKey[index]);
  return differences.find(Boolean) ?? (leftKey.length - rightKey.length || TEXT_COLLATOR.compare(left, right));
}

// Return an array of numbers that sorts lexicographically. Its first element is the group.
function computeSortKey(size) {
  const text = normalizeDecimals(size.trim().toLowerCase());
  const numbers = (text.match(NUMBER_PATTERN) ?? []).map(Number);
  if (NEWBORN_PATTERN.test(text)) return [Group.AGE];
  if (MONTHS_PATTERN.test(text)) return [Group.AGE, ...numbers];
  if (YEARS_PATTERN.test(text)) return [Group.AGE, ...numbers.map((years) => years * MONTHS_PER_YEAR)];
  const letterRanks = computeLetterRanks(text);
  if (letterRanks.length) return [Group.LETTER, ...letterRanks];
  if (!numbers.length) return [Group.TEXT];
  const unitFactor = UNIT_FACTORS.get(text.match(/[\d.]+ ?([a-z]*)/)[1]) ?? 1;
  return [Group.NUMBER, ...numbers.map((number) => number * unitFactor)];
}

// Rewrite "9,5", "9½" and "9 1/2" as "9.5".
function normalizeDecimals(text) {
  return text.replace(/(\d),(\d)/g, "$1.$2").replace(/(\d)( ?½| 1\/2)/g, "$1.5");
}

// Return the rank of each letter size at the start of `text`: M is 0, S is -1, XL is 2, and "S/M" is [-1, 0].
function computeLetterRanks(text) {
  const abbreviatedText = ABBREVIATIONS.reduce((result, [pattern, letter]) => result.replace(pattern, letter), text);
  const match = abbreviatedText.match(LETTER_SIZE_PATTERN);
  if (!match) return [];
  const [, multiplier, prefix, base, remainder] = match;
  const distance = base === "m" ? 0 : 1 + Number(multiplier ?? prefix.length);
  return [base === "s" ? -distance : distance, ...computeLetterRanks(remainder.replace(/^[ /-]+/, ""))];
}
