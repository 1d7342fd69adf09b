#include "exact/reduce.hpp"

#include <cstring>
#include <numeric>

#include "simd/mix.hpp"
#include "simd/types.hpp"

namespace rademacher {
namespace {

// Centred row sums are scaled to just under 2^50, so that doubles add scores exactly.
constexpr int kGridBits = 50;
constexpr size_t kRowsPerPoll = 256;

std::vector<size_t> varying_columns(const Matrix& matrix) {
  if (matrix.varying > size_t{kMostColumns}) {
    refuse(matrix.varying, " columns vary, but at most ", kMostColumns,
           " can be enumerated. Sample instead, with estimate or suprema.");
  }
  std::vector<size_t> columns;
  for (size_t c = 0; c < matrix.columns; ++c) {
    if (matrix.extent(c) > 0) columns.push_back(c);
  }
  return columns;
}

/// The exponent that takes a size, given in the matrix's units, to just under 2^kGridBits.
int grid_exponent(const Matrix& matrix, double size) {
  return matrix.unit.exponent + kGridBits - exponent_above(size);
}

double rounded(double x) { return std::nearbyint(x); }

/// A centred entry is doubled, so that half a range stays whole.
int doubling(const Matrix& matrix) { return matrix.origin == Origin::column_low; }

bool take_bits(const Matrix& matrix, const std::vector<size_t>& columns, Reduced& out,
               Monitor& monitor) {
  const std::vector<std::uint8_t> packed = matrix.pack(monitor);
  if (packed.empty()) return false;
  out.bits.resize(out.rows);
  for (size_t j = 0; j < columns.size(); ++j) {
    monitor.poll();
    const std::uint8_t* bytes = &packed[columns[j] / 8 * out.rows];
    const int shift = int(columns[j] % 8);
    std::uint64_t* __restrict bits = out.bits.data();
    for (size_t r = 0, rows = out.rows; r < rows; ++r) {
      bits[r] |= std::uint64_t(bytes[r] >> shift & 1) << j;
    }
  }
  const int exponent = grid_exponent(
      matrix, std::ldexp(matrix.unit(matrix.widest), -doubling(matrix)) * out.columns);
  out.factor = std::uint64_t(rounded(Scale(exponent)(matrix.widest)));
  out.exponent = -exponent - doubling(matrix);
  out.rational = matrix.on_grid(exponent, monitor);
  out.score_bound = out.columns;
  return true;
}

void divide_by_common_factor(Reduced& out, Monitor& monitor) {
  std::uint64_t all = 0, odd_factor = 0;
  for (size_t i = 0; i < out.values.size() && (odd_factor != 1 || all % 2 == 0); ++i) {
    if (i % (kRowsPerPoll * kMostColumns) == 0) monitor.poll();
    const auto size = std::uint64_t(std::int64_t(std::abs(out.values[i])));
    all |= size;
    if (size && odd_factor != 1 && (!odd_factor || size % odd_factor)) {
      odd_factor = std::gcd(odd_factor, size >> __builtin_ctzll(size));
    }
  }
  out.factor = all ? odd_factor << __builtin_ctzll(all) : 1;
  const auto factor = double(out.factor);
  for (size_t r = 0; r < out.rows; ++r) {
    if (r % kRowsPerPoll == 0) monitor.poll();
    double* row = &out.values[r * out.columns];
    std::int64_t sum = 0;
    for (int j = 0; j < out.columns; ++j) sum += std::abs(std::int64_t(row[j] /= factor));
    out.score_bound = std::max(out.score_bound, double(sum));
  }
}

void take_values(const Matrix& matrix, const std::vector<size_t>& columns, const size_t* order,
                 Reduced& out, Monitor& monitor) {
  const size_t width = columns.size();
  std::vector<double> middles(width);
  for (size_t j = 0; j < width; ++j) {
    middles[j] = doubling(matrix) * matrix.unit(matrix.extent(columns[j])) / 2;
  }
  double largest_sum = 0;
  for (size_t first = 0; first < out.rows; first += kRowsPerPoll) {
    monitor.poll();
    const size_t count = std::min(kRowsPerPoll, out.rows - first);
    size_t which[kRowsPerPoll];
    double column[kRowsPerPoll], sums[kRowsPerPoll] = {};
    for (size_t r = 0; r < count; ++r) which[r] = order ? order[first + r] : first + r;
    out.values.resize((first + count) * width);
    for (size_t j = 0; j < width; ++j) {
      matrix.read(which, count, columns[j], 1, column);
      for (size_t r = 0; r < count; ++r) {
        const double entry = out.values[(first + r) * width + j] = matrix.unit(column[r]);
        sums[r] += std::abs(entry - middles[j]);
      }
    }
    largest_sum = std::max(largest_sum, *std::max_element(sums, sums + count));
  }

  // If entries must be rounded anyway, they leave room for RowTables to shift them.
  int exponent = grid_exponent(matrix, largest_sum);
  out.rational = matrix.on_grid(exponent, monitor);
  if (!out.rational) exponent = grid_exponent(matrix, largest_sum * 2.001);
  const double scale = std::ldexp(1.0, exponent - matrix.unit.exponent);
  const double multiple = 1 + doubling(matrix);
  for (double& middle : middles) middle = rounded(2 * middle * scale);
  for (size_t r = 0; r < out.rows; ++r) {
    if (r % kRowsPerPoll == 0) monitor.poll();
    double* row = &out.values[r * width];
    for (size_t j = 0; j < width; ++j) {
      row[j] = multiple * (row[j] * scale + kRounder - kRounder) - middles[j];
    }
  }
  out.exponent = -exponent - doubling(matrix);
  divide_by_common_factor(out, monitor);
}

/// Rows of `width` words each, found by hashing.
template <class Entry>
class RowSet {
 public:
  RowSet(std::vector<Entry>& entries, size_t width, size_t most)
      : entries_(entries), width_(width), slots_(power_of_two(exponent_above(1.5 * most)), kNone) {
    if (most >= kNone) refuse("at most ", kNone - 1, " rows can be enumerated; got ", most, ".");
  }

