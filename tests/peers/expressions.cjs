// Fills in a workflow's `${{ … }}` with GitHub's own evaluator. Arguments: the text, its contexts.
const { Evaluator, Lexer, Parser, data } = require(
  `${process.env.NODE_PATH}/@actions/expressions/dist/index.js`,
);

const [text, json] = process.argv.slice(2);
const contexts = JSON.parse(json, data.reviver);
const cancelled = { name: "cancelled", minArgs: 0, maxArgs: 0, call: () => new data.BooleanData(false) };

/** @param {string} _ @param {string} source @returns {string} */
function evaluate(_, source) {
  const names = Object.keys(JSON.parse(json));
  const expression = new Parser(new Lexer(source).lex().tokens, names, [cancelled]).parse();
  return new Evaluator(expression, contexts, new Map([["cancelled", cancelled]])).evaluate().coerceString();
}

process.stdout.write(text.replace(/\$\{\{(.*?)\}\}/gs, evaluate));
