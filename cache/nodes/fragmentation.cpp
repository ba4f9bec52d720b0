#include "cache/nodes/fragmentation.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace berth::cache {
namespace {

using Shape = UsualShapes::Shape;

// More pods than any node holds, and few enough to be counted exactly in a float.
constexpr float countless_pods = 1 << 20;
// Keeps a rounding error from costing a whole pod.
constexpr float rounding_slack = 1e-3F;
// The usual shapes are kept unless their weights have shifted by more than this in all.
constexpr double least_shift = 0.12;

float whole_pods(float pods) {
  return static_cast<float>(static_cast<std::int32_t>(std::min(pods + rounding_slack, countless_pods)));
}

float free_on(const NodeInfo& node, const Name& resource) {
  return static_cast<float>(std::max<api::Amount>(0, api::saturate(node.resource(resource).free())));
}

float pods_per_unit(const Shape& shape, const Name& resource) {
  const api::Amount request = shape.pod->requests.get(resource);
  return request > 0 ? 1 / static_cast<float>(request) : countless_pods;
}

bool may_go_to(const api::Pod& pod, const NodeInfo& node) {
  const api::Labels& labels = node.node->meta.labels;
  const api::NodeSelector* affinity = pod.required_node_affinity();
  return api::has_all(labels, pod.node_selector) && (affinity == nullptr || affinity->matches(node.name, labels));
}

// How much of one bin the request takes on the node, going by the first device that suits it. Zero if none does.
float portion_of(const AcceleratorRequest& request, const NodeInfo& node) {
  if (request.devices == nullptr) return static_cast<float>(request.amount);
  const api::Device* first = nullptr;
  node.devices().for_each([&](const Pool& pool, Slot slot) {
    if (first == nullptr && request.devices->test(pool, slot) == RequestMatcher::Match::Yes) first = &pool[slot];
  });
  if (first == nullptr || !first->traits->is_shareable) return first == nullptr ? 0 : 1;
  double portion = 1 / countless_pods;
  for (const api::DeviceCapacity& capacity : first->traits->capacities)
    portion = std::max(portion,
                       capacity.fraction(request.devices->request->consumption_of(capacity).value_or(capacity.value)));
  return static_cast<float>(portion);
}

std::int64_t bins_for(const AcceleratorRequest& request) { return request.devices == nullptr ? 1 : request.amount; }

// Takes the first bins that will do, as the allocator does.
void take_from(std::span<float> bins, const AcceleratorRequest& request, const NodeInfo& node) {
  const float portion = portion_of(request, node);
  std::int64_t left = portion > 0 ? bins_for(request) : 0;
  for (float& bin : bins) {
    if (left == 0 || whole_pods(bin / portion) < 1) continue;
    bin = std::max(0.0F, bin - portion);
    --left;
  }
}

double pods_in(std::span<const Shape> shapes) {
  return std::accumulate(shapes.begin(), shapes.end(), 0.0,
                         [](double sum, const Shape& each) { return sum + each.pods; });
}

}  // namespace

float Fragmentation::Table::stranded(const Room& room, std::uint32_t kind) {
  std::size_t hash = kind + 1;
  const auto mix = [&](float amount) { hash = mix_hash(hash, std::bit_cast<std::uint32_t>(amount)); };
  mix(room.cpu);
  mix(room.memory);
  std::ranges::for_each(room.bins, mix);
  auto& [key, answer] = answers.at(hash % answers.size());
  if (std::exchange(key, hash) != hash) answer = measure(room, portions[kind]);
  return answer;
}

// The loops have no branches, and a shape that is not there has no weight.
float Fragmentation::Table::measure(const Room& room, const Portions& on_node) const {
  constexpr std::size_t lanes = 8;
  const std::size_t width = (shapes.size() + lanes - 1) / lanes * lanes;
  Column places{};
  Column in_reach{};
  float free = 0;
  for (const float bin : room.bins) {
    free += bin;
    for (std::size_t i = 0; i < (bin > 0 ? width : 0); ++i) {
      const float pods = whole_pods(bin * on_node.inverse[i]);
      places[i] += pods;
      in_reach[i] += std::min(pods, 1.0F) * bin;
    }
  }
  if (free == 0) return 0;
  Column unused{};
  for (std::size_t i = 0; i < width; ++i) {
    const float by_host = std::min(room.cpu * pods_per_cpu[i], room.memory * pods_per_byte[i]);
    const float pods = whole_pods(std::min(places[i] * pods_per_bin[i], by_host));
    const float usable = (std::min(pods, 1.0F) * in_reach[i]) + (pods * bins_per_pod[i] * on_node.size[i]);
    unused[i] = weight[i] * (free - (usable / 2));
  }
  return std::reduce(unused.begin(), unused.begin() + static_cast<std::ptrdiff_t>(width));
}

void Fragmentation::note(std::span<const PodSetShape> pod_sets) {
  for (const PodSetShape& set : pod_sets) {
    if (usual_.note(set, cluster_.devices())) pods_noted_ += static_cast<std::size_t>(set.count);
  }
  if (pods_noted_ < next_tabulation_) return;
  // Every node must then be ranked again, so the pods between two times grow until they outnumber the nodes.
  next_tabulation_ = pods_noted_ + std::min(3 * pods_noted_, 4 * cluster_.node_count());
  if (std::vector<Shape> shapes = usual_.commonest(); differs_from(shapes)) tabulate(std::move(shapes));
}

