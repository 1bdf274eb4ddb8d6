#pragma once

namespace mapfold {

/// `to`, with each member that `from` has too. In the public structs of options, one name has one meaning. They cannot
/// share a base, since designated initialisers do not reach into one.
template <class To, class From>
To withShared(const From& from, To to = {}) {
#define MAPFOLD_SHARE(name) \
  if constexpr (requires { to.name, from.name; }) to.name = from.name
  MAPFOLD_SHARE(query);
  MAPFOLD_SHARE(sort);
  MAPFOLD_SHARE(limit);
  MAPFOLD_SHARE(sample);
  MAPFOLD_SHARE(finalize);
  MAPFOLD_SHARE(combine);
  MAPFOLD_SHARE(having);
  MAPFOLD_SHARE(order);
  MAPFOLD_SHARE(top);
  MAPFOLD_SHARE(per);
  MAPFOLD_SHARE(select);
  MAPFOLD_SHARE(then);
  MAPFOLD_SHARE(scope);
  MAPFOLD_SHARE(out);
  MAPFOLD_SHARE(cache);
  MAPFOLD_SHARE(follow);
  MAPFOLD_SHARE(timezone);
  MAPFOLD_SHARE(lenient);
  MAPFOLD_SHARE(db);
  MAPFOLD_SHARE(databaseName);
  MAPFOLD_SHARE(root);
  MAPFOLD_SHARE(read);
  MAPFOLD_SHARE(skipped);
  MAPFOLD_SHARE(seed);
  MAPFOLD_SHARE(reduceSingleValues);
  MAPFOLD_SHARE(registry);
  MAPFOLD_SHARE(execution);
#undef MAPFOLD_SHARE
  return to;
}

}  // namespace mapfold
