// The `assert` family, for jobs and scripts.
(function (native) {
  'use strict';

  function doassert(message) { throw new Error(typeof message === 'string' ? message : tojson(message)); }

  /** `cause` is a function, so that a check that passes formats nothing. */
  function expect(passed, cause, note) {
    if (passed) return;
    const detail = typeof note === 'function' ? note() : note;
    doassert(detail === undefined ? cause() : `${cause()} : ${typeof detail === 'string' ? detail : tojson(detail)}`);
  }

  const show = (value) => tojson(value, '', true);
  const equal = (left, right) => left == right || tojson(left) === tojson(right);

  function sortDoc(value) {
    if (Array.isArray(value)) return value.map(sortDoc);
    if (!native.isPlain(value)) return value;
    return Object.fromEntries(Object.keys(value).sort().map((name) => [name, sortDoc(value[name])]));
  }

  const sameDocument = (left, right) => native.compare(sortDoc(left), sortDoc(right)) === 0;

  function sameMembers(left, right, note, same = sameDocument) {
    const unmatched = [...right];
    const matches = (item) => {
      const index = unmatched.findIndex((other) => same(item, other));
      return index >= 0 && unmatched.splice(index, 1);
    };
    expect([...left].every(matches) && unmatched.length === 0,
           () => `${show(left)} and ${show(right)} have different members`, note);
  }

  const relation = (holds, failure) => (left, right, note) =>
    expect(holds(left, right), () => `${show(left)} ${failure} ${show(right)}`, note);
  const holds = (item, items) => Object.values(items).some((other) => equal(item, other));
  const listOf = (codes) => [codes].flat();

  function throws(action, parameters, note) {
    expect(typeof action === 'function', () => 'assert.throws takes a function');
    try {
      action(...parameters ?? []);
    } catch (error) {
      return error;
    }
    return expect(false, () => 'did not throw exception', note);
  }

  function commandWorked(reply, note) {
    const failedWrites = reply.writeError !== undefined || reply.writeErrors?.length > 0;
    expect((reply.ok === 1 || reply.acknowledged === true) && !failedWrites, () => `command failed: ${show(reply)}`, note);
    return reply;
  }

  function commandFailed(reply, note) {
    const failure = reply.ok === 0 ? reply : reply.writeError ?? reply.writeErrors?.[0];
    expect(failure, () => `command worked when it should have failed: ${show(reply)}`, note);
    return failure;
  }

  function withCode(failure, codes, note) {
    expect(listOf(codes).includes(failure.code),
           () => `failed without the code ${listOf(codes).join(' or ')}: ${failure.errmsg ?? failure}`, note);
    return failure;
  }

  function between(low, value, high, note, inclusive = true) {
    expect(inclusive ? low <= value && value <= high : low < value && value < high,
           () => `${show(value)} is not between ${show(low)} and ${show(high)}`, note);
  }

  function assert(condition, note) { expect(condition, () => 'assert failed', note); }

  native.install(assert, {
    eq: (left, right, note) =>
      expect(equal(left, right), () => `[${show(left)}] != [${show(right)}] are not equal`, note),
    neq: (left, right, note) =>
      expect(!equal(left, right), () => `[${show(left)}] and [${show(right)}] are equal`, note),
    docEq: relation(sameDocument, 'is not the same document as'),
    lt: relation((left, right) => left < right, 'is not less than'),
    lte: relation((left, right) => left <= right, 'is not less than or equal to'),
    gt: relation((left, right) => left > right, 'is not greater than'),
    gte: relation((left, right) => left >= right, 'is not greater than or equal to'),
    contains: relation(holds, 'is not in'),
    doesNotContain: relation((item, items) => !holds(item, items), 'is in'),
    includes: relation((text, part) => text.includes(part), 'does not include'),
    hasFields: relation((object, names) => names.every((name) => Object.hasOwn(object, name)), 'lacks one of'),
    sameMembers,
    setEq: sameMembers,
    between,
    betweenIn: between,
    betweenEx: (low, value, high, note) => between(low, value, high, note, false),
    close: (left, right, note, places = 4) =>
      expect(left == right || Math.round((left - right) * 10 ** places) === 0,
             () => `${left} is not equal to ${right} within ${places} places`, note),
    isnull: (value, note) => expect(value == null, () => `${show(value)} is not null`, note),
    throws,
    throwsWithCode: (action, codes, parameters, note) => withCode(throws(action, parameters, note), codes, note),
    doesNotThrow(action, parameters, note) {
      try {
        return action(...parameters ?? []);
      } catch (error) {
        return expect(false, () => `threw unexpected exception: ${error}`, note);
      }
    },
    soon(condition, note, timeout = 90000, interval = 200) {
      for (const deadline = Date.now() + timeout; !condition(); sleep(interval)) {
        expect(Date.now() < deadline, () => `assert.soon failed: ${condition}`, note);
      }
    },
    commandWorked,
    writeOK: commandWorked,
    commandFailed,
    writeError: commandFailed,
    commandFailedWithCode: (reply, codes, note) => withCode(commandFailed(reply, note), codes, note),
  });

  native.install(globalThis, {assert, doassert, sortDoc, friendlyEqual: equal});
})
