// Feeds the look-up kernel: the scores of all rows for a block of draws, a tile of rows at a time.
#pragma once

#include "sampling/lookup/job.hpp"
#include "sampling/sampler.hpp"

namespace rademacher {

/// The predicted time of one draw, on the reference processor.
inline double lookup_seconds(const LookupLanes& kernel, double rows, double columns) {
  const double tiles = std::ceil(rows * double(kernel.lane_bytes) / 64);
  return (tiles * (columns / 4 + 8) + columns / 16 + 10) * kSecondsPerCycle;
}

/// A finished tile.
struct ScoredTile {
  size_t first_row, rows;
  size_t stride, score_bytes;  ///< The scores of one draw, padding included, and the size of each.
  const void* scores;          ///< [draw][tile row]
  const std::uint32_t* signs;  ///< Per draw, the signs of the tile's last pass of columns.
};

/// Calls use(the tile's scores, in their own type).
template <class Use>
void with_scores(const ScoredTile& tile, Use use) {
  if (tile.score_bytes == 2) return use(static_cast<const std::int16_t*>(tile.scores));
  if (tile.score_bytes == 4) return use(static_cast<const std::int32_t*>(tile.scores));
  use(static_cast<const double*>(tile.scores));
}

/// width(end of a tile's rows) says how many columns it has. fill(job, entries, first row, first
/// column) points the job at a panel of them. use(ScoredTile) gets the tiles in order.
template <class Width, class Fill, class Use>
void score_tiles(const LookupLanes& kernel, size_t rows, const Draws& draws, Monitor& monitor,
                 Width width, Fill fill, Use use) {
  // The tiles of a band share each panel's signs, and keep their sums in about this much memory.
  constexpr size_t kBandBytes = 2 << 20, kMostBandTiles = 32;
  constexpr size_t kPasses = kPanelColumns / kPassColumns;
  const size_t count = draws.count, tile_rows = kernel.tile_rows;
  const size_t tile_bytes = count * tile_rows * kernel.score_bytes;
  const bool one_panel = width(rows) <= kPanelColumns;
  const size_t slots =
      one_panel ? 1
                : std::clamp<size_t>(kBandBytes / tile_bytes, 1,
                                     std::min<size_t>(kMostBandTiles, ceil_div(rows, tile_rows)));
  const size_t band_rows = one_panel ? rows : slots * tile_rows;

  const Buffer<std::uint8_t> scores(slots * tile_bytes);
  const Buffer<std::uint8_t> partial(count * tile_rows * kernel.lane_bytes);
  const Buffer<double> entries(kernel.lane_bytes > 1 ? kPanelColumns * tile_rows : 0);
  const Buffer<std::uint64_t> words(count);
  const Buffer<std::uint32_t> signs(kPasses * count);

  for (size_t top = 0, since_poll = 0; top < rows; top += band_rows) {
    const size_t bottom = std::min(rows, top + band_rows), band_width = width(bottom);
    for (size_t left = 0; left < band_width; left += kPanelColumns) {
      for (size_t pass = 0; pass < kPasses && left + pass * kPassColumns < band_width; ++pass) {
        const size_t column = left + pass * kPassColumns, shift = column % 64;
        if (pass == 0 || shift == 0) draws.words(column / 64, words.data());
        std::transform(words.data(), words.data() + count, &signs[pass * count],
                       [shift](std::uint64_t word) { return std::uint32_t(word >> shift); });
      }
      for (size_t row = top; row < bottom; row += tile_rows) {
        LookupJob job{};
        job.tile_rows = std::min(tile_rows, bottom - row);
        const size_t right = width(row + job.tile_rows);
        if (left >= right) continue;
        job.columns = std::min(kPanelColumns, right - left);
        job.signs = signs.data();
        job.draws = count;
        job.fresh = left == 0;
        job.partial = partial.data();
        job.scores = &scores[one_panel ? 0 : (row - top) / tile_rows * tile_bytes];
        fill(job, entries.data(), row, left);
        kernel.accumulate(job);
        if (left + job.columns == right) {
          use(ScoredTile{.first_row = row,
                         .rows = job.tile_rows,
                         .stride = tile_rows,
                         .score_bytes = kernel.score_bytes,
                         .scores = job.scores,
                         .signs = &signs[(job.columns - 1) / kPassColumns * count]});
        }
        if (++since_poll % 16 == 0) {
          const double done = double(bottom - top) * double(left) / double(band_width);
          monitor.poll((one_panel ? double(row) : double(top) + done) / double(rows));
        }
      }
    }
  }
}

}  // namespace rademacher