  bool contains(const Entry* row) { return slot(row) != kNone; }
  size_t size() const { return size_; }

  /// A new row goes after those kept so far.
  void keep(const Entry* row) {
    std::uint32_t& place = slot(row);
    if (place != kNone) return;
    place = std::uint32_t(size_);
    std::memmove(&entries_[size_++ * width_], row, width_ * sizeof(Entry));
  }

 private:
  static constexpr std::uint32_t kNone = ~std::uint32_t{0};

  std::uint32_t& slot(const Entry* row) {
    std::uint64_t hash = 0;
    for (size_t j = 0; j < width_; ++j)
      hash += mix(std::uint64_t(std::int64_t(row[j])) + (j << 56));
    for (;; ++hash) {
      std::uint32_t& place = slots_[hash & (slots_.size() - 1)];
      if (place == kNone || std::equal(row, row + width_, &entries_[place * width_])) return place;
    }
  }

  std::vector<Entry>& entries_;
  size_t width_, size_ = 0;
  std::vector<std::uint32_t> slots_;
};

/// Drops repeated rows, appends negations if asked, and halves the work if all are present.
template <class Entry, class Negate>
void keep_distinct(std::vector<Entry>& entries, size_t width, bool absolute, Negate negate,
                   Reduced& out, Monitor& monitor) {
  RowSet<Entry> set(entries, width, out.rows << absolute);
  for (size_t r = 0; r < out.rows; ++r) {
    if (r % kRowsPerPoll == 0) monitor.poll();
    set.keep(&entries[r * width]);
  }
  const size_t distinct = set.size();
  entries.resize((distinct << absolute) * width);
  bool closed = true;
  for (size_t r = 0; r < distinct && closed; ++r) {
    if (r % kRowsPerPoll == 0) monitor.poll();
    Entry negated[kMostColumns];
    std::transform(&entries[r * width], &entries[r * width] + width, negated, negate);
    if (absolute) set.keep(negated);
    closed = absolute || set.contains(negated);
  }
  out.rows = set.size();
  out.sign_bits = out.columns - closed;
  entries.resize(out.rows * width);
}

Reduced start(const Matrix& matrix, size_t columns) {
  Reduced out;
  out.points = matrix.columns;
  out.rows = matrix.rows;
  out.largest_entry = std::max(matrix.greatest, -matrix.least);
  out.sign_bits = out.columns = int(columns);
  if (columns == 0) {  // One column of zeros spares every kernel a special case.
    out.sign_bits = out.columns = 1;
    out.values.resize(out.rows);
    out.rational = true;
  }
  return out;
}

}  // namespace

Reduced reduce(const Matrix& matrix, Negations negations, Monitor& monitor) {
  const bool absolute = negations == Negations::added;
  const std::vector<size_t> columns = varying_columns(matrix);
  Reduced out = start(matrix, columns.size());
  if (!columns.empty() && take_bits(matrix, columns, out, monitor)) {
    const std::uint64_t all = power_of_two(out.columns) - 1;
    keep_distinct(
        out.bits, 1, absolute, [all](std::uint64_t row) { return row ^ all; }, out, monitor);
    return out;
  }
  if (!columns.empty()) {
    out.values.reserve((out.rows << absolute) * columns.size());
    take_values(matrix, columns, nullptr, out, monitor);
  }
  keep_distinct(out.values, out.columns, absolute, std::negate<>(), out, monitor);
  return out;
}

void expand_row(const Reduced& problem, size_t row, double* out) {
  for (int j = 0; j < problem.columns; ++j) {
    out[j] = problem.bits.empty() ? problem.values[row * problem.columns + j]
                                  : 2 * int(problem.bits[row] >> j & 1) - 1;
  }
}

Reduced reduce_in_order(const Matrix& matrix, const size_t* order, Monitor& monitor) {
  const std::vector<size_t> columns = varying_columns(matrix);
  Reduced out = start(matrix, columns.size());
  out.values.reserve(out.rows * columns.size());
  if (!columns.empty()) take_values(matrix, columns, order, out, monitor);
  return out;
}

}  // namespace rademacher
