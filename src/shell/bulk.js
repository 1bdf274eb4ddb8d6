// Writes, one or many at a time, and their results.
(function (native) {
  'use strict';
  const {install, shell} = native;
  const {run, errorOf, checkObject, filterOf} = shell;

  /** So that no command copies much of the script's data at once. */
  const MOST_AT_ONCE = 1000;

  // A write is a command's name and one statement for it, with the command's `let`.
  function insertion(document) {
    if (checkObject(document, 'a document')._id !== undefined) return ['insert', document];
    const names = ['_id', ...Object.keys(document).filter((name) => name !== '_id')];
    return ['insert', native.dress({...document, _id: ObjectId()}, names)];
  }

  function requiredFilter(query) {
    if (query === undefined || query === null) throw new Error('a write needs a query: {} matches all documents');
    return filterOf(query);
  }

  function change(query, u, {upsert, arrayFilters, collation, hint, sort, let: variables} = {}, multi = false) {
    if (typeof u !== 'object' || u === null) throw new TypeError('an update must be an object');
    const q = requiredFilter(query);
    return ['update', {q, u, upsert: Boolean(upsert), multi, arrayFilters, collation, hint, sort}, variables];
  }

  function removal(query, {collation, hint, let: variables} = {}, limit) {
    return ['delete', {q: requiredFilter(query), limit, collation, hint}, variables];
  }

  const hasOperators = (update) => Array.isArray(update) || Object.keys(update ?? {})[0]?.startsWith('$');

  function withOperators(update) {
    if (!hasOperators(update)) throw new Error('the update needs operators, such as $set');
    return update;
  }

  function withoutOperators(document) {
    if (hasOperators(document)) throw new Error('a replacement must not have operators');
    return document;
  }

  /** By the names that `bulkWrite` takes. */
  const WRITES = {
    __proto__: null,
    insertOne: (fields) => insertion(fields.document),
    updateOne: (fields) => change(fields.filter, withOperators(fields.update), fields),
    updateMany: (fields) => change(fields.filter, withOperators(fields.update), fields, true),
    replaceOne: (fields) => change(fields.filter, withoutOperators(fields.replacement), fields),
    deleteOne: (fields) => removal(fields.filter, fields, 1),
    deleteMany: (fields) => removal(fields.filter, fields, 0),
  };

  const STATEMENTS = {insert: 'documents', update: 'updates', delete: 'deletes'};
  const SHOWN = {insert: ['nInserted'], update: ['nMatched', 'nUpserted', 'nModified', '_id'], delete: ['nRemoved']};

  class BulkWriteResult {
    writeErrors = [];
    writeConcernErrors = [];
    nInserted = 0;
    nUpserted = 0;
    nMatched = 0;
    nModified = 0;
    nRemoved = 0;
    upserted = [];

    get ok() { return 1; }
    hasWriteErrors() { return this.writeErrors.length !== 0; }
    hasWriteConcernError() { return false; }
    getWriteErrors() { return this.writeErrors; }
    getWriteErrorCount() { return this.writeErrors.length; }
    getUpsertedIds() { return this.upserted; }
    getRawResponse() { return {...this}; }
    tojson(indent, flat) { return tojson({...this}, indent, flat); }
    toString() { return `BulkWriteResult(${this.tojson()})`; }
  }

  class WriteResult {
    #shown;
    #error;

    constructor(kind, {nInserted, nUpserted, nMatched, nModified, nRemoved, upserted: [upsert], writeErrors: [error]}) {
      Object.assign(this, {nInserted, nUpserted, nMatched, nModified, nRemoved}, upsert && {_id: upsert._id});
      this.#error = error && {code: error.code, errmsg: error.errmsg};
      this.#shown = SHOWN[kind];
    }

    get ok() { return 1; }
    get writeError() { return this.#error; }
    hasWriteError() { return this.#error !== undefined; }
    getWriteError() { return this.#error ?? null; }
    hasWriteConcernError() { return false; }
    getWriteConcernError() { return null; }
    getUpsertedId() { return '_id' in this ? {index: 0, _id: this._id} : null; }
    toString() { return `WriteResult(${this.tojson()})`; }

    tojson(indent, flat) {
      const names = [...this.#shown, 'writeError'].filter((name) => this[name] !== undefined);
      return tojson(Object.fromEntries(names.map((name) => [name, this[name]])), indent, flat);
    }
  }

  function commandOf(collection, kind, statements, variables) {
    return {[kind]: collection.getName(), [STATEMENTS[kind]]: statements, ...variables && {let: variables}};
  }

  /** Runs the writes in order, with neighbours of one kind in one command. */
  function attempt(collection, writes, ordered = true) {
    const result = new BulkWriteResult();
    for (let first = 0, end = 0; first < writes.length && !(ordered && result.hasWriteErrors()); first = end) {
      const [kind, , variables] = writes[first];
      const statements = [];
      while (writes[end]?.[0] === kind && end - first < MOST_AT_ONCE) statements.push(writes[end++][1]);
      const reply = run(collection.getDB(), {...commandOf(collection, kind, statements, variables), ordered});
      const {n, nModified = 0, upserted = [], writeErrors = []} = reply;
      result[kind === 'insert' ? 'nInserted' : kind === 'update' ? 'nMatched' : 'nRemoved'] += n - upserted.length;
      result.nUpserted += upserted.length;
      result.nModified += nModified;
      for (const each of upserted) result.upserted.push({...each, index: first + each.index});
      for (const each of writeErrors) result.writeErrors.push({...each, index: first + each.index});
    }
    return result;
  }

  function checked(result) {
    if (!result.hasWriteErrors()) return result;
    throw install(Object.assign(errorOf(result.writeErrors[0]), result), {getWriteErrors: () => result.writeErrors});
  }

  const execute = (collection, writes, ordered) => checked(attempt(collection, writes, ordered));

  let warnings = 0;

  /** For `insert`, `update`, `remove` and `save`, which in the shell of 4.2 go on after a failure. */
  function executeAsLegacy(collection, writes, ordered, asMany = false) {
    const result = attempt(collection, writes, ordered);
    if (!shell.isLegacy) checked(result);
    shell.lastError = result.writeErrors.at(-1)?.errmsg;
    for (const {errmsg} of result.writeErrors) {
      if (++warnings <= 5) native.warn(`mapfold: a write failed: ${errmsg}`);
      if (warnings === 6) native.warn('mapfold: more writes failed, which are not shown');
    }
    return asMany ? result : new WriteResult(writes[0][0], result);
  }

  /** What `initializeOrderedBulkOp` gives. */
  class Bulk {
    #collection;
    #ordered;
    #writes = [];
    #executed = false;

    constructor(collection, ordered) {
      this.#collection = collection;
      this.#ordered = ordered;
    }

    get length() { return this.#writes.length; }

    // The script may change an object again before `execute`.
    #add([kind, statement]) { this.#writes.push([kind, native.copy(statement)]); }

    insert(document) { this.#add(insertion(document)); }

    find(filter) {
      const options = {filter: requiredFilter(filter)};
      const add = (name, field) => (value) => this.#add(WRITES[name]({...options, [field]: value}));
      const set = (name) => (value = true) => {
        options[name] = value;
        return finder;
      };
      const finder = {
        ...Object.fromEntries(['upsert', 'arrayFilters', 'collation', 'hint'].map((name) => [name, set(name)])),
        update: add('updateMany', 'update'),
        updateOne: add('updateOne', 'update'),
        replaceOne: add('replaceOne', 'replacement'),
        remove: add('deleteMany'),
        delete: add('deleteMany'),
        removeOne: add('deleteOne'),
        deleteOne: add('deleteOne'),
      };
      return finder;
    }

    execute() {
      if (this.#executed) throw new Error('a bulk operation cannot be executed again');
      this.#executed = true;
      return execute(this.#collection, this.#writes, this.#ordered);
    }
  }

  Object.assign(shell, {WRITES, insertion, change, removal, withOperators, withoutOperators, execute, executeAsLegacy,
                        commandOf, Bulk, BulkWriteResult, WriteResult});
})
