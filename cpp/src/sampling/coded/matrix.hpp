// Coded draws for a matrix.
#pragma once

#include "sampling/coded/rows.hpp"

namespace rademacher {

class CodedMatrix final : public CodedSampler {
 public:
  CodedMatrix(CodedRows coded_rows, bool absolute)
      : rows(std::move(coded_rows)), absolute_(absolute) {
    static_cast<ScoreUnits&>(*this) = rows;
    slack = rows.rounding;
  }

  void evaluate(const Batches& batches, const PairSuprema& out, unsigned workers,
                Monitor& monitor) const override;
  double seconds_per_batch(int bits) const override { return rows.seconds_per_batch(bits, 0); }
  size_t parts() const override { return rows.tiles(); }

  /// Meets the rows in order, and adds what each adds to highest - lowest into
  /// widening[group][row]. The first of those groups is that of the first batch.
  void evaluate_in_order(const Batches& batches, const PairSuprema& out, int128* widening,
                         size_t row_count, Monitor& monitor) const;

  const CodedRows rows;

 private:
  const bool absolute_;
};

}  // namespace rademacher
