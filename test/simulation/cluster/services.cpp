#include "test/simulation/cluster/services.h"

#include "test/simulation/checks/accounts.h"
#include "test/simulation/fill.h"

namespace berth::simulation {

void Services::add(std::string name, int replicas, Submission submission) {
  services_.push_back({std::move(name), replicas, std::move(submission)});
  sync_soon();
}

void Services::end_all() {
  for (const Service& service : std::exchange(services_, {})) {
    for (const Ptr<Pod>& pod : pods_labelled(world_.store, service_label, service.name))
      world_.store.remove("user", pod->key, pod->uid);
  }
}

void Services::sync() {
  std::erase_if(services_, [this](const Service& service) {
    const Ptr<Object> ns = world_.store.find({"namespaces", "", service.submission.ns});
    return !ns || ns->deleted;
  });
  for (const Service& service : services_) {
    const std::vector<Ptr<Pod>> pods = pods_labelled(world_.store, service_label, service.name);
    if (std::ranges::count_if(pods, &Pod::is_live) >= service.replicas) continue;
    const std::string name = fill("$-$", service.name, ++pods_made_);
    webhooks_.create("operator", {"pods", service.submission.ns, name},
                     service.submission.service_member(name, service.name));
    // The webhooks may have refused it.
    sync_soon();
  }
}

}  // namespace berth::simulation
