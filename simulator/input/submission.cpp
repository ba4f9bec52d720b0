#include "simulator/input/submission.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <unordered_map>
#include <utility>

#include "api/keys.h"
#include "api/kinds/train_job.h"
#include "api/kueue/unsupported.h"
#include "base/text.h"
#include "config/integrations.h"
#include "lifecycle/job/job_action.h"
#include "scheduler/gangs/planned_pods.h"
#include "simulator/input/dry_run_create.h"
#include "simulator/input/owner_index.h"
#include "simulator/input/workload_memo.h"

namespace berth::simulator {
namespace {

using api::ObjectKey;
using Pods = std::vector<api::PodPtr>;

// Leases date a dump, and so are not skipped.
constexpr api::Kind lease_kind{"coordination.k8s.io/v1", "Lease", "leases"};

// Where several objects make one submission, the latest submission time and the longest run time count.
void read_times(Json object, Submission& out) {
  out.submit_at = std::max(out.submit_at, duration_in(object, api::annotation::submit_at).value_or(Duration{}));
  out.run_for = std::max(out.run_for, duration_in(object, api::annotation::run_for));
}

// What `run_for`, `runFor` and `example.com/run-for` have in common.
std::string letters_of(std::string_view key) {
  std::string letters = api::lower_case(key.substr(key.find('/') + 1));
  std::erase_if(letters, [](unsigned char each) { return std::isalpha(each) == 0; });
  return letters;
}

// For the keys that do not even look like Berth's.
void note_misspelt_times(const Object& object, Json json, Notes& notes) {
  for (const Json annotation : json["metadata"]["annotations"].members()) {
    const std::string_view written = annotation.key();
    if (written.starts_with("berth")) continue;
    for (const std::string_view key : {api::annotation::submit_at, api::annotation::run_for}) {
      if (letters_of(written) != letters_of(key) || is_full(notes)) continue;
      add_note(notes, object.manifest.locate(
                          fmt::format("metadata.annotations[{}]: has no effect; did you mean {}?", written, key)));
    }
  }
}

// The objects of one kind that play no part.
struct Skipped {
  void add(const Manifest& manifest) {
    const auto place = [](const Manifest* each) { return std::pair(each->file.str(), each->lines.front()); };
    if (count++ == 0 || place(&manifest) < place(first)) first = &manifest;
  }

  std::string note() const {
    if (first->kind.empty())
      return fmt::format("{}: skipped {} without a kind", first->place(), counted(count, "document"));
    return fmt::format("{}: skipped {} of kind {} in {}", first->place(), counted(count, "object"), first->kind.str(),
                       first->api_version.str());
  }

  const Manifest* first = nullptr;
  int count = 0;
};

void refuse_if(const Name& problem) {
  if (!problem.empty()) throw DecodeError(problem.string());
}

// A job that is partly done needs neither quota nor room for the pods that are.
void reclaim_finished_pods(const api::Job& job, Submission& out) {
  if (!out.workload || out.residents.empty()) return;
  auto workload = std::make_shared<api::Workload>(*out.workload);
  for (const api::JobPodSet& pods : job.pod_sets) {
    if (pods.remaining.value_or(pods.count) < pods.count)
      workload->status.reclaimable[pods.name] = pods.count - *pods.remaining;
  }
  out.workload = std::move(workload);
}

bool is_runtime(const Object& object) {
  return object.manifest.is(api::TrainingRuntime::cluster_kind) ||
         object.manifest.is(api::TrainingRuntime::namespaced_kind);
}

// An elastic job ended under the slice that was admitted and never replaced.
std::pair<bool, bool> rank_of_ended(const api::Workload& slice) {
  return {slice.status.is_admitted(),
          slice.status.conditions.find(api::condition::finished)->reason != api::reason::slice_replaced};
}

// Whether an elastic job runs, waits or has ended under this slice and not the other.
bool is_in_force(const api::Workload& slice, const api::Workload& other) {
  if (slice.status.is_finished() && other.status.is_finished()) return rank_of_ended(slice) > rank_of_ended(other);
  if (slice.status.is_finished() || other.status.is_finished()) return !slice.status.is_finished();
  return slice.replaces(other) ? slice.status.is_admitted() : !other.status.is_admitted();
}

// Nothing resizes a job in a simulation, so a slice becomes the plain Workload that its pods name.
void make_inelastic(cache::Ptr<api::Workload>& workload, Time created) {
  if (!workload->slice) return;
  auto plain = std::make_shared<api::Workload>(*workload);
  plain->meta.key = workload->gang();
  plain->meta.created = created;
  plain->slice.reset();
  plain->status.reclaimable = {};
  workload = std::move(plain);
}

bool declines_claim(Json object) {
  return object["metadata"]["annotations"][api::annotation::claim.str()].text() == "false";
}

class SubmissionBuilder {
 public:
  SubmissionBuilder(std::vector<Object> objects, const Destination& to, Notes& notes)
      : objects_(std::move(objects)), to_(to), notes_(notes), owners_(objects_, to.config), create_(to, notes) {}

