// Values cross between C++ and JavaScript on tapes: flat arrays, which compiled code reads and writes many times faster
// than SpiderMonkey's interface makes calls and objects. The other ends are in importer.cpp and outbox.cpp.
(function (native) {
  'use strict';
  // Users' code may replace these.
  const {Array, Error} = globalThis;
  const {isArray} = Array;
  const {defineProperty, getPrototypeOf, hasOwn, prototype: objectPrototype} = Object;
  const {apply} = Reflect;
  const {dress, hold, nameLiterals, takeEmits, takeResult, takeResults} = native;

  /** Shared with `Outbox::Cells`. */
  const cells = native.cells;
  const DOCUMENT = 0;
  const END = 1;
  const FLUSH_AT = 2;
  const MAY_EMIT = 3;

  /**
   * Calls a function that has a long loop. If it were inlined, it would run unoptimized until its caller had been
   * called a thousand times more.
   */
  const outOfLine = (loop, ...values) => apply(loop, undefined, values);

  // ---- In. A function on the tape builds a value from the items after it. Any other item is a value.

  let input;
  let at = 0;

  const next = () => input[at++];

  function read() {
    const item = input[at++];
    return typeof item === 'function' ? item() : item;
  }

  const tell = () => at;

  function seek(tape, place) {
    input = tape;
    at = place;
  }

  /** Makes a function that C++ calls with a tape. Users' code may run only when all of it has been read. */
  const reading = (use) => (tape, first, second, third) => {
    seek(tape, 0);
    const result = outOfLine(use, first, second, third);
    input = undefined;
    return result;
  };

  function fill(array, start, end) {
    const tape = input;
    let place = at;
    for (let i = start; i < end; i++) {
      const item = tape[place++];
      if (typeof item === 'function') {
        at = place;
        array[i] = item();
        place = at;
      } else {
        array[i] = item;
      }
    }
    at = place;
    return array;
  }

  const {substring} = String.prototype;
  /** The tape's last item holds such texts end to end. */
  function readText() {
    const texts = input[input.length - 1];
    const start = next();
    const end = next();
    return end - start === texts.length ? texts : substring.call(texts, start, end);
  }

  function readArray() {
    const length = next();
    return fill(new Array(length), 0, length);
  }

  function readObject() {
    const object = {};
    const names = next() ? [] : null;
    for (let left = next(); left > 0; left--) {
      const name = next();
      const value = read();
      if (name in objectPrototype) {
        defineProperty(object, name, {__proto__: null, value, writable: true, enumerable: true, configurable: true});
      } else {
        object[name] = value;
      }
      if (names !== null) names[names.length] = name;
    }
    return names === null ? object : dress(object, names);
  }

  /** The source of an object literal. */
  function literal(names, sourceOfValue) {
    const key = (name) => name === '__proto__' ? '["__proto__"]' : JSON.stringify(name);
    return `{${names.map((name, index) => `${key(name)}: ${sourceOfValue(index)}`)}}`;
  }

  function compileShape(names, dressed) {
    const build = native.evaluate(`(read) => () => (${literal(names, () => 'read()')})`)(read);
    return dressed ? () => dress(build(), names) : build;
  }

  /** Stretches of a long array that are all numbers come in here, and not on the tape. */
  const numbers = new ArrayBuffer(32768);
  const fillFrom = (source) => (tape, array, start, end) => {
    for (let i = start; i < end; i++) array[i] = source[i - start];
  };

  // In the order of `Importer::Tool`.
  native.importTools = [next, readText, readArray, readObject, reading(read), reading(fill), compileShape, numbers,
    fillFrom(new Int32Array(numbers)), fillFrom(new Float64Array(numbers))];

  // ---- Out. The tape as its own item is followed by a count and a kind. Any other item is a value.

  // Code that has ever stored past the end of an array is several times slower, so these are filled beforehand. The
  // first is longer than `Outbox` lets it get between emits. C++ trusts what is on them, so no setter that a user
  // puts on a prototype may come between.
  const [emits, results] = [512, 16].map((length) => Object.setPrototypeOf(new Array(length).fill(null), null));
  const ARRAY = 0;
  const OBJECT = 1;
  /** What is large, deep or of a special type, C++ copies at once, and checks. The count is then its index there. */
  const HELD = 2;
  /** An object with the names that `nameLiterals` was given. Only its values follow. */
  const LITERAL = 3;

  const isSimple = (value) => typeof value === 'number' ||
      (typeof value === 'string' ? value.length <= 256 : typeof value === 'boolean' || value == null);

  /** Gives the place after the value. */
  function write(output, value, place, depth) {
    if (!isSimple(value)) return writeComposite(output, value, place, depth);
    output[place] = value;
    return place + 1;
  }

  function writeComposite(output, value, place, depth) {
    const fits = typeof value === 'object' && depth < 8 && place < 8192;
    let end = place + 2;
    let count = 0;
    let kind = HELD;
    output[place] = output;
    output[place + 1] = 0;
    if (fits && getPrototypeOf(value) === objectPrototype) {
      kind = OBJECT;
      for (const name in value) {
        if (!hasOwn(value, name)) continue;
        output[end] = name;
        end = write(output, value[name], end + 1, depth + 1);
        count++;
        if (end < 32768) continue;
        // The tape must fit into the arguments of a call.
        kind = HELD;
        count = hold(value, depth);
        end = place + 2;
        break;
      }
    } else if (fits && isArray(value) && value.length <= 256) {
      kind = ARRAY;
      for (const {length} = value; count < length; count++) end = write(output, value[count], end, depth + 1);
    } else {
      count = hold(value, depth);
    }
    output[place + 1] = count << 2 | kind;
    return end;
  }

  /** As a call's arguments, the items reach C++ in one copy. */
  function send(take, output, end, usualLength) {
    if (output.length > 2 * end + usualLength) output.length = end + usualLength;
    return apply(take, undefined, output);
  }

  const flush = native.flush = () => send(takeEmits, emits, cells[END], 512);

  /** Getters may run, and may throw. The tape ends at `END` until the whole pair is on it. */
  function writePair(key, value, place) {
    cells[MAY_EMIT] = 0;
    try {
      cells[END] = write(emits, value, write(emits, key, place, 0), 0);
    } catch (error) {
      flush();
      cells[MAY_EMIT] = 1;
      throw error;
    }
    cells[MAY_EMIT] = 1;
  }

  function refuseEmit() {
    throw new Error(cells[MAY_EMIT] === 0 ? 'emit can be called only by map, and not from a getter of what it emits' :
      'emit takes two arguments, a key and a value');
  }

  native.emit = function emit(key, value) {
    if (cells[MAY_EMIT] === 0 || arguments.length !== 2) refuseEmit();
    const place = cells[END];
    emits[place] = cells[DOCUMENT];
    if (isSimple(key) && isSimple(value)) {
      emits[place + 1] = key;
      emits[place + 2] = value;
      cells[END] = place + 3;
    } else {
      writePair(key, value, place + 1);
    }
    if (cells[END] > cells[FLUSH_AT]) flush();
  };

  /**
   * An `emit` for a job whose values are all object literals with these few names. It need not ask for them, and so the
   * compiler mostly makes no object.
   */
  native.emitOfLiterals = (names) => {
    const quoted = names.map((name) => JSON.stringify(name));
    const items = [`cells[${DOCUMENT}]`, 'key', 'emits', LITERAL, ...names.map((name, i) => `value${i}`)];
    nameLiterals(names);
    return native.evaluate(`(emits, cells, isSimple, flush, emitAny) => function emit(key, value) {
      'use strict';
      if (arguments.length !== 2) return emitAny();
      ${quoted.map((name, i) => `const value${i} = value[${name}];`).join(' ')}
      if (cells[${MAY_EMIT}] === 0 || !isSimple(key) ${names.map((name, i) => `|| !isSimple(value${i})`).join(' ')}) {
        return emitAny(key, value);
      }
      const place = cells[${END}];
      ${items.map((item, i) => `emits[place + ${i}] = ${item};`).join(' ')}
      if ((cells[${END}] = place + ${items.length}) > cells[${FLUSH_AT}]) flush();
    }`)(emits, cells, isSimple, flush, native.emit);
  };

  // ---- The functions that `Interpreter::call`, `callSome` and `callMap` take

  function callOnce(target, tape, count) {
    seek(tape, 0);
    const first = count === 2 ? read() : fill([], 0, count);
    const second = count === 2 ? read() : undefined;
    input = undefined;
    const result = count === 2 ? target(first, second) : target(...first);
    if (isSimple(result)) takeResult(result);
    else send(takeResult, results, writeComposite(results, result, 0, 0), 16);
  }

  const flushResults = native.flushResults = () => send(takeResults, emits, cells[END], 512);

  /** No map runs meanwhile, so the results go where its emits would. */
  function callEach(target, tape, calls) {
    for (let place = 0; calls > 0; calls--) {
      seek(tape, place);
      const key = read();
      const value = read();
      place = at;
      input = undefined;
      cells[END] = write(emits, target(key, value), cells[END], 0);
      if (cells[END] > cells[FLUSH_AT] && !flushResults()) return;
    }
    flushResults();
  }

  /** Makes one call with `count` values, or else so many `calls` with a key and a value each. */
  native.callable = (target) => (tape, count, calls) =>
    calls === 0 ? callOnce(target, tape, count) : outOfLine(callEach, target, tape, calls);

  /**
   * The loop over a batch, for `Importer::passDocuments`. The compiler sees the literal that builds a document
   * together with the map that reads it, and mostly makes no object at all.
   */
  native.mapLoop = (map, reads) => {
    let width = 0;
    function build(fields) {
      const item = `(item = tape[row + ${width++}])`;
      // As `read`, with the place in a register. Map may call C++, which answers on another tape.
      const value = `(typeof ${fields === null ? item : 'item'} !== 'function' ? item :
          (seek(tape, at + 1), item = item(), at = tell(), item))`;
      if (fields === null) return value;
      return `${item} === true ? ${literal(fields.map(({name}) => name), (i) => build(fields[i].reads))} : ${value}`;
    }
    const document = build(reads);
    return native.evaluate(`(map, seek, tell, cells, flush) => (tape, start, end, at) => {
      'use strict';
      for (let i = start, row = 0, item; i < end; i++, row += ${width}) {
        cells[${DOCUMENT}] = i;
        map.call(${document});
      }
      flush();
    }`)(map, seek, tell, cells, flush);
  };
})