void Fragmentation::forget(NodeId node) {
  for (Table& table : tables_) {
    if (node < table.portions_of.size()) table.portions_of[node] = 0;
  }
}

bool Fragmentation::differs_from(std::span<const Shape> shapes) const {
  const double pods = pods_in(shapes);
  double in_common = 0;
  for (const Table& table : tables_) {
    for (std::size_t i = 0; i < table.shapes.size(); ++i) {
      const auto is_it = [&](const Shape& each) {
        return each.pod == table.shapes[i].pod && each.request == table.shapes[i].request;
      };
      const auto same = std::ranges::find_if(shapes, is_it);
      if (same != shapes.end() && table.scale > 0) in_common += std::min<double>(table.weight[i], same->pods / pods);
    }
  }
  return in_common < 1 - least_shift;
}

Fragmentation::Table& Fragmentation::table_for(const Accelerator& accelerator) {
  const auto known = std::ranges::find(tables_, accelerator, &Table::accelerator);
  if (known != tables_.end()) return *known;
  Table& table = tables_.emplace_back(accelerator);
  if (accelerator.is_device_class) table.any_device = cluster_.devices().inventory.matcher_for(accelerator.name, 1);
  for (const NodeInfo& node : cluster_.nodes()) {
    if (!node.node) continue;
    const auto amount =
        table.any_device ? std::ssize(room_on(node, table).bins) : node.resource(accelerator.name).allocatable;
    table.scale = std::max(table.scale, static_cast<float>(amount));
  }
  return table;
}

void Fragmentation::tabulate(std::vector<Shape> shapes) {
  const double pods = pods_in(shapes);
  tables_.clear();
  for (Shape& shape : shapes) {
    Table& table = table_for(shape.request.accelerator);
    const std::size_t i = table.shapes.size();
    table.weight[i] = static_cast<float>(shape.pods / pods);
    table.bins_per_pod[i] = static_cast<float>(std::max<std::int64_t>(1, bins_for(shape.request)));
    table.pods_per_bin[i] = 1 / table.bins_per_pod[i];
    table.pods_per_cpu[i] = pods_per_unit(shape, api::resource::cpu);
    table.pods_per_byte[i] = pods_per_unit(shape, api::resource::memory);
    table.shapes.push_back(std::move(shape));
  }
  ++generation_;
}

std::uint32_t Fragmentation::kind_of(const NodeInfo& node, Table& table) {
  if (node.id >= table.portions_of.size()) table.portions_of.resize(node.id + 1);
  std::uint32_t& index = table.portions_of[node.id];
  if (index > 0) return index - 1;
  Portions portions;
  for (std::size_t i = 0; i < table.shapes.size(); ++i) {
    const Shape& shape = table.shapes[i];
    portions.size[i] = may_go_to(*shape.pod, node) ? portion_of(shape.request, node) : 0;
    portions.inverse[i] = portions.size[i] > 0 ? 1 / portions.size[i] : 0;
  }
  auto known = std::ranges::find(table.portions, portions);
  if (known == table.portions.end()) known = table.portions.insert(known, portions);
  index = static_cast<std::uint32_t>(known - table.portions.begin()) + 1;
  return index - 1;
}

// A shape that requests no CPU or no memory fits however little is left, so neither is ever quite zero.
Fragmentation::Room Fragmentation::room_on(const NodeInfo& node, const Table& table) {
  Room room{.cpu = std::max(1.0F, free_on(node, api::resource::cpu)),
            .memory = std::max(1.0F, free_on(node, api::resource::memory))};
  if (!table.any_device) {
    room.bins.push_back(free_on(node, table.accelerator.name));
    return room;
  }
  cluster_.devices().planned.settle();
  const RequestMatcher& of_the_class = table.any_device->requests.front().front();
  node.devices().for_each([&](const Pool& pool, Slot slot) {
    if (of_the_class.test(pool, slot) == RequestMatcher::Match::Yes)
      room.bins.push_back(static_cast<float>(pool.usage().free_fraction(slot)));
  });
  return room;
}

float Fragmentation::growth(const NodeInfo& node, const api::Pod& pod, std::span<const AcceleratorRequest> requests) {
  float growth = 0;
  for (Table& table : tables_) {
    Room room = room_on(node, table);
    if (table.scale == 0 || std::ranges::all_of(room.bins, [](float bin) { return bin == 0; })) continue;
    const std::uint32_t kind = kind_of(node, table);
    const float before = table.stranded(room, kind);
    room.cpu = std::max(1.0F, room.cpu - static_cast<float>(pod.requests.get(api::resource::cpu)));
    room.memory = std::max(1.0F, room.memory - static_cast<float>(pod.requests.get(api::resource::memory)));
    for (const AcceleratorRequest& request : requests) {
      if (request.accelerator == table.accelerator) take_from({room.bins.data(), room.bins.size()}, request, node);
    }
    growth += (table.stranded(room, kind) - before) / table.scale;
  }
  return std::clamp(growth, -1.0F, 1.0F);
}

}  // namespace berth::cache