  std::vector<Submission> run() && {
    each([&](const Object& object) {
      if (object.manifest.is(api::Workload::kind)) note_workload(object);
      if (is_runtime(object))
        runtimes_[object.key] = api::TrainingRuntime::decode(parser_.parse(object.manifest.json)).json;
    });
    for (auto& [key, given] : workloads_) make_inelastic(given.submission.workload, given.first_created);
    each([&](const Object& object) {
      if (object.manifest.is(api::Pod::kind)) take_pod(object);
    });
    for (auto& [key, group] : groups_) finish_group(key, group);
    each([&](Object& object) { take_other(object); });
    for (auto& [key, given] : workloads_) take_lone_workload(given);
    for (const auto& [type, skipped] : skipped_) add_note(notes_, skipped.note());
    return in_order();
  }

 private:
  // A Workload that the input has.
  struct Given {
    const Object* source = nullptr;
    Submission submission;
    bool is_taken = false;
    // Of all its slices.
    Time first_created = Time::max();
  };

  struct Group {
    const Object* source = nullptr;
    Submission submission;
    std::vector<DryRunCreate::PodManifest> pods;
  };

  void each(const std::function<void(Object&)>& take) {
    for (Object& object : objects_) object.reading([&] { take(object); });
  }

  Submission begin(const Object& object, Json json) const {
    Submission submission{.kind = object.manifest.kind,
                          .key = object.key,
                          .queue = json["metadata"]["labels"][api::label::queue_name.str()].name(),
                          .created = json["metadata"]["creationTimestamp"].time().value_or(Time{}),
                          .declines_claim = declines_claim(json)};
    read_times(json, submission);
    note_misspelt_times(object, json, notes_);
    for (const std::string& sentence : api::ineffective_annotations(object.manifest.kind.str(), json)) {
      if (!is_full(notes_)) add_note(notes_, object.manifest.locate(sentence));
    }
    return submission;
  }

  void add(const Object& source, Submission submission) {
    if (submission.workload) {
      if (!to_.keeps_ended && (submission.workload->status.is_finished() || submission.workload->meta.deleted)) return;
      submission.queue = submission.workload->queue;
    } else if (!submission.pods.empty()) {
      submission.queue = {};
    }
    if (!submission.obstacle.empty()) submission.pods.clear();
    made_.emplace_back(&source, std::move(submission));
  }

  std::vector<Submission> in_order() {
    std::vector<std::pair<const Object*, std::size_t>> order;
    for (const auto& [source, submission] : made_) order.emplace_back(source, order.size());
    std::ranges::sort(order);
    std::vector<Submission> all;
    all.reserve(order.size());
    for (const auto& [source, index] : order) all.push_back(std::move(made_[index].second));
    return all;
  }

  // Workloads.

