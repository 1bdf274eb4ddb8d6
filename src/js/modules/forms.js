// The forms in which a job's function may be written, from text to a syntax tree and a source that evaluates to it.
(function (native) {
  'use strict';

  const isFunction = (node) => /^(Function|ArrowFunction)Expression$/.test(node?.type);
  const statementsOf = (nodes) => nodes.filter(({type}) => type !== 'EmptyStatement');
  // Nothing follows the repetition, so it never backtracks.
  const LEADING_COMMENTS = /^(?:\s+|\/\/.*|\/\*[^]*?\*\/)*/;
  // SpiderMonkey's versions count columns from 0 or from 1, and in characters or in UTF-16 units.
  const [FIRST_COLUMN, COLUMN_AFTER_PAIR] = native.parse('"\u{10000}";x').body.map(({loc}) => loc.start.column);
  const columnsOf = (line) => COLUMN_AFTER_PAIR - FIRST_COLUMN === 4 ? [...line] : line.split('');
  const STARTS_AS_FUNCTION = /^(function\b|(\([^()]*\)|[\w$]+)\s*=>)/;

  /** The function that `0,text` evaluates to, if the text is nothing more. */
  function soleFunction(text, parse) {
    let statements;
    try {
      statements = statementsOf(parse(`0,${text}`).body);
    } catch (error) {
      return {error};
    }
    const parts = statements[0].expression.expressions;
    return statements.length === 1 && parts.length === 2 && isFunction(parts[1]) ? {tree: parts[1]} : {};
  }

  /** Takes a function, `var name = function`, or a bare body. The source that it gives keeps the lines of the text. */
  function readFunction(text, file, title) {
    native.addSource(file, title, text);
    const parse = (source) => native.parse(source, {source: file});
    const asWhere = (source) =>
      `function (obj) { return (function () { return !!(${source}\n).call(obj); }).call(obj); }`;
    const finished = file.startsWith('$where') ? asWhere : String;
    const unit = (tree, source) => ({tree, plan: {file, title, text, source: `0,${finished(source)}`}});

    const [comments] = LEADING_COMMENTS.exec(text);
    const code = text.slice(comments.length);
    const bare = comments + code.replace(/^(?:var|let|const) +[\w$]+ *=/, '');
    const {tree, error} = soleFunction(bare, parse);
    if (tree?.type === 'ArrowFunctionExpression' && file === 'map') {
      // An arrow has no `this` of its own. It gets the document as that, and as its argument.
      return unit(tree, `function () { const $arrow = ${bare}\n; $arrow(this); }`);
    }
    if (tree) return unit(tree, bare);

    const asBody = (body) => `function () { ${body}\n}`;
    const body = soleFunction(asBody(text), parse);
    if (!body.tree) {
      throw (STARTS_AS_FUNCTION.test(code) && error) || body.error || new SyntaxError('its braces do not match');
    }
    const statements = statementsOf(body.tree.body.body);
    if (statements.every(({type}) => type.endsWith('Declaration'))) {
      throw new SyntaxError('it must be one function. Put helper functions inside it, or in the scope');
    }
    const last = statements.at(-1);
    if (file === 'map' || last.type !== 'ExpressionStatement') return unit(body.tree, asBody(text));
    // As in MongoDB, a body gives the value of its last expression.
    const lines = `0,${asBody(text)}`.split('\n').map(columnsOf);
    lines[last.loc.start.line - 1].splice(last.loc.start.column - FIRST_COLUMN, 0, ';return ');
    const source = lines.map((line) => line.join('')).join('\n').slice(2);
    const returning = soleFunction(source, parse);
    if (!returning.tree) throw new SyntaxError('write it as a function with a return statement');
    return unit(returning.tree, source);
  }

  Object.assign(native, {isFunction, readFunction});
})
