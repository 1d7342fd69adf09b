// A matrix's rows, ready to be scored against coded draws.
#pragma once

#include "sampling/coded/draws.hpp"
#include "sampling/rows.hpp"

namespace rademacher {

class CodedRows : public ScoreUnits {
 public:
  /// Takes the narrowest lanes in which rounding moves a score, over the number of points, by at
  /// most `allowed_rounding`. No score from the middle of the columns, or from zero if that is the
  /// origin, may be larger in size than `score_bound`, in the matrix's units.
  CodedRows(const Rows& rows, double score_bound, double allowed_rounding, Monitor& monitor);

  size_t tiles() const { return ceil_div(rows_.matrix->rows, lanes->tile_rows); }
  /// `cycles_per_score` is what the caller spends on each score, beyond a vector operation or two.
  double seconds_per_batch(int bits, double cycles_per_score) const;

  /// What is left in the lanes of a last, short tile.
  enum Padding { last_row, zeros };

  /// One worker's scratch memory.
  class Tables {
   public:
    Tables(const CodedRows& owner, const Batches& batches, Padding padding);

    /// Calls use(k, table) with a tile's entries scattered for each batch.
    void each(size_t tile, Monitor& monitor, double share_done,
              const std::function<void(size_t, void*)>& use);
    /// The same with the transformed table.
    void each_scored(size_t tile, Monitor& monitor, double share_done,
                     const std::function<void(size_t, const ScoredTile&)>& use);

   private:
    void pack(size_t top, size_t left, size_t count);
    const Code* codes(size_t k, size_t left, size_t count);
    void sort_points();
    void add_panel(size_t k, size_t left, size_t count, void* table);
    void scatter_sparse(size_t top, size_t k);

    const CodedRows& owner_;
    const Batches& batches_;
    const Padding padding_;
    const size_t panel_, table_bytes_, code_stride_;
    const bool keeps_codes_;
    PanelReader reader_;
    const Buffer<std::uint8_t> lines_, tables_;
    const Buffer<double> entries_;
    const Buffer<Code> codes_;
    /// For each panel and batch, if there are enough tiles to repay sorting.
    std::vector<std::vector<Offset>> sorted_;
  };

  const CodedLanes* lanes;
  double rounding = 0;  ///< Beyond that of the rows themselves.

 private:
  void choose_grid(double score_bound, double allowed_rounding, Monitor& monitor);

  const Rows& rows_;
  Scale grid_;
  std::vector<double> shifts_;  ///< Per column: its middle, on the grid.
};

}  // namespace rademacher