  void note_workload(const Object& object) {
    const Json json = parser_.parse(as_stored(object, notes_));
    api::Workload workload = api::Workload::decode(json);
    for (std::size_t i = 0; i < workload.pod_sets.size() && !object.is_stored; ++i) {
      const Name& problem = workload.pod_sets[i].pod_template->problem;
      if (!problem.empty()) refuse_if(fmt::format("spec.podSets[{}].template: {}", i, problem.str()));
    }
    if (workload.meta.created == Time{}) workload.meta.created = to_.now;
    const ObjectKey key = workload.gang();
    if (object.controller) workload_names_[object.controller->uid] = key.name;
    Given& given = workloads_[key];
    const Time first_created = std::min(given.first_created, workload.meta.created);
    if (given.source == nullptr || is_in_force(workload, *given.submission.workload)) {
      given = {&object, begin(object, json)};
      given.submission.workload = std::make_shared<const api::Workload>(std::move(workload));
    }
    given.first_created = first_created;
  }

  Name name_of_workload(const Name& owner_uid, const Name& usual) const {
    const auto found = workload_names_.find(owner_uid);
    return found == workload_names_.end() ? usual : found->second;
  }

  // Gives `out` the input's Workload of that name, and the pods that name it, if there is one to be had.
  bool take_workload(const Name& name, Submission& out) {
    const auto found = workloads_.find({out.key.ns, name});
    if (found == workloads_.end() || std::exchange(found->second.is_taken, true)) return false;
    Submission& given = found->second.submission;
    out.workload = std::move(given.workload);
    out.submit_at = std::max(out.submit_at, given.submit_at);
    if (!out.run_for) out.run_for = given.run_for;
    std::ranges::move(given.residents, std::back_inserter(out.residents));
    return true;
  }

  void take_lone_workload(Given& given) {
    if (!given.is_taken) add(*given.source, std::move(given.submission));
  }

  // Pods.

  // Null for a pod that has no node.
  api::PodPtr resident_of(const Object& object, Json json) const {
    api::Pod pod = api::Pod::decode(json);
    if (!object.is_stored) refuse_if(pod.problem);
    if (pod.node_name.empty()) return nullptr;
    const api::PriorityClass* rank =
        to_.catalog.priority_class_of({.priority_class = json["spec"]["priorityClassName"].name()});
    if (rank != nullptr && !json["spec"]["priority"]) pod.priority = rank->value;
    return std::make_shared<const api::Pod>(scheduler::with_claims_to_come(std::move(pod), to_.catalog));
  }

  void take_pod(const Object& object) {
    if (is_spent_pod(object, parser_)) return;
    std::string text = as_stored(object, notes_);
    const Json json = parser_.parse(text);
    if (json["spec"]["containers"].size() == 0) refuse_if("spec.containers: is required");
    const api::PodPtr resident = resident_of(object, json);
    const Object* head = owners_.head_of(object);
    const bool is_replica = head != nullptr && OwnerIndex::parent_type_of(*head) == &api::parent_type::deployment;
    const bool is_gated_itself =
        json["metadata"]["annotations"][api::annotation::role.str()] && !api::GatedPod::decode(json).is_of_a_set();

    const auto given = workloads_.find({object.key.ns, api::workload_named_by(json)});
    if (given != workloads_.end() && !is_gated_itself) {
      if (resident) given->second.submission.residents.push_back(resident);
      return;
    }
    if (head != nullptr && !is_replica) {
      // A pod without a node is dropped here, and made again with the rest of its job's pods.
      if (resident) residents_[head].push_back(resident);
      return;
    }
    Submission submission = begin(object, json);
    if (is_replica) {
      submission.kind = head->manifest.kind;
      submission.key = head->key;
      head->reading([&] { read_times(JsonParser().parse(head->manifest.json), submission); });
      ++replicas_[head];
    }
    submission.is_part_of_a_node = resident && api::is_part_of_a_node(object.controller);
    if (resident) submission.residents.push_back(resident);
    // What runs outside the queues stays there.
    const bool reviewed = !(resident || object.is_stored) || !submission.queue.empty() || is_gated_itself;
    submit_pod(is_replica ? *head : object, resident ? without_node(text) : std::move(text), reviewed,
               std::move(submission));
  }

