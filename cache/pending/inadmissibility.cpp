#include "cache/pending/inadmissibility.h"

#include <algorithm>

namespace berth::cache {

// Drops repeats before a list grows, which bounds a hint that is never checked, as behind a blocked head.
void note_changed(std::span<CapacityHint> hints, std::span<const NodeId> nodes) {
  for (CapacityHint& hint : hints) {
    auto& changed = hint.changed;
    if (changed.size() > hint.counted && changed.size() + nodes.size() > changed.capacity()) {
      const auto uncounted = changed.begin() + static_cast<std::ptrdiff_t>(hint.counted);
      std::sort(uncounted, changed.end());
      changed.erase(std::unique(uncounted, changed.end()), changed.end());
      changed.reserve(2 * changed.size());
    }
    changed.insert(changed.end(), nodes.begin(), nodes.end());
  }
}

}  // namespace berth::cache
