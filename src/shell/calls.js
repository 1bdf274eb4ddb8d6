// How the shell sends commands to the session, and what becomes of their failures.
(function (native) {
  'use strict';

  // As in the shell, runCommand answers a failure with {ok: 0}. If the script goes on without a look at that, it would
  // seem to have worked, so the next use of the database throws it, or the script's end does.
  let unnoticed = null;

  function raiseUnnoticed() {
    const error = unnoticed;
    unnoticed = null;
    if (error !== null) throw error;
  }

  function errorOf({errmsg, code, codeName}) {
    return Object.assign(new Error(errmsg), {errmsg, code}, codeName === undefined ? {} : {codeName});
  }

  function unsupported(what) { return new Error(`${what} is not supported`); }

  function checkObject(value, what) {
    if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value;
    throw new TypeError(`${what} must be an object`);
  }

  /** A bare value is an `_id`. */
  function filterOf(query) {
    const isId = query instanceof ObjectId || (typeof query === 'string' && /^[0-9a-f]{24}$/i.test(query));
    if (isId) return {_id: ObjectId(query)};
    if (typeof query === 'string' || typeof query === 'function') return {$where: query};
    return checkObject(query ?? {}, 'a query');
  }

  /** A function's text, on the lines that it has in the script, so that errors name those. */
  function inPlace(value) {
    if (value instanceof Code && value.scope !== undefined) return {$code: value.code, $scope: value.scope};
    if (typeof value !== 'function') return value;
    const {script} = native.shell;
    return script.slice(0, Math.max(script.indexOf(String(value)), 0)).replace(/[^\n]/g, '') + value;
  }

  let serverInUse;

  /** The reply, whatever it says. */
  function send(database, command) {
    raiseUnnoticed();
    // The folder stands for one server. A script that copies between two must not take them for the same.
    const server = database.getMongo().host;
    serverInUse ??= server;
    if (server !== serverInUse) throw unsupported(`a second server (${server}, after ${serverInUse})`);
    if (!('mapReduce' in command || 'mapreduce' in command)) return native.command(database.getName(), command);

    // With a cursor, inline results have no limit.
    const job = {...command, cursor: {}};
    for (const key of Object.keys(job)) {
      if (job[key] === undefined) delete job[key];
      else if (['map', 'reduce', 'finalize'].includes(key)) job[key] = inPlace(job[key]);
    }
    if (native.isPlain(job.scope)) {
      const withScope = ([name, value]) => [name, value instanceof Code ? inPlace(value) : value];
      job.scope = Object.fromEntries(Object.entries(job.scope).map(withScope));
    }
    const {cursor, ...reply} = native.command(database.getName(), job);
    return cursor === undefined ? reply : {results: [...documentsOf(database, cursor)], ...reply};
  }

  /** The reply of a command that worked, though single writes may have failed. */
  function run(database, command) {
    const reply = send(database, command);
    if (reply.ok !== 1) throw errorOf(reply);
    return reply;
  }

  function explain(database, command, level) {
    const verbosity = typeof level === 'string' ? level : level ? 'allPlansExecution' : 'queryPlanner';
    return run(database, {explain: command, verbosity});
  }

  function runCommand(database, command) {
    const reply = send(database, typeof command === 'string' ? {[command]: 1} : checkObject(command, 'a command'));
    if (reply.ok === 1 && reply.writeErrors === undefined) return reply;
    const error = unnoticed = errorOf(reply.writeErrors?.[0] ?? reply);
    return new Proxy(reply, {
      get(_, key) {
        if (unnoticed === error && Object.hasOwn(reply, key)) unnoticed = null;
        return reply[key];
      },
    });
  }

  /** Leaving it early closes the cursor. */
  function* documentsOf(database, {firstBatch, id, ns}) {
    const collection = ns.slice(database.getName().length + 1);
    try {
      yield* firstBatch;
      while (+id !== 0) {
        const {cursor} = run(database, {getMore: id, collection, batchSize: 1000});
        id = cursor.id;
        yield* cursor.nextBatch;
      }
    } finally {
      if (+id !== 0) native.command(database.getName(), {killCursors: collection, cursors: [id]});
    }
  }

  native.shell = {raiseUnnoticed, errorOf, unsupported, checkObject, filterOf, run, runCommand, explain, documentsOf};
})
