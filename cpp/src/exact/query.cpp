#include "exact/query.hpp"

#include "support.hpp"

namespace rademacher {

void check_distinct_suprema(size_t count) {
  if (count <= kMostDistinctSuprema) return;
  refuse("the supremum takes more than ", kMostDistinctSuprema,
         " distinct values. Use tail or quantile, or sample it with suprema.");
}

Answer& Answer::operator+=(const Answer& other) {
  total += other.total;
  if (values.empty() && other.values.empty()) {
    counts.resize(std::max(counts.size(), other.counts.size()));
    for (size_t i = 0; i < other.counts.size(); ++i) counts[i] += other.counts[i];
    return *this;
  }
  Answer merged{.total = total};
  for (size_t a = 0, b = 0; a < values.size() || b < other.values.size();) {
    const std::int64_t own = a < values.size() ? values[a] : INT64_MAX;
    const std::int64_t theirs = b < other.values.size() ? other.values[b] : INT64_MAX;
    merged.values.push_back(std::min(own, theirs));
    merged.counts.push_back((own <= theirs ? counts[a++] : 0) +
                            (theirs <= own ? other.counts[b++] : 0));
  }
  check_distinct_suprema(merged.values.size());
  return *this = std::move(merged);
}

Answer& Answer::drop_repeats(int bits) {
  total >>= bits;
  for (std::uint64_t& count : counts) count >>= bits;
  return *this;
}

}  // namespace rademacher
