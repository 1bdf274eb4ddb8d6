// Reads a job's functions before they run, and answers two questions. Can one call leave something behind for another?
// Then the job is serial. And which fields can map read? Only those are built. In doubt, the answers are yes and all.
(function (native) {
  'use strict';
  const {isFunction, readFunction} = native;

  // ---- What an expression may evaluate to: a list of these origins. A primitive has none.

  /** An object that this very expression made. */
  const FRESH = {};
  /** Any object but a shared one that has not escaped. */
  const UNKNOWN = {};
  /** `this` in a function that may be called without one. */
  const GLOBAL = {};
  /** A prototype, a constructor or the running function, reached from some value. */
  const MACHINERY = {};

  /** Paths end here, so that a loop down a linked list does not grow them for ever. */
  const MAX_DEPTH = 8;

  /** Each `x = x.name` multiplies the paths that `x` may be. Past this many, only top-level fields are told apart. */
  const MAX_PARTS = 200;
  /** As a name in a path: any element of an array, or any value of an object. */
  const EACH = null;

  /** The document, or a path in it. */
  class Part {
    constructor(depth = 0, tally = {parts: 0}) {
      Object.assign(this, {depth, tally, whole: false, fields: new Map(), written: new Set(), certainInPass: 0});
    }

    /** `name` is undefined when it is computed. */
    field(name = EACH) {
      if (name === EACH) this.whole = true;
      if (this.fields.has(name)) return this.fields.get(name);
      const isFull = this.depth === MAX_DEPTH || this.tally.parts >= MAX_PARTS;
      if ((name !== EACH && name in Object.prototype) || (this.depth === 0 ? name === EACH : isFull)) {
        this.whole = true;
        return UNKNOWN;
      }
      this.tally.parts++;
      this.fields.set(name, new Part(this.depth + 1, this.tally));
      return this.fields.get(name);
    }

    /** What must be built. Null for all of it. */
    get reads() { return this.whole ? null : Array.from(this.fields, ([name, part]) => ({name, reads: part.reads})); }

    /** The paths that the code itself names, and does not set. Others come only of a variable's several meanings. */
    namedIn(pass) {
      const isMember = (name) => MEMBER_NAMES.has(name) || /^\d+$/.test(name);
      const isSet = (name) => this.written.has(name) || this.written.has(undefined);
      return [...this.fields].filter(([name, part]) => part.certainInPass === pass && !isSet(name))
          .map(([name, part]) => ({name, isMember: isMember(name), inner: part.namedIn(pass)}));
    }
  }

  /** Objects that outlive a call: from the scope, built in, or the job's own functions. */
  class Shared {
    constructor(objects, builtIn, depth = 0) {
      const [hasObject, hasRegExp, hasFunction] = [Object, RegExp, Function].map((type) => objects.includes(type));
      Object.assign(this, {objects, builtIn, depth, hasObject, hasRegExp, hasFunction, members: new Map()});
    }

    member(name) {
      if (!this.members.has(name)) {
        const found = this.objects.flatMap((object) => name === undefined ?
          Object.values(object) : [Object.getOwnPropertyDescriptor(object, name)?.value]);
        this.members.set(name, Shared.of(found, this.builtIn, this.depth + 1));
      }
      return this.members.get(name);
    }

    static of(values, builtIn, depth) {
      const objects = values.filter((value) => Object(value) === value);
      return objects.length > 0 ? [new Shared(objects, builtIn, depth)] : [];
    }
  }

  const words = (text) => new Set(text.split(' '));
  const METHOD = new Shared([() => {}], true);
  const MEMBERS = [Object, Array, Function, String, Number, Date, RegExp, Map, Set].map(({prototype}) => prototype)
      .concat(Object.values(native.prototypes))
      .flatMap((prototype) => Object.entries(Object.getOwnPropertyDescriptors(prototype)));
  const METHOD_NAMES = new Set(MEMBERS.filter(([, {value}]) => typeof value === 'function').map(([name]) => name));
  /** What a value that is no document may have. Only functions have a `name`. */
  const MEMBER_NAMES = new Set(MEMBERS.map(([name]) => name).filter((name) => name !== 'name'));
  const VISITS_ELEMENTS = /^(forEach|map|filter|some|every|find|findIndex|flatMap)$/;
  const MACHINERY_NAMES = words('constructor prototype __proto__ callee caller');
  const UNFATHOMABLE_GLOBALS = words('eval Function globalThis Reflect Proxy');
  const UNFATHOMABLE_METHODS = words(
      'getPrototypeOf getOwnPropertyDescriptor getOwnPropertyDescriptors __lookupGetter__ __lookupSetter__');
  const CHANGES_RECEIVER = new RegExp(
      '^(push|pop|shift|unshift|splice|sort|reverse|fill|copyWithin|add|delete|clear|compile|__define.etter__|' +
      'set((UTC)?(FullYear|Year|Month|Date|Hours|Minutes|Seconds|Milliseconds)|Time)?)$');
  const CHANGES_ARGUMENT = words(
      'assign extend defineProperty defineProperties setPrototypeOf freeze seal preventExtensions shuffle');
  /** Methods that give no one their receiver or its content. */
  const KEEPS_RECEIVER = /^(indexOf|lastIndexOf|includes|hasOwnProperty|join|test|exec|equals|to[A-Z]\w+|get[A-Z]\w+)$/;
  const KEEPS_ARGUMENTS = new Set([emit, print, printjson, tojson, Array.contains, Array.isArray, Object.keys]);
  const MAKES_FRESH = new Set([Array, Date, Map, Set]);

  class TooCostly {}

  /**
   * Walks the functions again and again, until no variable has a new origin. State needs a write that lasts:
   *  - to a global variable that some call may read before it has assigned it, or
   *  - to a shared object. Once one has escaped to where the walk loses track of it, that is any write in the same step
   *    to an object that is not fresh. Steps hand each other only copies.
   */
  class Analysis {
    constructor(scope) {
      this.scope = scope;
      this.document = new Part();
      this.globals = new Map();
      this.variablesByNode = new Map();
      this.seesAll = false;
      this.computesNames = false;
      this.pass = 0;
      /** For each mention of `emit`: if it is called with an object literal, its names as JSON, and otherwise null. */
      this.emitted = new Map();
    }

    /** Gives the steps that carry state. Its work is at most linear in the size of the code. */
    run(units) {
      this.workLeft = units.reduce((work, {plan}) => work + 30 * plan.text.length, 300000);
      try {
        return this.findStateful(units);
      } catch (error) {
        if (!(error instanceof TooCostly || error instanceof InternalError)) throw error;
        this.step = units.find(({plan}) => /\b(async|Promise)\b/.test(plan.text))?.plan;
        if (this.step) this.refuseAsync();
        this.seesAll = true;
        this.pass = NaN;
        return units.map(({plan}) => plan.file);
      }
    }

    /** The names of the one kind of object literal that all emitted values are, or else null. */
    get emittedNames() {
      const kinds = new Set(this.emitted.values());
      return kinds.size === 1 && !this.seesAll ? JSON.parse([...kinds][0]) : null;
    }

    spend(work) {
      if ((this.workLeft -= work) < 0) throw new TooCostly();
    }

    findStateful(units) {
      const steps = units.map(({tree, plan}) => ({tree, file: plan.file, reads: new Set(), writes: new Set()}));
      const helpers = this.helpers = steps.filter(({file}) => file.startsWith('scope.'));
      do {
        this.changed = false;
        this.pass++;
        for (this.step of steps) {
          this.place = {scopes: [], assigned: new Set()};
          this.walkFunction(this.step.tree, this.step.file === 'map' ? [this.document] : [GLOBAL], {isStep: true});
        }
      } while (this.changed);

      const isRead = (name) => steps.some(({reads}) => reads.has(name));
      return steps.filter((step) => !helpers.includes(step)).filter((step) => {
        const some = (test) => (step.usesHelpers ? [step, ...helpers] : [step]).some(test);
        const changesAnything = some(({escapes}) => escapes) && some(({mutates}) => mutates);
        this.seesAll ||= changesAnything;
        return changesAnything || some(({stateful, writes}) => stateful || [...writes].some(isRead));
      }).map(({file}) => file);
    }

    giveUp() {
      this.step.stateful = this.seesAll = true;
      return [UNKNOWN];
    }

    // -- Uses of a value

    /** Its content is looked at. */
    inspect(origins) {
      for (const origin of origins) {
        if (origin instanceof Part) origin.whole = true;
        if (origin === GLOBAL) this.giveUp();
      }
      return [];
    }

    /** It goes where the walk cannot follow. */
    escape(origins) {
      for (const origin of origins) {
        if (origin === MACHINERY || origin.hasObject || origin.hasRegExp) this.giveUp();
        if (origin instanceof Shared) this.step.escapes = true;
      }
      return this.inspect(origins);
    }

    mutate(origins) {
      for (const origin of origins) {
        if (origin === MACHINERY || origin.builtIn) this.giveUp();
        if (origin instanceof Shared) this.step.stateful = true;
        if (origin !== FRESH) this.step.mutates = true;
      }
      this.inspect(origins);
    }

    /** `name` is undefined when it is computed. */
    member(origins, name) {
      if (UNFATHOMABLE_METHODS.has(name)) this.giveUp();
      if (CHANGES_RECEIVER.test(name) || CHANGES_ARGUMENT.has(name)) this.step.mutates = true;
      const distinct = [...new Set(origins)];
      const isOnePath = distinct.filter((origin) => origin !== FRESH && origin !== METHOD).length === 1;
      this.spend(origins.length);
      const found = distinct.flatMap((origin) => {
        if (origin instanceof Part) {
          const part = origin.field(name);
          if (isOnePath && part !== UNKNOWN) part.certainInPass = this.pass;
          return part;
        }
        if (origin instanceof Shared) return this.sharedMember(origin, name);
        if (origin === MACHINERY) return name === 'name' ? [] : this.giveUp();
        if (origin === GLOBAL) {
          if (name === undefined || name in globalThis) return this.giveUp();
          this.step.escapes = this.seesAll = true;
          this.readGlobal(name, false);
        }
        return UNKNOWN;
      });
      if (origins.length > 0 && origins.every(({builtIn}) => builtIn) && found.length > 0) return found;
      if (MACHINERY_NAMES.has(name)) return [...found, MACHINERY];
      return METHOD_NAMES.has(name) ? [...found, METHOD] : [...found, ...origins.length === 0 ? [UNKNOWN] : []];
    }

    /** What a loop over a value, which has escaped, may get. */
    elements(origins) {
      const isPart = origins.length === 1 && origins[0] instanceof Part;
      return isPart ? this.member(origins, undefined) : [UNKNOWN];
    }

    sharedMember(shared, name) {
      if (shared.depth === MAX_DEPTH || (shared.builtIn && name === undefined)) return this.giveUp();
      // RegExp.$1 and its like hold the last match, perhaps of an earlier call.
      if (shared.hasRegExp && name !== 'escape') this.step.stateful = true;
      // The scope's own size is no sign of trouble, but many ways through it are.
      if (!shared.members.has(name)) this.spend(Math.min(shared.objects.length, 3000));
      const found = shared.member(name);
      return found.some(({hasFunction}) => hasFunction) ? this.giveUp() : found;
    }

    // -- Variables

    declare(node, names, origins = []) {
      if (!this.variablesByNode.has(node)) {
        this.variablesByNode.set(node, new Map(names.map((name) => [name, new Set(origins)])));
      }
      return this.variablesByNode.get(node);
    }

    within(variables, walk) {
      this.place.scopes.unshift(variables);
      walk();
      this.place.scopes.shift();
    }

    /** For code that may not run, or not to its end: gives the globals that it assigned, and forgets them. */
    maybe(walk) {
      const before = this.place.assigned;
      const after = this.place.assigned = new Set(before);
      this.spend(before.size / 8);
      const origins = walk();
      this.place.assigned = before;
      return {origins, assigned: after};
    }

    local(name) { return this.place.scopes.find((variables) => variables.has(name))?.get(name); }

    global(name) {
      if (!this.globals.has(name)) {
        const inScope = Object.hasOwn(this.scope, name);
        this.globals.set(name, new Set(Shared.of([(inScope ? this.scope : globalThis)[name]], !inScope)));
      }
      return this.globals.get(name);
    }

    readGlobal(name, assigned) {
      if (UNFATHOMABLE_GLOBALS.has(name)) this.giveUp();
      if (name === 'Promise' && !Object.hasOwn(this.scope, name)) this.refuseAsync();
      if (this.helpers.some(({file}) => `${file}.`.startsWith(`scope.${name}.`))) this.step.usesHelpers = true;
      if (!assigned) this.step.reads.add(name);
      return [...this.global(name)];
    }

    assign(target, origins) {
      switch (target?.type) {
        case undefined:
          break;
        case 'Identifier': {
          let variable = this.local(target.name);
          if (variable === undefined) {
            if (target.name in globalThis) this.giveUp();
            this.step.writes.add(target.name);
            this.place.assigned.add(target.name);
            this.escape(origins);
            variable = this.global(target.name);
          }
          const before = variable.size;
          for (const origin of origins) variable.add(origin);
          this.changed ||= variable.size !== before;
          break;
        }
        case 'MemberExpression': {
          const objects = this.walk(target.object);
          this.mutate(objects);
          const name = this.nameOf(target);
          for (const object of objects) object.written?.add(name);
          this.escape(origins);
          break;
        }
        case 'AssignmentExpression':
          this.assign(target.left, [...origins, ...this.maybe(() => this.walk(target.right)).origins]);
          break;
        case 'ObjectPattern':
          for (const property of target.properties) {
            if (property.type === 'Property') {
              this.assign(property.value, this.member(origins, this.keyOf(property.key)));
            } else {
              this.escape(origins);
              if (property.type === 'SpreadExpression') this.assign(property.expression, [FRESH]);
              else this.giveUp();
            }
          }
          break;
        case 'ArrayPattern':
          this.escape(origins);
          for (const element of target.elements) this.assign(element?.expression ?? element, [UNKNOWN]);
          break;
        default:
          this.giveUp();
      }
    }

    keyOf(key) {
      if (key.type === 'ComputedName') return this.computedName(key.name);
      return key.type === 'Identifier' ? key.name : String(key.value);
    }

    nameOf({property, computed}) { return computed ? this.computedName(property) : property.name; }

    computedName(node) {
      if (node.type === 'Literal') return String(node.value).replace(/\p{Surrogate}/gu, '\ufffd');
      this.inspect(this.walk(node));
      this.computesNames = true;
      return undefined;
    }

    // -- Functions

    refuseAsync() { throw new SyntaxError(`${this.step.file} cannot use promises, since nothing waits for them`); }

    /** `self` is what `this` may be, and `first` what the first argument may be. */
    walkFunction(node, self, {isStep = false, assigned = this.place.assigned, first = [UNKNOWN]} = {}) {
      if (node.async) this.refuseAsync();
      if (isStep && node.generator && !this.step.file.startsWith('scope.')) {
        throw new SyntaxError(`${this.step.file} cannot be a generator`);
      }
      const isArrow = node.type === 'ArrowFunctionExpression';
      const parameters = [...node.params, node.rest];
      const outer = this.place;
      this.place = {
        scopes: [...outer.scopes],
        assigned: new Set(assigned),
        assignedAtEntry: new Set(assigned),
        self: isArrow && !isStep ? outer.self : self,
      };
      const {scopes} = this.place;
      if (node.id && node.type === 'FunctionExpression' && !node.isMethod) {
        // A map that calls itself may get any `this`.
        const itself = !isStep ? FRESH : this.step.file === 'map' ? MACHINERY : METHOD;
        scopes.unshift(this.declare(node.id, [node.id.name], [itself]));
      }
      const own = this.declare(node, [...parameters.flatMap(boundNames), ...isArrow ? [] : ['arguments']]);
      own.get('arguments')?.add(UNKNOWN);
      scopes.unshift(own);
      for (const fallback of node.defaults) this.maybe(() => this.escape(this.walk(fallback)));
      if (isStep && isArrow && self[0] === this.document) first = self;
      parameters.forEach((parameter, index) => this.assign(parameter, index === 0 ? first : [UNKNOWN]));
      if (isStep && isArrow && node.params.length === 0 && node.rest) this.inspect(self);
      scopes.unshift(this.declare(node.params, hoistedNames(node.body).filter((name) => !own.has(name))));
      this.escape(this.walk(node.body));
      this.place = outer;
      return [FRESH];
    }

    /** Walks an expression. If it is a function, its `this` is known to be `self`. */
    walkBound(node, self) { return isFunction(node) ? this.walkFunction(node, self) : this.walk(node); }

    walkCall({type, callee, arguments: list}) {
      const isMethod = callee.type.endsWith('MemberExpression');
      const passesThis = (index) => list[index]?.type === 'ThisExpression' && !this.place.self.includes(GLOBAL);
      let name;
      let receiver = [];
      let targets;
      if (isMethod) {
        const binds = !callee.computed && /^(call|apply|bind)$/.test(callee.property.name) && passesThis(0);
        receiver = binds ? this.walkBound(callee.object, [UNKNOWN]) : this.walk(callee.object);
        name = this.nameOf(callee);
        targets = this.callMethod(receiver, name);
      } else {
        targets = this.walk(callee);
        if (this.emitted.has(callee) && list.length === 2) this.emitted.set(callee, literalNames(list[1]));
      }
      if (targets.includes(MACHINERY)) this.giveUp();
      this.inspect(targets);

      const isAlways = (known) => targets.length > 0 &&
          targets.every(({builtIn, objects}) => builtIn && known.has(objects[0]));
      const visit = (node) => this.walkFunction(
          node, [passesThis(1) ? UNKNOWN : GLOBAL], node.params.length > 0 ? {first: this.elements(receiver)} : {});
      list.forEach((argument, index) => {
        const visits = index === 0 && VISITS_ELEMENTS.test(name) && isFunction(argument);
        const origins = visits ? visit(argument) : this.walk(argument);
        if (index === 0 && CHANGES_ARGUMENT.has(name)) this.mutate(origins);
        if (isAlways(KEEPS_ARGUMENTS)) this.inspect(origins);
        else this.escape(origins);
      });
      return type === 'NewExpression' && isAlways(MAKES_FRESH) ? [FRESH] : [UNKNOWN];
    }

    callMethod(receiver, name) {
      this.inspect(receiver);
      if (name === undefined || CHANGES_RECEIVER.test(name)) this.mutate(receiver);
      if (/^(call|apply|bind)$/.test(name)) this.step.mutates = true;
      if (!KEEPS_RECEIVER.test(name)) this.escape(receiver.filter(({builtIn}) => !builtIn || name === 'valueOf'));
      // A method that is called at once changes only what the lines above say.
      const {mutates} = this.step;
      const targets = this.member(receiver.map((origin) => origin instanceof Part ? UNKNOWN : origin), name);
      this.step.mutates = mutates;
      return targets;
    }

    // -- All other syntax

    walkAll(nodes) { for (const node of nodes) this.walk(node); }

    walkBlock(node, statements, walk) { this.within(this.declare(node, lexicalNames(statements)), walk); }

    walkEither(first, second) {
      const [a, b] = [first, second].map((node) => this.maybe(() => this.walk(node)));
      for (const name of a.assigned) {
        if (b.assigned.has(name)) this.place.assigned.add(name);
      }
      return [...a.origins, ...b.origins];
    }

    walkClass(node) {
      this.within(this.declare(node, node.id ? [node.id.name] : [], [FRESH]), () => {
        this.escape(this.walk(node.superClass));
        for (const member of node.body) {
          if (member.name) this.keyOf(member.name);
          const body = member.type === 'ClassField' ? member.init : member.body;
          const method = member.type === 'ClassMethod' ? Object.assign(body, {isMethod: true}) :
            member.asMethod ??= {params: [], defaults: [], body};
          this.walkFunction(method, [UNKNOWN]);
        }
      });
      return [FRESH];
    }

    /** Gives the origins of an expression's value, and none for a statement. */
    walk(node) {
      const origins = node ? this.walkNode(node) ?? [] : [];
      this.spend(1 + origins.length);
      return origins;
    }

    walkNode(node) {
      const walk = (inner) => this.walk(inner);
      const maybe = (inner) => this.maybe(() => walk(inner)).origins;
      const isNull = ({type, value, name}) => type === 'Literal' ? value === null : name === 'undefined';
      switch (node.type) {
        case 'EmptyStatement': case 'BreakStatement': case 'ContinueStatement': case 'DebuggerStatement':
        case 'CallSiteObject':
          return [];
        case 'Literal':
          return node.value instanceof RegExp ? [FRESH] : [];
        case 'ExpressionStatement':
          if (node.expression.value === 'use serial') this.giveUp();
          return void walk(node.expression);
        case 'BlockStatement':
          return this.walkBlock(node, node.body, () => this.walkAll(node.body));
        case 'VariableDeclaration':
          return node.declarations.forEach(({id, init}) => this.assign(id, walk(init)));
        case 'ReturnStatement': case 'ThrowStatement':
          return this.escape(walk(node.argument));
        case 'IfStatement': case 'ConditionalExpression':
          walk(node.test);
          return this.walkEither(node.consequent, node.alternate);
        case 'LabeledStatement':
          return maybe(node.body);
        case 'WhileStatement':
          walk(node.test);
          return maybe(node.body);
        case 'DoWhileStatement':
          maybe(node.body);
          return void maybe(node.test);
        case 'ForStatement':
          return this.walkBlock(node, [node.init], () => {
            this.walkAll([node.init, node.test]);
            [node.body, node.update].forEach(maybe);
          });
        case 'ForInStatement': case 'ForOfStatement':
          return this.walkBlock(node, [node.left], () => {
            const items = walk(node.right);
            if (node.type === 'ForInStatement') this.inspect(items);
            else this.escape(items);
            this.maybe(() => {
              if (node.left.declarations?.[0].init) walk(node.left);
              const item = node.type === 'ForOfStatement' ? this.elements(items) : [UNKNOWN];
              this.assign(node.left.declarations?.[0].id ?? node.left, item);
              walk(node.body);
            });
          });
        case 'SwitchStatement':
          walk(node.discriminant);
          return this.walkBlock(node, node.cases.flatMap(({consequent}) => consequent), () => {
            for (const {test, consequent} of node.cases) {
              maybe(test);
              this.maybe(() => this.walkAll(consequent));
            }
          });
        case 'TryStatement':
          return [node.block, node.handler, node.finalizer].forEach(maybe);
        case 'CatchClause':
          return this.within(this.declare(node, boundNames(node.param)), () => {
            this.assign(node.param, [UNKNOWN]);
            walk(node.body);
          });
        case 'FunctionDeclaration':
          // It is hoisted, so it may run before the lines above it.
          return this.assign(node.id, this.walkFunction(node, [GLOBAL], {assigned: this.place.assignedAtEntry}));
        case 'FunctionExpression': case 'ArrowFunctionExpression':
          return this.walkFunction(node, [GLOBAL]);
        case 'ClassStatement':
          return this.assign(node.id, this.walkClass(node));
        case 'ClassExpression':
          return this.walkClass(node);

        case 'ThisExpression':
          return this.place.self;
        case 'Identifier':
          if (node.name === 'emit') this.emitted.set(node, null);
          return [...this.local(node.name) ?? this.readGlobal(node.name, this.place.assigned.has(node.name))];
        case 'MemberExpression': case 'OptionalMemberExpression':
          return this.member(walk(node.object), this.nameOf(node));
        case 'OptionalExpression':
          return maybe(node.expression);
        case 'CallExpression': case 'OptionalCallExpression': case 'NewExpression': case 'TaggedTemplate':
          return this.walkCall(node);
        case 'ArrayExpression':
          for (const element of node.elements) this.escape(walk(element));
          return [FRESH];
        case 'ObjectExpression':
          for (const property of node.properties) {
            if (property.key) this.keyOf(property.key);
            if (property.method || (property.kind ?? 'init') !== 'init') property.value.isMethod = true;
            this.escape(walk(property.value ?? property));
          }
          return [FRESH];
        case 'SpreadExpression': case 'YieldExpression':
          this.escape(walk(node.expression ?? node.argument));
          return [UNKNOWN];
        case 'TemplateLiteral':
          return this.inspect(node.elements.flatMap(walk));
        case 'SequenceExpression':
          return node.expressions.map(walk).at(-1);
        case 'LogicalExpression': {
          const left = walk(node.left);
          // An object on the left of && is never the result.
          return [...node.operator === '&&' ? [] : left, ...maybe(node.right)];
        }
        case 'BinaryExpression': {
          const operands = [...walk(node.left), ...walk(node.right)];
          const testsIdentity = /^[=!]==$/.test(node.operator) ||
              (/^[=!]=$/.test(node.operator) && (isNull(node.left) || isNull(node.right)));
          return testsIdentity ? [] : this.inspect(operands);
        }
        case 'UnaryExpression':
          if (node.operator === 'delete') {
            return node.argument.type === 'MemberExpression' ? this.assign(node.argument, []) : this.giveUp();
          }
          return /^(!|typeof|void)$/.test(node.operator) ? void walk(node.argument) : this.inspect(walk(node.argument));
        case 'UpdateExpression':
          this.inspect(walk(node.argument));
          return this.assign(node.argument, []);
        case 'AssignmentExpression':
          return this.walkAssignment(node);
        default:
          return this.giveUp();
      }
    }

    walkAssignment({operator, left, right}) {
      if (operator === '=') {
        // The object and the name on the left are evaluated first.
        if (left.type === 'MemberExpression') this.assign(left, []);
        const origins = this.walk(right);
        if (left.type === 'MemberExpression') this.escape(origins);
        else this.assign(left, origins);
        return origins;
      }
      const origins = [...this.walk(left), ...this.maybe(() => this.walk(right)).origins];
      const result = /^(&&|\|\||\?\?)=$/.test(operator) ? origins : this.inspect(origins);
      this.assign(left, result);
      return result;
    }
  }

  /** As JSON. Null unless the node makes an object that has just these, in this order, as data. */
  function literalNames(node) {
    if (node.type !== 'ObjectExpression') return null;
    const names = node.properties.map(({kind, key}) =>
      kind !== 'init' ? undefined : key.type === 'Identifier' ? key.name : key.value);
    const isPlain = (name, index) =>
      typeof name === 'string' && /^(?!\d)[ -~]+$/.test(name) && names.indexOf(name) === index;
    return names.length <= 32 && names.every(isPlain) ? JSON.stringify(names) : null;
  }

  function boundNames(pattern) {
    switch (pattern?.type) {
      case 'Identifier': return [pattern.name];
      case 'AssignmentExpression': return boundNames(pattern.left);
      case 'SpreadExpression': return boundNames(pattern.expression);
      case 'ArrayPattern': return pattern.elements.flatMap(boundNames);
      case 'ObjectPattern': return pattern.properties.flatMap((property) => boundNames(property.value ?? property));
      case 'VariableDeclaration': return pattern.declarations.flatMap(({id}) => boundNames(id));
      default: return [];
    }
  }

  function lexicalNames(statements) {
    return statements.flatMap((node) => {
      if (node?.type === 'FunctionDeclaration' || node?.type === 'ClassStatement') return [node.id.name];
      return node?.type === 'VariableDeclaration' && node.kind !== 'var' ? boundNames(node) : [];
    });
  }

  /** The names that `var` declares in a function's body. */
  function hoistedNames(node) {
    if (Array.isArray(node)) return node.flatMap(hoistedNames);
    if (node?.type === 'VariableDeclaration') return node.kind === 'var' ? boundNames(node) : [];
    const holdsStatements = /^(?!Class)\w+Statement$|^SwitchCase$|^CatchClause$/.test(node?.type);
    return holdsStatements ? Object.values(node).flatMap(hoistedNames) : [];
  }

  // ---- The plan

  /** `texts` has the source of each function, by name. The one named `map` gets documents. */
  native.plan = (texts, scope) => {
    const units = [];
    const read = (text, file, title) => {
      try {
        return units[units.push(readFunction(text, file, title)) - 1].plan;
      } catch (error) {
        throw title === 'line ' ? `${file} function: ${native.explain(error)}` : native.explain(error);
      }
    };
    try {
      const scopeFunctions = [];
      native.replaceCode(scope, 'scope', (text, path) => {
        scopeFunctions.push(read(text, path, `${path}, line `));
        return () => {};
      });
      const steps = Object.fromEntries(Object.entries(texts).map(([file, text]) => [file, read(text, file, 'line ')]));
      const analysis = new Analysis(scope);
      const stateful = analysis.run(units);
      return {
        steps,
        scopeFunctions,
        stateful,
        watches: stateful.length === 0 && analysis.computesNames,
        reads: analysis.seesAll ? null : analysis.document.reads,
        emittedNames: analysis.emittedNames,
        named: analysis.document.namedIn(analysis.pass),
      };
    } catch (error) {
      return {refusal: typeof error === 'string' ? error : native.explain(error)};
    }
  };
})