  void submit_pod(const Object& source, std::string text, bool reviewed, Submission submission) {
    if (reviewed) create_.review_pods(text, source);
    const Json json = parser_.parse(text);
    const auto pod = std::make_shared<const api::GatedPod>(api::GatedPod::decode(json));
    if (!source.is_stored) refuse_if(pod->problem);
    if (!pod->gated || !reviewed) {
      create_.add_unqueued(api::PodTemplate::decode(json), api::pod_set_name::main, 1, submission);
      if (!submission.residents.empty()) submission.obstacle.clear();
      return add(source, std::move(submission));
    }
    submission.queue = pod->queue();
    if (!pod->group.empty()) return join_group(source, {pod, std::move(text)}, std::move(submission));
    const Name name =
        pod->prebuilt_workload.empty() ? api::workload_name_for(api::Pod::kind, pod->meta) : pod->prebuilt_workload;
    if (!take_workload(name_of_workload(pod->meta.uid, name), submission))
      create_.draft_pods(std::array{DryRunCreate::PodManifest{pod, std::move(text)}}, name, submission);
    add(source, std::move(submission));
  }

  void join_group(const Object& source, DryRunCreate::PodManifest pod, Submission own) {
    const ObjectKey key{own.key.ns, pod.gated->group};
    Group& group =
        groups_.try_emplace(key, &source, Submission{.kind = "PodGroup", .key = key, .queue = own.queue}).first->second;
    Submission& whole = group.submission;
    whole.submit_at = std::max(whole.submit_at, own.submit_at);
    whole.run_for = std::max(whole.run_for, own.run_for);
    std::ranges::move(own.residents, std::back_inserter(whole.residents));
    group.pods.push_back(std::move(pod));
  }

  void finish_group(const ObjectKey& key, Group& group) {
    group.source->reading([&] {
      if (!take_workload(key.name, group.submission)) create_.draft_pods(group.pods, key.name, group.submission);
    });
    add(*group.source, std::move(group.submission));
    group.pods = {};
  }

  // Jobs and parents.

  void take_other(Object& object) {
    const api::JobKind* kind = owners_.job_kind_of(object);
    const api::ParentType* type = OwnerIndex::parent_type_of(object);
    if (object.manifest.is(api::Pod::kind) || object.manifest.is(api::Workload::kind) || is_runtime(object) ||
        owners_.head_of(object) != nullptr)
      return;
    if (kind != nullptr) {
      if (!take_finished_job(object)) copy_or_take_job(object, *kind);
    } else if (type != nullptr) {
      take_parent(object, *type);
    } else if (!object.manifest.is(lease_kind)) {
      skipped_[{object.manifest.kind, object.manifest.api_version}].add(object.manifest);
    }
    // No later error can need the JSON, and there may be very many objects.
    std::string().swap(object.manifest.json);
  }

  Pods take_residents(const Object& head) {
    const auto found = residents_.find(&head);
    return found == residents_.end() ? Pods() : std::move(found->second);
  }

  // Most jobs in a dump have a finished Workload, and need no decoding.
  bool take_finished_job(const Object& job) {
    const Given* given = job.is_stored ? workload_owned_by(job.uid, job.key.ns) : nullptr;
    if (given == nullptr || given->is_taken || !given->submission.workload->status.is_finished()) return false;
    Submission submission{
        .kind = job.manifest.kind, .key = job.key, .declines_claim = declines_claim(parser_.parse(job.manifest.json))};
    take_workload(workload_names_.at(job.uid), submission);
    add(job, std::move(submission));
    return true;
  }

