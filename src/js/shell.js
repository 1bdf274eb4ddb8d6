// The mongo shell's `db`, on the calls that script.cpp provides.
(function (native) {
  'use strict';
  const {install, isPlain} = native;

  let script;

  // As in the shell, runCommand answers a failure with {ok: 0}. If the script goes on without a look at that, it would
  // seem to have worked, so the next use of the database throws it, or the script's end does.
  let unnoticed = null;

  function raiseUnnoticed() {
    const error = unnoticed;
    unnoticed = null;
    if (error !== null) throw error;
  }

  let nameInUse;

  /** The one folder serves as the first database that the script uses. A second would be mixed up with it. */
  function enter(databaseName) {
    raiseUnnoticed();
    nameInUse ??= databaseName;
    if (databaseName !== nameInUse) throw unsupported(`a second database (${databaseName}, after ${nameInUse})`);
  }

  function host(collection, call, ...parts) {
    enter(collection.getDB().getName());
    return native[call](collection.getName(), ...parts);
  }

  function unsupported(what) {
    return new Error(`${what} is not supported: mapfold runs mapReduce, and can insert, find, count and drop`);
  }

  function* documentsOf(batches) {
    for (const batch of batches) yield* Array.isArray(batch) ? batch : native.fetch(batch);
  }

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

  class DBQuery {
    #collection;
    #query;
    #project;
    #sort = null;
    #limit = 0;
    #skip = 0;
    #documents = null;
    #next;
    #array;

    constructor(collection, query, projection) {
      this.#collection = collection;
      this.#query = query;
      this.#project = projector(projection);
    }

    #change(apply) {
      if (this.#documents !== null) throw new Error('the cursor has been read already');
      apply();
      return this;
    }

    get #end() { return this.#limit && this.#limit + this.#skip; }

    sort(order) { return this.#change(() => { this.#sort = order; }); }
    limit(count) { return this.#change(() => { this.#limit = Math.abs(count); }); }
    skip(count) { return this.#change(() => { this.#skip = Math.max(count, 0); }); }
    pretty() { return this; }
    batchSize() { return this; }
    noCursorTimeout() { return this; }
    close() {}

    hasNext() {
      if (this.#documents === null) {
        this.#documents = documentsOf(host(this.#collection, 'find', this.#query, this.#sort, this.#end));
        for (let i = 0; i <= this.#skip && !this.#next?.done; i++) this.#next = this.#documents.next();
      }
      return !this.#next.done;
    }

    next() {
      if (!this.hasNext()) throw new Error('the cursor has no more documents');
      const {value} = this.#next;
      this.#next = this.#documents.next();
      return this.#project(value);
    }

    * [Symbol.iterator]() { while (this.hasNext()) yield this.next(); }
    forEach(visit) { for (const document of this) visit(document); }
    map(change) { return install(Array.from(this, (document) => change(document)), {toArray() { return this; }}); }
    toArray() { return this.#array ??= [...this]; }
    length() { return this.toArray().length; }
    itcount() { return this.length(); }
    size() { return this.count(true); }
    tojson(indent, flat) { return tojson(this.toArray(), indent, flat); }

    count(withSkipAndLimit) {
      const count = host(this.#collection, 'count', this.#query, null, withSkipAndLimit ? this.#end : 0);
      return withSkipAndLimit ? Math.max(count - this.#skip, 0) : count;
    }
  }

  // `db.c.find()[0]`
  Object.setPrototypeOf(DBQuery.prototype, new Proxy({}, {
    get: (target, key, cursor) => /^\d+$/.test(String(key)) ? cursor.toArray()[key] : target[key],
  }));

  /** A function's text, on the lines that it has in the script, so that errors name those. */
  function inPlace(value) {
    if (typeof value !== 'function') return value instanceof Code ? value.code : value;
    const before = script.slice(0, Math.max(script.indexOf(String(value)), 0));
    return before.replace(/[^\n]/g, '') + value;
  }

  function runMapReduce(collection, {mapReduce, mapreduce, ...fields}) {
    const command = {mapReduce: collection.getName(), ...fields};
    for (const step of ['map', 'reduce', 'finalize']) {
      if (step in command) command[step] = inPlace(command[step]);
    }
    if (command.out?.db !== undefined) {
      enter(collection.getDB().getName());
      enter(command.out.db);
      command.out = {...command.out};
      delete command.out.db;
    }
    for (const key of Object.keys(command)) {
      if (command[key] === undefined) delete command[key];
    }
    const reply = host(collection, 'mapReduce', command);
    if (reply.results) reply.results = [...documentsOf(reply.results)];
    return reply;
  }

  function checkObject(value, what) {
    if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value;
    throw new TypeError(`${what} must be an object`);
  }

  const filterOf = (query) => query instanceof ObjectId ? {_id: query} : checkObject(query ?? {}, 'a query');

  const distinctValues = new WeakSet();

  class DBCollection {
    constructor(database, name) {
      install(this, {_db: database, _name: name});
      return withNamedCollections(this, database, `${name}.`);
    }

    getName() { return this._name; }
    getFullName() { return `${this._db}.${this._name}`; }
    getDB() { return this._db; }
    toString() { return this.getFullName(); }
    tojson() { return this.getFullName(); }
    exists() { return this._db.getCollectionNames().includes(this._name) ? {name: this._name} : null; }
    drop() { return host(this, 'drop'); }

    insertOne(document) {
      const idIsNew = checkObject(document, 'a document')._id === undefined;
      const _id = idIsNew ? ObjectId() : document._id;
      if (Array.isArray(_id)) throw new Error('an _id cannot be an array');
      const names = ['_id', ...Object.keys(document).filter((name) => name !== '_id')];
      if (!host(this, 'insert', native.dress({...document, _id}, names), idIsNew)) {
        const message = `E11000 duplicate key error collection: ${this} dup key: ${tojson({_id}, '', true)}`;
        throw Object.assign(new Error(message), {code: 11000});
      }
      return {acknowledged: true, insertedId: _id};
    }

    insertMany(documents) {
      if (!Array.isArray(documents)) throw new TypeError('insertMany takes an array of documents');
      return {acknowledged: true, insertedIds: documents.map((document) => this.insertOne(document).insertedId)};
    }

    insert(documents) { return install({nInserted: this.insertMany([documents].flat()).insertedIds.length}, {ok: 1}); }
    save(document) { return this.insert(document); }

    find(query, projection) { return new DBQuery(this, filterOf(query), projection); }
    findOne(query, projection) { return this.find(query, projection).limit(1).toArray()[0] ?? null; }
    countDocuments(query, {skip = 0, limit = 0} = {}) { return this.find(query).skip(skip).limit(limit).size(); }
    count(query, options) { return this.countDocuments(query, options); }
    estimatedDocumentCount() { return this.countDocuments(); }

    distinct(path, query) {
      if (typeof path !== 'string') throw new TypeError("distinct takes a field's name");
      const values = Array.from(documentsOf(host(this, 'distinct', filterOf(query), path)), ({_id}) => _id);
      distinctValues.add(values);
      return values;
    }

    /** Every query scans, so an index has nothing to do, unless it is there to refuse or remove documents. */
    createIndex(keys, options) {
      if (options?.unique || options?.expireAfterSeconds !== undefined) throw unsupported('a unique or TTL index');
      return {ok: 1};
    }

    ensureIndex(keys, options) { return this.createIndex(keys, options); }

    mapReduce(map, reduce, options) {
      if (options === undefined) throw new Error('mapReduce needs a third argument, such as {out: {inline: 1}}');
      const reply = runMapReduce(this, {map, reduce, ...typeof options === 'string' ? {out: options} : options});
      const output = () => this._db.getCollection(reply.result);
      return install(reply, {
        find: (...query) => reply.results ?? output().find(...query),
        drop: () => !reply.results && output().drop(),
        convertToSingleObject: () => Object.fromEntries(Array.from(reply.find(), ({_id, value}) => [_id, value])),
      });
    }
  }

  const COMMANDS = {
    __proto__: null,
    mapReduce: runMapReduce,
    mapreduce: runMapReduce,
    count: (collection, {query, skip, limit}) => ({n: collection.countDocuments(query, {skip, limit})}),
    distinct: (collection, {key, query}) => ({values: collection.distinct(key, query)}),
    insert: (collection, {documents}) => ({n: collection.insertMany(documents).insertedIds.length}),
    create: (collection) => void host(collection, 'create'),
    drop: (collection) => void collection.drop(),
    ping() {},
  };

  class DB {
    constructor(name) {
      install(this, {_name: name});
      return withNamedCollections(this, this, '');
    }

    getName() { return this._name; }
    toString() { return this._name; }
    tojson() { return this._name; }
    getCollection(name) { return new DBCollection(this, String(name)); }
    getCollectionNames() { return host(this.getCollection(''), 'list'); }
    createCollection(name) { return this.runCommand({create: name}); }
    getSiblingDB(name) { return new DB(name); }

    runCommand(command) {
      raiseUnnoticed();
      if (typeof command === 'string') command = {[command]: 1};
      const [name, target] = Object.entries(checkObject(command, 'a command'))[0] ?? [];
      if (!(name in COMMANDS)) throw unsupported(`the command ${name}`);
      try {
        return {...COMMANDS[name](this.getCollection(target), command), ok: 1};
      } catch (error) {
        unnoticed = error;
        return new Proxy({ok: 0, errmsg: error.message, ...error.code ? {code: error.code} : {}}, {
          get(reply, key) {
            if (unnoticed === error && Object.hasOwn(reply, key)) unnoticed = null;
            return reply[key];
          },
        });
      }
    }
  }

  /**
   * Any name that is no method is a collection. A collection is callable only so that a method that the shell has, and
   * we lack, says so.
   */
  function withNamedCollections(object, database, prefix) {
    const isName = (key) => typeof key === 'string' && !(key in object) && key !== 'then' && key !== 'toJSON';
    const callable = Object.setPrototypeOf(() => {}, Object.getPrototypeOf(object));
    return new Proxy(callable, {
      get: (_, key) => isName(key) ? new DBCollection(database, prefix + key) : object[key],
      apply() { throw unsupported(`db.${object._name}()`); },
    });
  }

  let lastValue;

  native.run = (source, file, databaseName) => {
    install(globalThis, {
      db: new DB(databaseName),
      use(name) { globalThis.db = new DB(name); },
      load(path) {
        throw new Error(`load is not supported, as JavaScript reads no files: cat ${path} ${file} | mapfold script -`);
      },
      quit(status = 0) {
        raiseUnnoticed();
        native.quit(status);
      },
      DB,
      DBCollection,
      DBQuery,
    });
    native.addSource(file, `${file}:`, source);
    // The shell's prompt takes `use NAME`, which is no JavaScript.
    script = source.replace(/^use[ \t]+([\w-]+);?[ \t]*$/gm, 'use("$1");');
    lastValue = native.evaluate(script, file);
  };

  /** A script that was written for the prompt ends with what it wants to see. */
  native.finish = () => {
    raiseUnnoticed();
    if (lastValue instanceof DBQuery) lastValue.forEach(printjson);
    else if (distinctValues.has(lastValue)) printjson(lastValue);
    else if (isPlain(lastValue) && lastValue.ok === 1 && Array.isArray(lastValue.results)) printjson(lastValue);
  };
})
