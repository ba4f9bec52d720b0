// When two pods are alike. A pod's *shape* is all that placement reads of it.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "api/core/pod.h"

namespace berth::api {

// Equal for pods that placement cannot tell apart.
std::size_t shape_hash(const Pod& pod);

// Equal for pods that the filters cannot tell apart, unless a rule selects them by their labels.
std::size_t fit_hash(const Pod& pod);

// Equal for pods that the filters for one node can tell apart only by their requests and claims, once they have that
// selector and those tolerations in place of their own.
std::size_t node_choice_hash(const Pod& pod, const Labels& node_selector, std::span<const Toleration> tolerations);

// Whether the filters and scores that look at one node alone treat the two pods the same.
bool are_alike_on_one_node(const Pod& left, const Pod& right);

// Whether two node selectors want different values of a label, so that no node suits both.
bool contradict(const Labels& left, const Labels& right);

// Whether a real pod may not fit where its template does. What every pod gains, such as labels, does not count.
bool asks_for_more(const Pod& pod, const Pod& planned);

// The tolerations of a real pod that its template lacks, but for those that the API server gives to every pod.
std::vector<Toleration> further_tolerations(const Pod& pod, const Pod& planned);

// The pod with another state of its `resourceClaims`. Its shape stays the same, since no hash covers that state.
Pod with_resource_claims(Pod pod, std::vector<PodResourceClaim> claims);
// The pod, or a copy of it that the filters keep off those nodes.
PodPtr avoiding(const PodPtr& pod, std::span<const Name> nodes);

// A copy of the pod that must obey the rule, or the pod itself if the rule is empty.
PodPtr obeying(const PodPtr& pod, const ReservationRule& rule);

}  // namespace berth::api