  void copy_or_take_job(const Object& object, const api::JobKind& kind) {
    const Json written = parser_.parse(object.manifest.json);
    std::optional<std::string> key = WorkloadMemo::key_of(object, written);
    const Name name = key ? api::workload_name_for(kind.kind(), {.key = object.key, .uid = object.uid}) : Name();
    const bool stands_alone = key && !residents_.contains(&object) && !workload_names_.contains(object.uid) &&
                              !workloads_.contains({object.key.ns, name});
    if (auto copy = stands_alone ? memo_.copy_for(*key, object, written, name) : std::nullopt) {
      Submission submission = begin(object, written);
      submission.workload =
          create_.created(*std::move(copy), {.uid = object.uid, .created = api::decode_meta(written).created});
      return add(object, std::move(submission));
    }
    const std::size_t notes = notes_.size();
    cache::Ptr<api::Workload> workload = take_job(object, kind);
    if (stands_alone && workload && notes_.size() == notes) memo_.add(*std::move(key), std::move(workload));
  }

  // Returns the Workload, if it had to make one.
  cache::Ptr<api::Workload> take_job(const Object& object, const api::JobKind& kind) {
    std::string text = as_stored(object, notes_);
    if (!object.is_stored) create_.review_job(text, object);
    const Json json = parser_.parse(text);
    api::Job job = api::Job::decode(kind, json);
    if (job.origin) job = api::Job::decode(kind, json, runtime_named(job.origin->runtime_ref));
    Submission submission = begin(object, json);
    submission.residents = take_residents(object);
    // The input may lack the job above this one, such as a JobSet, and yet have that job's Workload.
    if (Given* above = object.controller ? workload_owned_by(object.controller->uid, object.key.ns) : nullptr) {
      std::ranges::move(submission.residents, std::back_inserter(above->submission.residents));
      return {};
    }
    const Name workload = name_of_workload(object.uid, lifecycle::workload_name_of(job));
    if (!object.is_stored) supersede({object.key.ns, workload});
    const bool has_workload = take_workload(workload, submission);
    if (job.exempt) return {};
    if (job.ending || job.meta.deleted) {
      submission.ended_without_workload = !has_workload;
      if (to_.keeps_ended && (has_workload || create_.is_queued(job))) add(object, std::move(submission));
      return {};
    }
    if (!object.is_stored) refuse_if(job.problem);
    if (!has_workload) draft_work(object, job, json, submission);
    cache::Ptr<api::Workload> drafted = has_workload ? nullptr : submission.workload;
    add(object, std::move(submission));
    return drafted;
  }

  std::string runtime_named(const ObjectKey& key) const {
    if (const auto found = runtimes_.find(key); found != runtimes_.end()) return found->second;
    return to_.find_runtime ? to_.find_runtime(key).value_or("") : "";
  }

  Given* workload_owned_by(const Name& uid, const Name& ns) {
    const auto name = workload_names_.find(uid);
    const auto found = name == workload_names_.end() ? workloads_.end() : workloads_.find({ns, name->second});
    return found == workloads_.end() ? nullptr : &found->second;
  }

  // A job that is written anew gets a new Workload, unless the one in the dump runs.
  void supersede(const ObjectKey& workload) {
    const auto found = workloads_.find(workload);
    if (found == workloads_.end() || found->second.is_taken) return;
    Given& given = found->second;
    const api::WorkloadStatus& status = given.submission.workload->status;
    given.is_taken = given.source->is_stored && given.source->controller &&
                     (status.is_finished() || status.reservation() == nullptr);
  }

  void draft_work(const Object& object, const api::Job& job, Json json, Submission& out) {
    if (!create_.is_queued(job)) return add_pods_of(job, out);
    create_.draft_job(job, json, out);
    if (to_.config.features.reclaimable_pods) reclaim_finished_pods(job, out);
    if (object.is_stored && job.active && !job.suspended && out.residents.empty()) {
      add_note(notes_,
               object.manifest.locate("runs, but queues again here: the input has neither its pods nor its Workload"));
    }
  }

