// The helper functions of MongoDB's server.
(function (native) {
  'use strict';
  const {install} = native;

  native.parse = Reflect.parse;
  delete Reflect.parse;

  const draw = Math.random;
  let hasDrawn = false;
  install(Math, {
    random() {
      if (!hasDrawn) native.noteChance();
      hasDrawn = true;
      return draw();
    },
  });

  function block(open, close, lines, indent, flat) {
    const end = flat ? ' ' : '\n';
    const inner = !flat ? `${indent}\t` : open === '[' ? '' : indent;
    const body = lines(inner).map((line) => inner + line).join(`,${end}`);
    return `${open}${end}${body || inner}${end}${inner.slice(1)}${close}`;
  }

  function render(value, indent, flat, depth) {
    if (typeof value === 'string') return JSON.stringify(value);
    if (Object(value) !== value) return String(value);
    if (typeof value.tojson === 'function' && value !== Array) return value.tojson(indent, flat);
    if (typeof value === 'function' || value instanceof RegExp || value instanceof Error) return String(value);
    if (depth > 100) return Array.isArray(value) ? '[Array]' : '[Object]';
    if (Array.isArray(value) || value instanceof Set || value instanceof Map) {
      const items = Array.from(value);
      if (items.length === 0) return '[ ]';
      return block('[', ']', (inner) => items.map((item) => render(item, inner, flat, depth + 1)), indent, flat);
    }
    const field = (inner) => ([name, item]) => `"${name}" : ${render(item, inner, flat, depth + 1)}`;
    return block('{', '}', (inner) => Object.entries(value).map(field(inner)), indent, flat);
  }

  function tojson(value, indent, flat) {
    const text = render(value, indent || '', flat, 0);
    const fitsOneLine = typeof value === 'object' && text.length < 80 && !indent && (flat ?? true);
    return fitsOneLine ? text.replace(/[\t\r\n]+/g, ' ') : text;
  }

  let md5Sines;
  const MD5_SHIFTS = [7, 12, 17, 22, 5, 9, 14, 20, 4, 11, 16, 23, 6, 10, 15, 21];

  /** RFC 1321, of the text's UTF-8. */
  function md5(text) {
    md5Sines ??= Int32Array.from({length: 64}, (_, i) => Math.abs(Math.sin(i + 1)) * 2 ** 32);
    const bytes = native.utf8Hex(text);
    const size = bytes.length / 2;
    const words = new Int32Array(((size + 8 >>> 6) + 1) * 16);
    for (let i = 0; i <= size; i++) words[i >>> 2] |= (i < size ? parseInt(bytes.substr(2 * i, 2), 16) : 0x80) << 8 * i;
    words.set([size * 8, size / 2 ** 29], words.length - 2);
    let state = [0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476];
    for (let start = 0; start < words.length; start += 16) {
      let [a, b, c, d] = state;
      for (let i = 0; i < 64; i++) {
        const round = i >> 4;
        const mixed = [b & c | ~b & d, d & b | ~d & c, b ^ c ^ d, c ^ (b | ~d)][round];
        const word = [i, 5 * i + 1, 3 * i + 5, 7 * i][round];
        const total = a + mixed + md5Sines[i] + words[start + word % 16] | 0;
        const shift = MD5_SHIFTS[4 * round + i % 4];
        [a, b, c, d] = [d, b + (total << shift | total >>> 32 - shift) | 0, b, c];
      }
      state = [a, b, c, d].map((word, i) => word + state[i] | 0);
    }
    const digest = state.flatMap((word) => [0, 8, 16, 24].map((bit) => word >>> bit & 255));
    return digest.map((byte) => byte.toString(16).padStart(2, '0')).join('');
  }

  const print = (...parts) => void native.print(parts.map(String).join(' '));

  install(globalThis, {
    tojson,
    print,
    tojsononeline: (value) => tojson(value, ' ', true),
    tojsonObject: (value, indent, flat) => render(value, indent || '', flat, 0),
    printjson: (value) => print(tojson(value)),
    printjsononeline: (value) => print(tojsononeline(value)),
    isString: (value) => typeof value === 'string',
    isNumber: (value) => typeof value === 'number',
    isObject: (value) => typeof value === 'object',
    bsonWoCompare: (left, right) => native.compare(left, right),
    bsonBinaryEqual: (left, right) => native.json(left) === native.json(right),
    sleep: (millis) => void native.sleep(+millis),
    gc() {},
    hex_md5: md5,
  });

  function arrayFor(name, value) {
    if (!Array.isArray(value)) throw new TypeError(`the first argument of Array.${name} must be an array`);
    return value;
  }

  function sum(values) {
    if (arrayFor('sum', values).length === 0) return null;
    let total = values[0];
    for (let i = 1; i < values.length; i++) total += values[i];
    if (typeof total === 'string' && native.spellsNumber !== undefined) refuseJoining(values);
    return total;
  }

  /** Only strict jobs have `spellsNumber`. */
  function refuseJoining(values) {
    if (values.some((value) => value instanceof NumberDecimal)) {
      throw new Error('Array.sum would join decimals as text, as JavaScript cannot add them: use the reducer sum');
    }
    const spelt = values.find((value) => typeof value === 'string' && /\d/.test(value) && native.spellsNumber(value));
    if (spelt === undefined) return;
    throw new Error(`Array.sum would join the text "${spelt.slice(0, 60)}", not add it: make it a number, or use join`);
  }

  const avg = (values) => arrayFor('avg', values).length === 0 ? null : sum(values) / values.length;

  // These compare with ==, so 1 and "1" are the same.
  function contains(values, wanted) {
    arrayFor('contains', values);
    for (let i = 0; i < values.length; i++) {
      if (values[i] == wanted) return true;
    }
    return false;
  }

  function unique(values) {
    const type = typeof arrayFor('unique', values)[0];
    const isSimple = (value) => typeof value === type && value === value;
    if ((type === 'string' || type === 'number') && Array.from(values).every(isSimple)) {
      const seen = new Set();
      return values.filter((value) => !seen.has(value) && seen.add(value));
    }
    const kept = [];
    for (const value of values) {
      if (!contains(kept, value)) kept.push(value);
    }
    return kept;
  }

  install(Array, {
    sum,
    avg,
    contains,
    unique,
    stdDev(values) {
      const mean = avg(arrayFor('stdDev', values));
      return Math.sqrt(values.reduce((total, value) => total + (value - mean) ** 2, 0) / values.length);
    },
    shuffle(values) {
      for (let i = arrayFor('shuffle', values).length - 1; i > 0; i--) {
        const other = Math.floor(Math.random() * (i + 1));
        [values[i], values[other]] = [values[other], values[i]];
      }
      return values;
    },
    tojson: (values, indent, flat) => tojsonObject(arrayFor('tojson', values), indent, flat),
  });

  const isPlain = (value) => value instanceof Object && Object.getPrototypeOf(value) === Object.prototype;
  native.isPlain = isPlain;

  function extend(target, source, deep) {
    for (const name in source) {
      const value = source[name];
      const copies = deep && (isPlain(value) || Array.isArray(value));
      target[name] = copies ? extend(Array.isArray(value) ? [] : {}, value, true) : value;
    }
    return target;
  }

  function deepMerge(...objects) {
    const merged = {};
    for (const [name, value] of objects.flatMap(Object.entries)) {
      merged[name] = isPlain(value) && isPlain(merged[name]) ? deepMerge(merged[name], value) : value;
    }
    return merged;
  }

  install(Object, {
    extend,
    deepMerge,
    merge: (first, second, deep) => extend(extend({}, first, deep), second, deep),
    keySet: (object) => Object.keys(object),
    bsonsize: (object) => object == null ? 0 : native.bsonSize(object),
  });

  install(RegExp, {escape: (text) => text.replace(/[-[\]{}()*+?.,\\^$|#\s]/g, '\\$&')});

  install(String.prototype, {
    ltrim() { return this.trimStart(); },
    rtrim() { return this.trimEnd(); },
    pad(length, right, filler = ' ') { return right ? this.padEnd(length, filler) : this.padStart(length, filler); },
  });

  install(Number.prototype, {
    zeroPad(width) { return String(this).padStart(width, '0'); },
    toPercentStr() { return `${(this * 100).toFixed(2)}%`; },
  });

  install(Date.prototype, {
    tojson() { return `ISODate("${this.toISOString().replace(/^\+0*|\.000(?=Z)/g, '')}")`; },
  });

  // The server has no Intl, so it compares code units and writes the formats of the C locale. Jobs make keys of these.
  function unlessGivenLocale(prototype, name, plain) {
    const original = prototype[name];
    install(prototype, {
      [name](...parts) { return parts.length < plain.length ? plain(this, ...parts) : original.apply(this, parts); },
    });
  }

  const validDate = (format) => (date) => isNaN(date) ? 'Invalid Date' : format(date);
  const clockOf = (date) => date.toTimeString().slice(0, 8);

  unlessGivenLocale(String.prototype, 'localeCompare', (left, other) => {
    const right = String(other);
    for (let i = 0; i < left.length && i < right.length; i++) {
      if (left[i] !== right[i]) return left.charCodeAt(i) - right.charCodeAt(i);
    }
    return left.length - right.length;
  });
  unlessGivenLocale(Number.prototype, 'toLocaleString', String);
  unlessGivenLocale(Date.prototype, 'toLocaleTimeString', validDate(clockOf));
  unlessGivenLocale(Date.prototype, 'toLocaleDateString', validDate((date) =>
    `${(date.getMonth() + 1).zeroPad(2)}/${date.getDate().zeroPad(2)}/${date.getFullYear()}`));
  unlessGivenLocale(Date.prototype, 'toLocaleString', validDate((date) =>
    `${date.toDateString().slice(0, 7)} ${String(date.getDate()).pad(2)} ${clockOf(date)} ${date.getFullYear()}`));
  for (const name of ['toString', 'toTimeString']) {
    const original = Date.prototype[name];
    install(Date.prototype, {[name]() { return original.call(this).replace('Coordinated Universal Time', 'UTC'); }});
  }
})
