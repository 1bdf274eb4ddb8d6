// Puts Date's local times in the job's time zone. The engine's own is the process's, which all jobs share.
(function (native) {
  'use strict';
  const {install} = native;
  const EngineDate = Date;
  const original = Object.create(null, Object.getOwnPropertyDescriptors(Date.prototype));
  const MINUTE = 60000;
  const DAY = 1440 * MINUTE;

  /** By day: its offset, or null if that changes within it. A call to C++ takes longer than most maps do. */
  const offsets = new Map();
  function offsetAt(millis) {
    if (Number.isNaN(millis)) return NaN;
    const day = Math.floor(millis / DAY);
    if (!offsets.has(day)) {
      if (offsets.size > 40000) offsets.clear();
      const offset = native.offsetAt(day * DAY);
      offsets.set(day, offset === native.offsetAt((day + 1) * DAY) ? offset : null);
    }
    return offsets.get(day) ?? native.offsetAt(millis);
  }

  const millisOf = (date) => original.getTime.call(date);
  const toUtc = (local) => Number.isNaN(local) ? NaN : native.toUtc(local);
  /** A date whose parts in UTC are the local ones of `date`. */
  const clockOf = (date) => new EngineDate(millisOf(date) + offsetAt(millisOf(date)));

  /** An ISO date alone is in UTC, and other text may name its zone. */
  const ABSOLUTE = /^([+-]\d\d)?\d{4}(-\d\d){0,2}$|\dZ|\b(Z|UTC?|GMT|[ECMP][SD]T)\b|(:[\d.]+( ?[AP]M)? ?|\d )[+-]\d/i;
  /** After these, the engine takes no other name for UTC than Z. */
  const LIKE_ISO = /^[+-]?\d{4,}-\d\d?-\d\d?[T ]\d/;

  function parse(written) {
    const text = String(written).replace(/^\d{4}-\d\d?-\d\d?$/, (day) => day.replace(/\b\d\b/g, '0$&'));
    if (ABSOLUTE.test(text)) return EngineDate.parse(text);
    return toUtc(EngineDate.parse(text + (LIKE_ISO.test(text) || /\dT\d/.test(text) ? 'Z' : ' UTC')));
  }

  function textOf(date, format) {
    if (Number.isNaN(millisOf(date))) return 'Invalid Date';
    const [weekday, day, month, year, time] = original.toUTCString.call(clockOf(date)).split(/,? /);
    const minutes = Math.trunc(offsetAt(millisOf(date)) / MINUTE);
    const digits = String(Math.trunc(Math.abs(minutes) / 60) * 100 + Math.abs(minutes) % 60).padStart(4, '0');
    const zone = `GMT${minutes < 0 ? '-' : '+'}${digits}${minutes === 0 ? ' (UTC)' : ''}`;
    return format(`${weekday} ${month} ${day} ${year}`, `${time} ${zone}`);
  }

  function replaceMethods() {
    for (const part of ['FullYear', 'Month', 'Date', 'Day', 'Hours', 'Minutes', 'Seconds', 'Milliseconds']) {
      const [get, set] = [original[`getUTC${part}`], original[`setUTC${part}`]];
      install(Date.prototype, {[`get${part}`]() { return get.call(clockOf(this)); }});
      if (set === undefined) continue;
      install(Date.prototype, {
        [`set${part}`](...parts) { return original.setTime.call(this, toUtc(set.apply(clockOf(this), parts))); },
      });
    }
    for (const name of ['toLocaleString', 'toLocaleDateString', 'toLocaleTimeString']) {
      install(Date.prototype, {
        [name](...parts) {
          if (parts.length === 0 || parts[1]?.timeZone !== undefined) return original[name].apply(this, parts);
          return original[name].call(clockOf(this), parts[0], {...parts[1], timeZone: 'UTC'});
        },
      });
    }
    install(Date.prototype, {
      getYear() { return this.getFullYear() - 1900; },
      setYear(year) { return this.setFullYear(year >= 0 && year < 100 ? 1900 + Math.trunc(year) : year); },
      getTimezoneOffset() { return 0 - offsetAt(millisOf(this)) / MINUTE; },
      toString() { return textOf(this, (day, time) => `${day} ${time}`); },
      toDateString() { return textOf(this, (day) => day); },
      toTimeString() { return textOf(this, (day, time) => time); },
    });
  }

  native.useZone = (isUtc) => {
    // The engine's own methods are much quicker, and servers mostly run in UTC.
    const samples = [0, Date.UTC(2024, 0), Date.UTC(2024, 6)];
    if (isUtc && samples.every((millis) => new Date(millis).getTimezoneOffset() === 0)) return;
    replaceMethods();
    const ZonedDate = new Proxy(EngineDate, {
      apply: () => new EngineDate().toString(),
      get: (target, name) => name === 'parse' ? parse : target[name],
      construct(target, parts, subclass) {
        if (parts.length > 1) return Reflect.construct(target, [toUtc(target.UTC(...parts))], subclass);
        return Reflect.construct(target, typeof parts[0] === 'string' ? [parse(parts[0])] : parts, subclass);
      },
    });
    install(Date.prototype, {constructor: ZonedDate});
    install(globalThis, {Date: ZonedDate});
  };
})