  void add_pods_of(const api::Job& job, Submission& out) const {
    for (const api::JobPodSet& pods : job.pod_sets) {
      api::PodTemplate pod = pods.pod_template;
      pod.info.merge({.labels = pods.marks.labels});
      create_.add_unqueued(pod, pods.name, std::min(pods.count, pods.remaining.value_or(pods.count)), out);
    }
    if (!job.problem.empty()) out.set_obstacle(job.problem.string());
    if (job.suspended) out.set_obstacle("The job is suspended, and no queue will resume it");
  }

  void take_parent(const Object& object, const api::ParentType& type) {
    std::string text = as_stored(object, notes_);
    if (!object.is_stored) create_.review_pods(text, object);
    const Json json = parser_.parse(text);
    const api::PodParent parent = api::PodParent::decode(type, json);
    refuse_if(parent.problem);
    if (parent.meta.deleted) return;
    const Submission blank = begin(object, json);
    if (&type == &api::parent_type::deployment) return add_replicas(object, text, blank);
    Pods residents = take_residents(object);
    for (std::int32_t index = 0; index < parent.groups && parent.roles.front().count > 0; ++index) {
      Submission submission = blank;
      const Name own = std::to_string(index);
      for (const api::PodPtr& pod : residents) {
        if (parent.groups == 1 || pod->meta.labels.get(api::label::lws_group) == own)
          submission.residents.push_back(pod);
      }
      if (!parent.gates_pods()) {
        for (const auto& role : parent.roles) create_.add_unqueued(*role.pod, role.name, role.count, submission);
      } else if (!take_workload(parent.workload_name(index), submission)) {
        create_.draft_set(parent, text, index, submission);
      }
      add(object, std::move(submission));
    }
  }

  void add_replicas(const Object& object, const std::string& text, const Submission& blank) {
    const Json spec = parser_.parse(text)["spec"];
    const std::int32_t replicas = spec["replicas"].int32(1);
    if (replicas > most_pods) refuse_if(fmt::format("spec.replicas: must be at most {}", most_pods));
    if (const Name problem = api::PodTemplate::decode(spec["template"]).problem; !problem.empty())
      refuse_if(fmt::format("spec.template: {}", problem.str()));
    const bool queued =
        static_cast<bool>(spec["template"]["metadata"]["annotations"][api::annotation::suspending_parent.str()]);
    for (std::int32_t index = replicas_[&object]; index < replicas; ++index)
      submit_pod(object, replica_of(text, fmt::format("{}-{}", object.key.name.str(), index)), queued, blank);
  }

  std::vector<Object> objects_;
  const Destination& to_;
  Notes& notes_;
  OwnerIndex owners_;
  DryRunCreate create_;
  WorkloadMemo memo_;
  JsonParser parser_;
  std::map<ObjectKey, Given> workloads_;
  // By the UID of their controller.
  std::unordered_map<Name, Name> workload_names_;
  std::map<ObjectKey, Group> groups_;
  std::map<ObjectKey, std::string> runtimes_;
  // By the job or parent that they descend from.
  std::unordered_map<const Object*, Pods> residents_;
  std::unordered_map<const Object*, std::int32_t> replicas_;
  // By kind and version.
  std::map<std::pair<Name, Name>, Skipped> skipped_;
  std::vector<std::pair<const Object*, Submission>> made_;
};

}  // namespace

std::vector<Submission> submissions_of(std::vector<Object> objects, const Destination& to, Notes& notes) {
  return SubmissionBuilder(std::move(objects), to, notes).run();
}

std::vector<Submission> submissions_of(std::vector<Manifest> manifests, const Destination& to, Notes& notes) {
  return submissions_of(identify(std::move(manifests), to.ns, notes), to, notes);
}

config::Configuration with_every_kind(config::Configuration config) {
  config.frameworks = {"pod"};
  for (const api::ParentType* type : api::parent_type::all) config.frameworks.emplace_back(type->framework);
  for (const api::JobKind* kind : config::described_kinds(config)) config.frameworks.push_back(kind->framework());
  return config;
}

}  // namespace berth::simulator
