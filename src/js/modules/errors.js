// The wording of uncaught exceptions.
(function (native) {
  'use strict';

  /** Users' code by file name, for messages. `title` is empty where the engine names the function already. */
  const sources = new Map();
  native.addSource = (file, title, text) => sources.set(file, {title, text});

  native.explain = (thrown, stackOfThrow = '') => {
    const isError = thrown instanceof Error;
    const what = isError ? `${thrown.name}: ${thrown.message}` : `uncaught exception: ${tojson(thrown, '', true)}`;
    const frames = isError ? `@${thrown.fileName}:${thrown.lineNumber}:0\n${thrown.stack}` : stackOfThrow;
    for (const [, file, line] of frames.matchAll(/@(.*):(\d+):\d+$/gm)) {
      if (!sources.has(file)) continue;
      const {title, text} = sources.get(file);
      const lines = text.trimEnd().split(/\r\n|[\r\n\u2028\u2029]/);
      const number = Math.min(line, lines.length);
      // The failure of a script's job has a line quoted already, and that is the one at fault.
      const [, cause = what, quoted = lines[number - 1]] = /^(.*)\n {4}(.*)$/.exec(what) ?? [];
      return native.quoteLine(`${title}${number}: ${cause}`, quoted.trim());
    }
    return native.quoteLine(what, '');
  };
})
