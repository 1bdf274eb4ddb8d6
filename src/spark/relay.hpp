#pragma once

#include <filesystem>
#include <string_view>

#include "streaming/cluster_job.hpp"

/// How a reduce task on Spark hands over its work: lines of results, and then a line of facts that starts with `!`.
namespace mapfold {

/// `form` is "json" for the lines of a local run, or "packed" for base64 blocks that keep every type. "resumable" is
/// "packed" for `Out::reduce`.
void relayTask(const ClusterJob& job, const CollectionData& lines, std::string_view form, const LineWriter& writer);

/// Reads the lines of all reduce tasks. It writes their packed results to `output`, and adds up their facts.
JobFacts readRelayed(const Runtime& runtime, const std::filesystem::path& file, const Output& output);

}  // namespace mapfold
