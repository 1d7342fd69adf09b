#include "sampling/coded/matrix.hpp"

#include <mutex>

namespace rademacher {

void CodedMatrix::evaluate(const Batches& batches, const PairSuprema& out, unsigned workers,
                           Monitor& monitor) const {
  const int bits = batches.layout.bits;
  const size_t cells = batches.count << bits, batch_bytes = rows.lanes->extreme_bytes << bits;
  std::fill_n(out.plus, cells, -HUGE_VAL);
  std::fill_n(out.minus, cells, HUGE_VAL);
  std::atomic<size_t> next_tile{0};
  std::mutex mutex;
  const auto take_tiles = [&](std::uint64_t, Monitor& own) {
    CodedRows::Tables tables(rows, batches, CodedRows::last_row);
    const Buffer<std::uint8_t> kept(batches.count * batch_bytes);
    bool fresh = true;
    for (size_t tile; (tile = next_tile++) < rows.tiles(); fresh = false) {
      // Each worker is one chunk, so the share done counts for all of them.
      tables.each(tile, own, double(workers * tile) / double(rows.tiles()),
                  [&](size_t k, void* table) {
                    rows.lanes->keep_extremes(table, bits, &kept[k * batch_bytes], fresh);
                  });
    }
    const std::lock_guard lock(mutex);
    for (size_t k = 0; !fresh && k < batches.count; ++k) {
      rows.lanes->read_extremes(&kept[k * batch_bytes], bits, out.plus + (k << bits),
                                out.minus + (k << bits));
    }
  };
  workers == 1 ? take_tiles(0, monitor)
               : run_chunks(workers, workers, monitor.control(), take_tiles);
  for (size_t d = 0; d < cells; ++d) {
    out.minus[d] = 0 - out.minus[d];
    if (absolute_) out.plus[d] = out.minus[d] = std::max(out.plus[d], out.minus[d]);
  }
}

void CodedMatrix::evaluate_in_order(const Batches& batches, const PairSuprema& out,
                                    int128* widening, size_t row_count, Monitor& monitor) const {
  const CodedLayout& layout = batches.layout;
  std::fill_n(out.minus, batches.count << layout.bits, 0.0);
  CodedRows::Tables tables(rows, batches, CodedRows::last_row);
  for (size_t tile = 0; tile < rows.tiles(); ++tile) {
    tables.each_scored(
        tile, monitor, double(tile) / double(rows.tiles()),
        [&](size_t k, const ScoredTile& scored) {
          const size_t start = (k << layout.bits) + 1;  // Draw 0 is not used.
          const size_t group = layout.group_of(batches.first + k) - layout.group_of(batches.first);
          rows.lanes->note_extremes({.scores = static_cast<const char*>(scored.scores) + kLineBytes,
                                     .draws = layout.draws_in(batches.first + k),
                                     .first_row = scored.first_row,
                                     .highest = out.plus + start,
                                     .lowest = out.minus + start,
                                     .widening = widening + group * row_count});
        });
  }
  for (size_t d = 0; d < batches.count << layout.bits; ++d) out.minus[d] = 0 - out.minus[d];
}

}  // namespace rademacher
