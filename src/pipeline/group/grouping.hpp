#pragma once

#include <atomic>
#include <functional>

#include "engine/group/group_stage.hpp"
#include "pipeline/demands.hpp"
#include "pipeline/group/accumulation.hpp"

namespace mapfold::pipeline {

/// What a `$group` computes of each document.
struct GroupFields {
  /// `accumulators` is an object such as `{n: {$sum: 1}}`. Its `_id` is passed over.
  GroupFields(Value keySource, Value accumulators, const Setting& setting);

  std::vector<PathDemand> demands() const;
  Lead trace(PathDemand& demand) const;

  OwnedValue writtenKey;
  /// The key's expression, or with a `shape` those of its fields.
  std::vector<Expr> key;
  std::optional<ObjectKey> shape;
  /// If set, it turns the expression's value into the key.
  std::function<Value(Value)> classify;
  std::vector<std::string> names;
  std::vector<Accumulation> accumulations;
};

/// `$group`. It gives its documents in the order of `_id`.
class Grouping final : public Stage {
 public:
  Grouping(GroupFields fields, std::string label);

  PathSet reads(const PathSet& wanted) const override { return stage_.reads(wanted); }
  bool holds() const override { return true; }
  std::unique_ptr<Source> open(Opening opening) const override;

  const GroupFields& fields() const { return fields_; }
  /// The two halves: this stage maps into a shuffle, of which `results` makes the documents.
  const GroupStage& mapping() const { return stage_; }
  std::unique_ptr<Source> results(std::unique_ptr<Shuffle> shuffle, PlanRun& run) const;

  /// For a sort by `_id` right after it. That has work to do only if this stage has mapped a key that sorts otherwise
  /// than it compares, as an array does.
  std::shared_ptr<Stage> unlessInOrder(std::shared_ptr<Stage> sort) const;
  /// Says that other processes map the keys.
  void expectAnyKeys() const { sawOddKey_ = true; }

 private:
  class KeyFeeder;

  const GroupFields fields_;
  const std::string label_;
  const GroupStage stage_;
  mutable std::atomic<bool> sawOddKey_ = false;
};

}  // namespace mapfold::pipeline
