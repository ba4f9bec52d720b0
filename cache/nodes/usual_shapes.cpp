#include "cache/nodes/usual_shapes.h"

#include <algorithm>
#include <functional>

namespace berth::cache {
namespace {

constexpr std::size_t most_shapes_counted = 256;
// All counts are halved after this many pod sets.
constexpr std::int32_t half_life_in_pod_sets = 8192;

bool strand_alike(const UsualShapes::Shape& left, const UsualShapes::Shape& right) {
  const auto reach = [](const api::Pod& pod) { return std::tie(pod.node_selector, pod.rules().node_affinity); };
  const auto ask_the_same = [&](const Name& resource) {
    return left.pod->requests.get(resource) == right.pod->requests.get(resource);
  };
  return left.request == right.request && ask_the_same(api::resource::cpu) && ask_the_same(api::resource::memory) &&
         reach(*left.pod) == reach(*right.pod);
}

}  // namespace

boost::container::small_vector<AcceleratorRequest, 2> AcceleratorRequest::all_of(const api::Pod& pod,
                                                                                 const DeviceNeeds& needs) {
  boost::container::small_vector<AcceleratorRequest, 2> all;
  for (const auto& [resource, amount] : pod.requests) {
    if (amount > 0 && api::is_extended_resource(resource)) all.push_back({.accelerator = {resource}, .amount = amount});
  }
  for (const DeviceNeeds::Need& need : needs.unallocated) {
    if (need.is_extended || need.is_shared) continue;
    for (const std::vector<RequestMatcher>& alternatives : need.matcher->requests) {
      const api::DeviceRequest& request = *alternatives.front().request;
      if (!request.admin_access)
        all.push_back({{request.device_class, true}, request.count, alternatives.data(), need.matcher});
    }
  }
  return all;
}

bool UsualShapes::note(const PodSetShape& set, DeviceCache& devices) {
  if (set.count <= 0) return false;
  auto requests =
      AcceleratorRequest::all_of(*set.pod, set.pod->has_resource_claims() ? devices.needs_of(*set.pod) : DeviceNeeds());
  for (AcceleratorRequest& request : requests) count({set.pod, std::move(request), static_cast<double>(set.count)});
  return !requests.empty();
}

// In a full table a new shape replaces the rarest.
void UsualShapes::count(Shape shape) {
  if (++since_decay_ == half_life_in_pod_sets) {
    since_decay_ = 0;
    for (Shape& each : shapes_) each.pods /= 2;
  }
  const auto known = std::ranges::find_if(shapes_, [&](const Shape& each) { return strand_alike(each, shape); });
  if (known != shapes_.end()) {
    known->pods += shape.pods;
  } else if (shapes_.size() < most_shapes_counted) {
    shapes_.push_back(std::move(shape));
  } else {
    *std::ranges::min_element(shapes_, {}, &Shape::pods) = std::move(shape);
  }
}

std::vector<UsualShapes::Shape> UsualShapes::commonest() const {
  std::vector<Shape> shapes = shapes_;
  std::ranges::sort(shapes, std::greater{}, &Shape::pods);
  if (shapes.size() > most_usual) shapes.resize(most_usual);
  return shapes;
}

}  // namespace berth::cache
