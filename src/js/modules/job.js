// Sets up one worker's copy of a job, from the plan that analysis.js made.
(function (native) {
  'use strict';
  native.install(globalThis, {emit: native.emit});

  function compile({file, title, text, source}) {
    native.addSource(file, title, text);
    return native.evaluate(source, file);
  }

  /** Calls `replace(code, path)` for each piece of code in the scope, and puts its result in the code's place. */
  native.replaceCode = function replaceCode(holder, path, replace) {
    for (const [name, value] of Object.entries(holder)) {
      if (value instanceof Code) {
        holder[name] = replace(value.code, `${path}.${name}`);
      } else if (Array.isArray(value) || native.isPlain(value)) {
        replaceCode(value, `${path}.${name}`, replace);
      }
    }
  };

  // The analysis cannot see a write through a name that is computed as the job runs: `table[word].n++` changes Object
  // when the word is "constructor". So a parallel job also compares what its calls share before and after.
  const watched = new Map();

  function contentOf(object) {
    const content = [Object.getPrototypeOf(object), Object.isExtensible(object), object instanceof Date && +object];
    // All that assignment can add to a method is enumerable. Its other properties are slow to bring into being.
    const isMethod = typeof object === 'function' && !Object.hasOwn(object, 'prototype');
    for (const key of isMethod ? Object.keys(object) : Reflect.ownKeys(object)) {
      content.push(key, Object.getOwnPropertyDescriptor(object, key).value);
    }
    return content;
  }

  function watch(object, path) {
    if (Object(object) !== object || watched.has(object)) return;
    const content = contentOf(object);
    watched.set(object, {path, content});
    for (let i = 3; i < content.length; i += 2) {
      if (Object(content[i + 1]) === content[i + 1]) watch(content[i + 1], `${path}.${String(content[i])}`);
    }
  }

  /** The name of a shared object that has changed, or null. */
  native.findChange = () => {
    for (const [object, {path, content}] of watched) {
      const now = contentOf(object);
      if (now.length !== content.length || !now.every((item, i) => Object.is(item, content[i]))) return path;
    }
    return null;
  };

  native.start = (scope, {scopeFunctions, watches, emittedNames}) => {
    if (emittedNames !== null) globalThis.emit = native.emitOfLiterals(emittedNames);
    let next = 0;
    native.replaceCode(scope, 'scope', () => compile(scopeFunctions[next++]));
    if (watches) {
      for (const type of [Object, Array, Function, String, Number, Boolean, Date, RegExp]) watch(type, type.name);
      for (const [name, prototype] of Object.entries(native.prototypes)) watch(prototype, `the type ${name}`);
      watch(scope, 'scope');
    }
    Object.assign(globalThis, scope);
  };

  native.compile = (unit) => native.callable(compile(unit));
  native.compileMap = (unit, reads) => native.mapLoop(compile(unit), reads);
})
