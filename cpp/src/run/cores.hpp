// How many threads this process should run.
#pragma once

namespace rademacher {

/// The cores that its affinity mask and its container's CPU quota leave to it.
unsigned usable_cores();

/// The same, or fewer if OMP_NUM_THREADS says so, as joblib and Dask do in their workers.
unsigned default_threads();

/// The cores that the quotas of control groups allow, or 0 if there is none. The files of the
/// system are sought under `root`, which is empty except in tests.
unsigned quota_cores(const char* root);

}  // namespace rademacher
