#pragma once

#include <string>
#include <string_view>

#include "lifecycle/webhooks/admission.h"

namespace berth::controller {

// The AdmissionReview that answers the one in `request`. Throws DecodeError if `request` is none.
std::string answer_review(const lifecycle::Webhook& webhook, std::string_view request);

}  // namespace berth::controller
