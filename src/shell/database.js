// The shell's `Mongo` and `DB`.
(function (native) {
  'use strict';
  const {install, shell} = native;
  const {run, runCommand, cursorOf, DBCollection, withNamedCollections} = shell;

  /** Of "mongodb://user:password@host:port/database?options", in which all but one part may be left out. */
  function parseAddress(address) {
    const [, host, port = '27017', database] =
        /^(?:mongodb(?:\+srv)?:\/\/)?(?:[^/]*@)?([^/?]*?)(?::(\d+))?(?:\/([^?]+)?)?(?:\?.*)?$/s.exec(address);
    return {host: `${['', 'localhost'].includes(host) ? '127.0.0.1' : host}:${port}`, database};
  }

  /** Nothing connects: the host is only a name. */
  function Mongo(address = '') {
    return Object.assign(Object.create(Mongo.prototype), {host: parseAddress(String(address)).host});
  }

  install(Mongo.prototype, {
    getDB(name) { return new DB(this, name); },
    getCollection(name) { return this.getDB(name.split('.')[0]).getCollection(name.slice(name.indexOf('.') + 1)); },
    getDBs() { return run(this.getDB('admin'), {listDatabases: 1}); },
    getDBNames() { return this.getDBs().databases.map(({name}) => name); },
    adminCommand(command) { return runCommand(this.getDB('admin'), command); },
    toString() { return `connection to ${this.host}`; },
    tojson() { return this.toString(); },
  });

  function connect(address) {
    const {host, database} = parseAddress(/[/:]/.test(address) ? address : `/${address}`);
    return Mongo(host).getDB(database ?? 'test');
  }

  class DB {
    constructor(mongo, name) {
      if (typeof name !== 'string') throw new TypeError("a database's name must be a string");
      install(this, {_mongo: mongo, _name: name});
      return withNamedCollections(this, null, '');
    }

    getName() { return this._name; }
    getMongo() { return this._mongo; }
    toString() { return this._name; }
    tojson() { return this._name; }
    getSiblingDB(name) { return this._mongo.getDB(name); }
    getSisterDB(name) { return this.getSiblingDB(name); }
    getCollection(name) { return new DBCollection(this, String(name)); }
    getCollectionInfos(filter, nameOnly) { return cursorOf(this, {listCollections: 1, filter, nameOnly}).toArray(); }
    getCollectionNames() { return this.getCollectionInfos({}, true).map(({name}) => name); }
    aggregate(pipeline, options) { return cursorOf(this, {aggregate: 1, pipeline, cursor: {}, ...options}); }
    runCommand(command) { return runCommand(this, command); }
    adminCommand(command) { return this._mongo.adminCommand(command); }
    createCollection(name, options) { return this.runCommand({create: name, ...options}); }
    createView(name, viewOn, pipeline) { return this.createCollection(name, {viewOn, pipeline}); }
    dropDatabase() { return run(this, {dropDatabase: 1}); }
    stats(scale) { return run(this, {dbStats: 1, scale: scale?.scale ?? scale}); }
    serverBuildInfo() { return run(this, {buildInfo: 1}); }
    version() { return this.serverBuildInfo().version; }
    getLastError() { return shell.lastError ?? null; }

    loadServerScripts() {
      for (const {_id, value} of this.system.js.find()) {
        globalThis[_id] = value instanceof Code ? native.evaluate(`(${value.code}\n)`, `system.js/${_id}`) : value;
      }
    }
  }

  // These choose among a server's replicas.
  for (const name of ['setSlaveOk', 'setSecondaryOk', 'setReadPref', 'setWriteConcern']) {
    for (const prototype of [Mongo.prototype, DB.prototype]) install(prototype, {[name]() {}});
  }

  Object.assign(shell, {Mongo, DB, connect});
})
