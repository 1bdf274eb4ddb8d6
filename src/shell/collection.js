// The shell's collections.
(function (native) {
  'use strict';
  const {install, shell} = native;
  const {run, runCommand, documentsOf, cursorOf, explain, unsupported, checkObject, filterOf, DBQuery} = shell;
  const {commandOf} = shell;
  const {WRITES, insertion, change, removal, withOperators, withoutOperators, execute, executeAsLegacy, Bulk} = shell;

  const NAMESPACE_NOT_FOUND = 26;
  const distinctValues = new WeakSet();
  const isOptions = (value) => typeof value === 'object' && value !== null;

  function updateResult({nMatched, nModified, upserted: [upsert]}) {
    const counts = {matchedCount: nMatched, modifiedCount: nModified};
    return {acknowledged: true, ...counts, ...upsert && {upsertedId: upsert._id}};
  }

  function modifyOne(collection, query, how, options = {}) {
    const {projection, sort, upsert, arrayFilters, collation, hint, maxTimeMS, includeResultMetadata} = options;
    if (includeResultMetadata) throw unsupported('includeResultMetadata');
    const fields = {query, ...how, fields: projection, sort, upsert, arrayFilters, collation, hint, maxTimeMS};
    const {returnOriginal = true, returnNewDocument = !returnOriginal} = options;
    const {returnDocument = returnNewDocument ? 'after' : 'before'} = options;
    if (!['before', 'after'].includes(returnDocument)) throw new Error("returnDocument must be 'before' or 'after'");
    return collection.findAndModify({...fields, new: returnDocument === 'after', let: options.let});
  }

  function indexOf(keys, options) {
    const key = typeof keys === 'string' ? {[keys]: 1} : checkObject(keys, "an index's keys");
    return {key, name: Object.entries(key).flat().join('_'), ...isOptions(options) ? options : {unique: options}};
  }

  /** Its methods are the collection's, but give their plans, and change nothing. */
  function explainable(collection, verbosity) {
    const name = collection.getName();
    const plan = (command) => explain(collection.getDB(), command, verbosity);
    const write = ([kind, statement, variables]) => plan(commandOf(collection, kind, [statement], variables));
    return {
      find(...query) {
        const cursor = collection.find(...query);
        const finish = () => cursor.explain(verbosity);
        return install(cursor, {finish, next: finish, toArray: finish, forEach: (visit) => visit(finish()),
                                tojson: (...style) => tojson(finish(), ...style)});
      },
      aggregate: (pipeline, options) => plan({aggregate: name, pipeline, cursor: {}, ...options}),
      count: (query, options) => plan({count: name, query: filterOf(query), ...options}),
      distinct: (key, query, options) => plan({distinct: name, key, query: filterOf(query), ...options}),
      mapReduce: (map, reduce, options) =>
        plan({mapReduce: name, map, reduce, ...isOptions(options) ? options : {out: options}}),
      findAndModify: (fields) => plan({findAndModify: name, ...fields}),
      update: (query, update, options) => write(change(query, update, options, Boolean(options?.multi))),
      remove: (query, justOne) => write(removal(query, justOne, (justOne?.justOne ?? justOne) === true ? 1 : 0)),
    };
  }

  class DBCollection {
    constructor(database, name) {
      install(this, {_db: database, _name: name, _shortName: name, _fullName: `${database}.${name}`});
      return withNamedCollections(this, database, `${name}.`);
    }

    getName() { return this._name; }
    getFullName() { return `${this._db}.${this._name}`; }
    getDB() { return this._db; }
    getMongo() { return this._db.getMongo(); }
    getCollection(name) { return this._db.getCollection(`${this._name}.${name}`); }
    toString() { return this.getFullName(); }
    tojson() { return this.getFullName(); }
    exists() { return this._db.getCollectionInfos({name: this._name})[0] ?? null; }
    isCapped() { return false; }
    drop() { return 'ns' in run(this._db, {drop: this._name}); }
    stats(scale) { return run(this._db, {collStats: this._name, scale: isOptions(scale) ? scale.scale : scale}); }
    dataSize() { return this.stats().size; }
    storageSize() { return this.stats().storageSize; }
    totalSize() { return this.stats().totalSize; }
    explain(verbosity) { return explainable(this, verbosity); }
    totalIndexSize() { return 0; }

    runCommand(name, fields) {
      return runCommand(this._db, typeof name === 'string' ? {[name]: this._name, ...fields} : name);
    }

    renameCollection(name, dropTarget = false) {
      return this._db.adminCommand({renameCollection: this.getFullName(), to: `${this._db}.${name}`, dropTarget});
    }

    insertOne(document) {
      const write = insertion(document);
      execute(this, [write]);
      return {acknowledged: true, insertedId: write[1]._id};
    }

    insertMany(documents, {ordered} = {}) {
      if (!Array.isArray(documents)) throw new TypeError('insertMany takes an array of documents');
      const writes = Array.from(documents, insertion);
      execute(this, writes, ordered);
      return {acknowledged: true, insertedIds: writes.map(([, {_id}]) => _id)};
    }

    updateOne(filter, update, options) {
      return updateResult(execute(this, [WRITES.updateOne({...options, filter, update})]));
    }

    updateMany(filter, update, options) {
      return updateResult(execute(this, [WRITES.updateMany({...options, filter, update})]));
    }

    replaceOne(filter, replacement, options) {
      return updateResult(execute(this, [WRITES.replaceOne({...options, filter, replacement})]));
    }

    deleteOne(filter, options) {
      return {acknowledged: true, deletedCount: execute(this, [removal(filter, options, 1)]).nRemoved};
    }

    deleteMany(filter, options) {
      return {acknowledged: true, deletedCount: execute(this, [removal(filter, options, 0)]).nRemoved};
    }

    bulkWrite(operations, {ordered, let: variables} = {}) {
      const writes = operations.map((operation) => {
        const [name, fields] = Object.entries(checkObject(operation, 'an operation'))[0] ?? [];
        if (!(name in WRITES)) throw new Error(`bulkWrite has no operation ${name}`);
        return WRITES[name]({...fields, let: variables});
      });
      const {nRemoved, nInserted, nMatched, nModified, nUpserted, upserted} = execute(this, writes, ordered);
      const inserted = writes.flatMap(([kind, {_id}], index) => kind === 'insert' ? [[index, _id]] : []);
      const result = {acknowledged: true, deletedCount: nRemoved, insertedCount: nInserted, matchedCount: nMatched,
                      upsertedCount: nUpserted, insertedIds: Object.fromEntries(inserted),
                      upsertedIds: Object.fromEntries(upserted.map(({index, _id}) => [index, _id]))};
      return install(result, {modifiedCount: nModified});
    }

    initializeOrderedBulkOp() { return new Bulk(this, true); }
    initializeUnorderedBulkOp() { return new Bulk(this, false); }

    insert(documents, options) {
      const many = Array.isArray(documents);
      return executeAsLegacy(this, Array.from(many ? documents : [documents], insertion), options?.ordered, many);
    }

    update(query, update, upsert, multi) {
      const options = isOptions(upsert) ? upsert : {upsert, multi};
      return executeAsLegacy(this, [change(query, update, options, Boolean(options.multi))]);
    }

    remove(query, justOne) {
      const options = isOptions(justOne) ? justOne : {justOne};
      return executeAsLegacy(this, [removal(query, options, options.justOne ? 1 : 0)]);
    }

    save(document) {
      const {_id} = checkObject(document, 'a document');
      if (_id !== undefined) return this.update({_id: {$eq: _id}}, withoutOperators(document), {upsert: true});
      document._id = ObjectId();
      return this.insert(document);
    }

    findAndModify(fields) { return run(this._db, {findAndModify: this._name, ...fields}).value; }
    findOneAndUpdate(query, to, options) { return modifyOne(this, query, {update: withOperators(to)}, options); }
    findOneAndReplace(query, by, options) { return modifyOne(this, query, {update: withoutOperators(by)}, options); }
    findOneAndDelete(query, options) { return modifyOne(this, query, {remove: true}, options); }

    /** mongosh takes an object of options as the third argument. */
    find(query, projection, limit, skip) {
      const {$query: filter, $orderby: sort, ...others} = query?.$query !== undefined ? query : {$query: query};
      // Such as $hint and $min. The command refuses those that it does not know.
      const modifiers = Object.fromEntries(Object.entries(others).map(([name, value]) => [name.slice(1), value]));
      const cursor = new DBQuery(this._db, {find: this._name, filter: filterOf(filter), projection, sort, ...modifiers,
                                            ...native.isPlain(limit) && limit});
      return native.isPlain(limit) ? cursor : cursor.limit(limit).skip(skip);
    }

    findOne(query, projection, options) {
      return this.find(query, projection, native.isPlain(options) ? options : 0).limit(1).tryNext();
    }

    count(query, options) { return +run(this._db, {count: this._name, query: filterOf(query), ...options}).n; }
    countDocuments(query, options) { return this.count(query, options); }
    estimatedDocumentCount(options) { return this.count({}, options); }

    distinct(key, query, options) {
      const {cursor} = run(this._db, {distinct: this._name, key, query: filterOf(query), ...options, cursor: {}});
      const values = [...documentsOf(this._db, cursor)];
      distinctValues.add(values);
      return values;
    }

    aggregate(...stages) {
      const [pipeline, options] = Array.isArray(stages[0]) ? stages : [stages];
      return cursorOf(this._db, {aggregate: this._name, pipeline, cursor: {}, ...options});
    }

    mapReduce(map, reduce, options) {
      if (options === undefined) throw new Error('mapReduce needs a third argument, such as {out: {inline: 1}}');
      const fields = typeof options === 'string' ? {out: options} : options;
      const reply = run(this._db, {mapReduce: this._name, map, reduce, ...fields});
      const output = () => {
        const {db = this._db.getName(), collection = reply.result} = reply.result;
        return this._db.getSiblingDB(db).getCollection(collection);
      };
      return install(reply, {
        find: (...query) => reply.results ?? output().find(...query),
        drop: () => !reply.results && output().drop(),
        convertToSingleObject: () => Object.fromEntries(Array.from(reply.find(), ({_id, value}) => [_id, value])),
      });
    }

    createIndexes(keys, options) {
      return run(this._db, {createIndexes: this._name, indexes: keys.map((each) => indexOf(each, options))});
    }

    createIndex(keys, options) { return this.createIndexes([keys], options); }
    ensureIndex(keys, options) { return this.createIndex(keys, options); }
    dropIndex(index) { return this.exists() ? run(this._db, {dropIndexes: this._name, index}) : {ok: 1}; }
    dropIndexes(index = '*') { return this.dropIndex(index); }
    getIndexKeys() { return this.getIndexes().map(({key}) => key); }
    getIndices() { return this.getIndexes(); }

    getIndexes() {
      try {
        return cursorOf(this._db, {listIndexes: this._name}).toArray();
      } catch (error) {
        if (error.code === NAMESPACE_NOT_FOUND) return [];
        throw error;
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
    const named = new Map();
    function collection(name) {
      if (named.size === 100) named.clear();
      if (!named.has(name)) named.set(name, new DBCollection(database ?? proxy, prefix + name));
      return named.get(name);
    }
    const proxy = new Proxy(callable, {
      get: (_, key) => isName(key) ? collection(key) : object[key],
      set: (_, key, value) => Reflect.set(object, key, value),
      apply() { throw unsupported(`db.${object._name}()`); },
    });
    return proxy;
  }

  Object.assign(shell, {DBCollection, withNamedCollections, distinctValues});
})
