// The library headers that nearly every source reaches. A source must still include what it uses.

#include <fmt/core.h>
#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <chrono>
#include <expected>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>
