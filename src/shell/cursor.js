// The shell's cursors.
(function (native) {
  'use strict';
  const {install, isPlain, shell} = native;
  const {run, documentsOf, unsupported} = shell;

  /** Gives a function that keeps or removes the fields that a projection names. */
  function projector(projection) {
    const entries = Object.entries(projection ?? {});
    if (entries.length === 0) return (document) => document;
    const isFlag = (value) => typeof value === 'number' || typeof value === 'boolean';
    if (entries.some(([path, flag]) => !isFlag(flag) || path.includes('$'))) {
      throw unsupported('a projection with anything but 0 and 1');
    }
    const others = entries.filter(([path]) => path !== '_id');
    const keeps = Boolean((others[0] ?? entries[0])[1]);
    if (others.some(([, flag]) => Boolean(flag) !== keeps)) throw new Error('a projection cannot mix 0 and 1');
    const named = others.map(([path]) => path.split('.'));
    if (Boolean(projection._id ?? true) === keeps) named.push(['_id']);

    const hasFields = (value) => isPlain(value) || Array.isArray(value);
    function project(value, paths) {
      if (Array.isArray(value)) {
        return value.filter((item) => !keeps || hasFields(item)).map((item) => project(item, paths));
      }
      if (!isPlain(value)) return value;
      const fields = Object.entries(value).flatMap(([name, inner]) => {
        const rests = paths.filter(([first]) => first === name).map((path) => path.slice(1));
        if (rests.some((rest) => rest.length === 0)) return keeps ? [[name, inner]] : [];
        if (rests.length === 0 || !hasFields(inner)) return keeps ? [] : [[name, inner]];
        return [[name, project(inner, rests)]];
      });
      return native.dress(Object.fromEntries(fields), fields.map(([name]) => name));
    }
    return (document) => project(document, named);
  }

  class DBCommandCursor {
    #open;
    #documents = null;
    #next;
    #array;

    /** `open` gives an iterator, and is called when the first document is needed. */
    constructor(open) { this.#open = open; }

    get _isOpen() { return this.#documents !== null; }

    hasNext() {
      if (this.#documents === null) {
        this.#documents = this.#open();
        this.#next = this.#documents.next();
      }
      return !this.#next.done;
    }

    next() {
      if (!this.hasNext()) throw new Error('the cursor has no more documents');
      const {value} = this.#next;
      this.#next = this.#documents.next();
      return value;
    }

    close() {
      this.#documents ??= [].values();
      this.#documents.return?.();
      this.#next = {done: true};
    }

    * [Symbol.iterator]() { while (this.hasNext()) yield this.next(); }
    tryNext() { return this.hasNext() ? this.next() : null; }
    isExhausted() { return !this.hasNext(); }
    isClosed() { return this._isOpen && !this.hasNext(); }
    forEach(visit) { for (const document of this) visit(document); }
    map(change) { return install(Array.from(this, (document) => change(document)), {toArray() { return this; }}); }
    toArray() { return this.#array ??= [...this]; }
    pretty() { return this; }
    batchSize() { return this; }
    tojson(indent, flat) { return tojson(this.toArray(), indent, flat); }

    itcount() {
      let count = 0;
      for (; this.hasNext(); this.next()) count++;
      return count;
    }
  }

  // `db.c.find()[0]`
  Object.setPrototypeOf(DBCommandCursor.prototype, new Proxy({}, {
    get: (target, key, cursor) => /^\d+$/.test(String(key)) ? cursor.toArray()[key] : target[key],
  }));

  /** Runs a command that answers with a cursor. */
  function cursorOf(database, command) {
    const {cursor} = run(database, command);
    return new DBCommandCursor(() => documentsOf(database, cursor));
  }

  class DBQuery extends DBCommandCursor {
    #database;
    #command;

    constructor(database, command) {
      super(function* () {
        const {projection, ...rest} = command;
        const project = projector(projection);
        for (const document of documentsOf(database, run(database, rest).cursor)) yield project(document);
      });
      this.#database = database;
      this.#command = command;
    }

    #set(fields) {
      if (this._isOpen) throw new Error('the cursor has been read already');
      Object.assign(this.#command, fields);
      return this;
    }

    sort(sort) { return this.#set({sort}); }
    limit(count) { return this.#set({limit: Math.trunc(Math.abs(count ?? 0))}); }
    skip(count) { return this.#set({skip: Math.trunc(count ?? 0)}); }
    projection(projection) { return this.#set({projection}); }
    hint(hint) { return this.#set({hint}); }
    maxTimeMS(maxTimeMS) { return this.#set({maxTimeMS}); }
    collation(collation) { return this.#set({collation}); }
    min(min) { return this.#set({min}); }
    max(max) { return this.#set({max}); }
    tailable(awaitData = true) { return this.#set({tailable: true, awaitData}); }
    addOption(flags) { return flags & DBQuery.Option.tailable ? this.tailable() : this; }
    clone() { return new DBQuery(this.#database, {...this.#command}); }
    explain() { throw unsupported('explain'); }
    length() { return this.toArray().length; }
    size() { return this.count(true); }

    count(withSkipAndLimit) {
      const {find, filter, skip, limit, maxTimeMS, collation} = this.#command;
      const slice = withSkipAndLimit ? {skip, limit} : {};
      return +run(this.#database, {count: find, query: filter, maxTimeMS, collation, ...slice}).n;
    }
  }

  DBQuery.Option = {tailable: 2, slaveOk: 4, oplogReplay: 8, noTimeout: 16, awaitData: 32, exhaust: 64, partial: 128};
  // These tune a server.
  for (const name of ['noCursorTimeout', 'comment', 'readPref', 'readConcern', 'allowDiskUse', 'snapshot']) {
    install(DBQuery.prototype, {[name]() { return this; }});
  }

  Object.assign(shell, {DBCommandCursor, DBQuery, cursorOf});
})
