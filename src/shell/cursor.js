// The shell's cursors.
(function (native) {
  'use strict';
  const {install, shell} = native;
  const {run, documentsOf, explain} = shell;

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
    const reply = run(database, command);
    if (command.explain) return reply;
    return install(new DBCommandCursor(() => documentsOf(database, reply.cursor)),
                   {explain: (verbosity) => explain(database, command, verbosity)});
  }

  class DBQuery extends DBCommandCursor {
    #database;
    #command;

    constructor(database, command) {
      super(() => documentsOf(database, run(database, command).cursor));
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
    /** A negative size asks for one batch, and no more. */
    batchSize(size) { return size < 0 ? this.limit(Math.min(-size, this.#command.limit || Infinity)) : this; }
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
    explain(verbosity) { return explain(this.#database, this.#command, verbosity); }
    length() { return this.toArray().length; }
    size() { return this.count(true); }

    count(withSkipAndLimit) {
      const {find, filter, skip, limit, maxTimeMS, collation, hint} = this.#command;
      const slice = withSkipAndLimit ? {skip, limit} : {};
      return +run(this.#database, {count: find, query: filter, maxTimeMS, collation, hint, ...slice}).n;
    }
  }

  DBQuery.Option = {tailable: 2, slaveOk: 4, oplogReplay: 8, noTimeout: 16, awaitData: 32, exhaust: 64, partial: 128};
  // These tune a server.
  for (const name of ['noCursorTimeout', 'comment', 'readPref', 'readConcern', 'allowDiskUse', 'snapshot']) {
    install(DBQuery.prototype, {[name]() { return this; }});
  }

  Object.assign(shell, {DBCommandCursor, DBQuery, cursorOf});
})
