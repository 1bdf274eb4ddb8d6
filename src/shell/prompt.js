// The shell's globals, and what its prompt takes besides JavaScript.
(function (native) {
  'use strict';
  const {install, isPlain, shell} = native;
  const {raiseUnnoticed, Mongo, DB, DBCollection, DBQuery, DBCommandCursor, WriteResult, BulkWriteResult} = shell;

  function show(what) {
    if (what === 'collections' || what === 'tables') return db.getCollectionNames().forEach((name) => print(name));
    const {databases} = db.getMongo().getDBs();
    const width = Math.max(...databases.map(({name}) => name.length));
    for (const {name, sizeOnDisk} of databases) print(`${name.padEnd(width)}  ${(sizeOnDisk / 2 ** 30).toFixed(3)}GB`);
  }

  const shown = (value) => typeof value === 'string' ? value : tojson(value);

  function line(first, ...rest) {
    const fill = (mark) => mark === '%%' ? '%' : rest.length === 0 ? mark : shown(rest.shift());
    const start = typeof first === 'string' && rest.length !== 0 ? first.replace(/%[sdifoOj%]/g, fill) : first;
    return arguments.length === 0 ? '' : [start, ...rest].map(shown).join(' ');
  }

  const toOutput = (...parts) => print(line(...parts));
  const toErrors = (...parts) => void native.warn(line(...parts));

  // A job takes the scope of such code as more of its own.
  const PlainCode = Code;
  const CodeWithScope = function Code(code, scope) {
    return scope === undefined ? PlainCode(code) : install(PlainCode(code), {scope});
  };
  CodeWithScope.prototype = PlainCode.prototype;

  function quit(status = 0) {
    raiseUnnoticed();
    native.quit(status);
  }

  /** The prompt takes lines that are no JavaScript. */
  const PROMPT_LINE =
      /^[ \t]*(?:use[ \t]+([\w.-]+)|show[ \t]+(dbs|databases|collections|tables));?[ \t]*(?:\/\/.*)?$|^exit;?[ \t]*$/gm;
  const asCall = (_, name, what) => name ? `use("${name}");` : what ? `shellHelper("show", "${what}");` : 'quit();';

  /** Only text and comments can hold a lone #. */
  function isInText(source, place) {
    const halves = [source.slice(0, place), source.slice(place)].map((half) => half.replace(PROMPT_LINE, asCall));
    try {
      native.parse(halves.join('# '));
      return true;
    } catch {
      return false;
    }
  }

  function translate(source) {
    const hasTemplates = source.includes('`');
    return source.replace(PROMPT_LINE, (whole, name, what, place) =>
      hasTemplates && isInText(source, place) ? whole : asCall(whole, name, what));
  }

  function load(path) {
    if (typeof path !== 'string') throw new TypeError("load takes a file's path");
    const source = native.readScript(path);
    native.addSource(path, `${path}:`, source);
    native.evaluate(translate(source), path);
    return true;
  }

  let lastValue;

  native.run = (source, file, databaseName, isLegacy, __quiet) => {
    install(globalThis, {
      db: Mongo().getDB(databaseName),
      use(name) { globalThis.db = db.getSiblingDB(name); },
      shellHelper: (command, word) => command === 'use' ? use(word) : show(word),
      version: () => db.version(),
      console: {log: toOutput, info: toOutput, debug: toOutput, dir: toOutput, warn: toErrors, error: toErrors},
      Code: CodeWithScope,
      connect: shell.connect,
      __quiet, load, quit, Mongo, DB, DBCollection, DBQuery, DBCommandCursor, WriteResult, BulkWriteResult,
    });
    native.addSource(file, `${file}:`, source);
    Object.assign(shell, {isLegacy, script: translate(source)});
    lastValue = native.evaluate(shell.script, file);
  };

  /** A script that was written for the prompt ends with what it wants to see. */
  native.finish = () => {
    raiseUnnoticed();
    if (lastValue instanceof DBCommandCursor) lastValue.forEach(printjson);
    else if (shell.distinctValues.has(lastValue)) printjson(lastValue);
    else if (isPlain(lastValue) && lastValue.ok === 1 && Array.isArray(lastValue.results)) printjson(lastValue);
  };
})
