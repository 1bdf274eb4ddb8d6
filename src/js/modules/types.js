// BSON's types. Their values are boxes that importer.cpp makes; here are their constructors and methods.
(function (native) {
  'use strict';

  /** Adds properties that `for...in` passes over. */
  function install(target, members) {
    for (const key of Reflect.ownKeys(members)) {
      Object.defineProperty(target, key, {...Object.getOwnPropertyDescriptor(members, key), enumerable: false});
    }
    return target;
  }

  const {construct, content} = native;
  /** By type name. MinKey and MaxKey have their one value here. */
  const prototypes = {__proto__: null};

  /** Each constructor works with and without `new`. */
  function defineType(bsonName, constructor, members) {
    install(constructor.prototype, {[Symbol.toStringTag]: constructor.name, tojson() { return this.toString(); }});
    prototypes[bsonName] = install(constructor.prototype, members);
    install(globalThis, {[constructor.name]: constructor});
  }

  const isInt32 = (number) => (number | 0) === number;
  const hex = (number, digits) => number.toString(16).padStart(digits, '0');
  const randomHex = (digits) => Array.from({length: digits}, () => hex(Math.floor(Math.random() * 16), 1)).join('');

  defineType('long', function NumberLong(value, top, bottom) {
    if (arguments.length === 3) value = String(BigInt.asIntN(64, BigInt(top) << 32n | BigInt(bottom)));
    return construct('NumberLong', value ?? 0);
  }, {
    valueOf: native.boxedNumber,
    toNumber: native.boxedNumber,
    get floatApprox() { return +this; },
    get top() { return Number(BigInt.asUintN(32, BigInt(content(this)) >> 32n)); },
    get bottom() { return Number(BigInt.asUintN(32, BigInt(content(this)))); },
    get exactValueString() { return content(this); },
    compare(other) { return native.compare(this, other); },
    toString() { return isInt32(+this) ? `NumberLong(${content(this)})` : `NumberLong("${content(this)}")`; },
    toJSON() { return {$numberLong: content(this)}; },
  });

  defineType('int', function NumberInt(value) { return native.box(value); }, {
    valueOf: native.boxedNumber,
    toNumber: native.boxedNumber,
    toJSON() { return +this; },
    toString() { return `NumberInt(${+this})`; },
  });

  // MongoDB keeps 15 digits of a double.
  defineType('decimal', function NumberDecimal(value = '0') {
    return construct('NumberDecimal', typeof value === 'number' && value !== 0 ? value.toPrecision(15) : value);
  }, {
    equals(other) { return other instanceof NumberDecimal && native.compare(this, other) === 0; },
    toString() { return `NumberDecimal("${content(this)}")`; },
    toJSON() { return {$numberDecimal: content(this)}; },
  });

  let idMiddle;
  let idCounter = 0;
  const idTime = (date) => hex(Math.floor(date / 1000) >>> 0, 8);
  function newId() {
    if (idCounter % 0x1000000 === 0) idMiddle = randomHex(10);
    return idTime(Date.now()) + idMiddle + hex(idCounter++ % 0x1000000, 6);
  }

  defineType('objectId', function ObjectId(value = newId()) {
    return construct('ObjectId', value instanceof ObjectId ? value.str : value);
  }, {
    isObjectId: true,
    get str() { return content(this); },
    valueOf() { return content(this); },
    toHexString() { return content(this); },
    getTimestamp() { return new Date(parseInt(content(this).slice(0, 8), 16) * 1000); },
    equals(other) { return this.str === other?.str; },
    toString() { return `ObjectId("${content(this)}")`; },
    toJSON() { return {$oid: content(this)}; },
  });
  install(ObjectId, {fromDate: (date) => ObjectId(idTime(date).padEnd(24, '0'))});

  const extended = (box) => JSON.parse(native.json(box));

  defineType('binData', function BinData(subtype, base64) { return construct('BinData', subtype, base64); }, {
    get type() { return parseInt(extended(this).$binary.subType, 16); },
    get len() { return content(this).length / 2; },
    subtype() { return this.type; },
    length() { return this.len; },
    base64() { return extended(this).$binary.base64; },
    hex() { return content(this); },
    toString() {
      if (this.type !== 4) return `BinData(${this.type},"${this.base64()}")`;
      return `UUID("${this.hex().replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-')}")`;
    },
    toJSON() { return {$binary: this.base64(), $type: String(this.type).padStart(2, '0')}; },
  });

  defineType('timestamp', function Timestamp(t = 0, i = 0) { return construct('Timestamp', t, i); }, {
    get t() { return extended(this).$timestamp.t; },
    get i() { return extended(this).$timestamp.i; },
    getTime() { return this.t; },
    getInc() { return this.i; },
    toString() { return `Timestamp(${this.t}, ${this.i})`; },
    toJSON() { return extended(this); },
  });

  // Code in a document is data: it never runs.
  defineType('javascript', function Code(code = '') { return construct('Code', String(code)); }, {
    get code() { return content(this); },
    toString() { return content(this); },
  });

  // Each of these is one object, which can also be called.
  for (const [bsonName, name] of [['minKey', 'MinKey'], ['maxKey', 'MaxKey']]) {
    const bound = function () { return bound; };
    prototypes[bsonName] = Object.freeze(install(bound, {
      [Symbol.hasInstance]: (value) => value === bound,
      toString: () => `[object ${name}]`,
      tojson: () => `{ "$${bsonName}" : 1 }`,
      toJSON: () => ({[`$${bsonName}`]: 1}),
    }));
    install(globalThis, {[name]: bound});
  }

  // A date or a regular expression that JavaScript has no form for can be passed on, but not used.
  function refuseUse() { throw new RangeError(`JavaScript cannot represent ${native.json(this)}`); }
  for (const [bsonName, like] of [['date', Date], ['regex', RegExp]]) {
    prototypes[bsonName] = install({}, {tojson() { return native.json(this); }});
    for (const name of Object.getOwnPropertyNames(like.prototype)) {
      if (name !== 'constructor') Object.defineProperty(prototypes[bsonName], name, {get: refuseUse});
    }
  }

  function DBRef($ref, $id, $db) {
    return Object.assign(Object.create(DBRef.prototype), {$ref, $id}, $db === undefined ? {} : {$db});
  }
  defineType('dbRef', DBRef, {
    getCollection() { return this.$ref; },
    getRef() { return this.$ref; },
    getId() { return this.$id; },
    getDb() { return this.$db; },
    toString() { return `DBRef(${Object.values(this).map((part) => tojson(part)).join(', ')})`; },
  });

  const ISO_DATE = new RegExp(
      '^(\\d{4})-?(\\d\\d)-?(\\d\\d)(?:[T ](\\d\\d)(?::?(\\d\\d)(?::?(\\d\\d(?:\\.\\d+)?))?)?' +
      '(?:Z|([+-])(\\d\\d):?(\\d\\d)?)?)?$');

  install(globalThis, {
    ISODate: function ISODate(text) {
      if (text === undefined) return new Date();
      if (text instanceof Date) return new Date(text);
      const parts = ISO_DATE.exec(String(text).trim());
      if (parts === null) throw new Error(`invalid ISO date: ${text}`);
      const [, year, month, day, hour = 0, minute = 0, second = 0, sign, offsetHours = 0, offsetMinutes = 0] = parts;
      const offset = (sign === '-' ? -1 : 1) * (offsetHours * 60 + +offsetMinutes);
      const midnight = new Date(0).setUTCFullYear(year, month - 1, day);
      return new Date(midnight + (hour * 60 + +minute - offset) * 60000 + Math.round(second * 1000));
    },
    HexData: function HexData(subtype, digits) { return construct('HexData', subtype, digits); },
    MD5: function MD5(digits) { return construct('HexData', 5, digits); },
    UUID: function UUID(text = `${randomHex(12)}4${randomHex(3)}8${randomHex(15)}`) { return construct('UUID', text); },
  });

  /** Gives an object from a document what a literal cannot: DBRef's methods, or fields like "2024" in their place. */
  function dress(object, names) {
    if (names[0] === '$ref' && names[1] === '$id') return Object.setPrototypeOf(object, DBRef.prototype);
    if (Object.keys(object).every((name, index) => name === names[index])) return object;
    return new Proxy(object, {
      ownKeys: () => [...new Set([...names.filter((name) => Object.hasOwn(object, name)), ...Reflect.ownKeys(object)])],
    });
  }

  Object.assign(native, {install, prototypes, dress});
})
