#include "controller/conversion/convert.h"

#include <fmt/core.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>
#include <random>

#include "base/json.h"
#include "controller/conversion/review.h"

namespace berth::controller {
namespace {

using Catch::Contains;
using nlohmann::json;

// JSON in these tests is written with ' for ".
json parse(std::string text) {
  std::ranges::replace(text, '\'', '"');
  return json::parse(text);
}

json object(std::string_view version, std::string_view kind, const std::string& members) {
  json made = parse("{" + members + "}");
  made.update({{"apiVersion", version}, {"kind", kind}, {"metadata", {{"name", "one"}}}});
  return made;
}

std::string admitted(const std::string& topology) {
  return "'status':{'admission':{'podSetAssignments':[{'name':'main','topologyAssignment':{" + topology + "}}]}}";
}

struct Row {
  const char* kind;
  std::string older;
  std::string newer;
};

TEST_CASE("what the versions spell differently converts both ways") {
  const Row row = GENERATE(values<Row>({
      {"ClusterQueue", "'spec':{'cohort':'lab','stopPolicy':'Hold'}",
       "'spec':{'cohortName':'lab','stopPolicy':'Hold'}"},
      {"ClusterQueue", "", ""},
      {"LocalQueue", "'status':{'flavorUsage':[{'name':'f'}]}", "'status':{'flavorsUsage':[{'name':'f'}]}"},
      {"Cohort", "'spec':{'parentName':'all'}", "'spec':{'parentName':'all'}"},
      {"Workload", "'spec':{'priorityClassName':'high','priorityClassSource':'scheduling.k8s.io/priorityclass'}",
       "'spec':{'priorityClassRef':{'group':'scheduling.k8s.io','kind':'PriorityClass','name':'high'}}"},
      {"Workload", "'spec':{'priorityClassName':'high','priorityClassSource':'kueue.x-k8s.io/workloadpriorityclass'}",
       "'spec':{'priorityClassRef':{'group':'kueue.x-k8s.io','kind':'WorkloadPriorityClass','name':'high'}}"},
      {"Workload", "'status':{'accumulatedPastExexcutionTimeSeconds':0}",
       "'status':{'accumulatedPastExecutionTimeSeconds':0}"},
      {"Workload",
       admitted("'levels':['rack','host'],'domains':[{'values':['a','n1'],'count':2},{'values':['a','n2'],'count':1}]"),
       admitted("'levels':['rack','host'],'slices':[{'domainCount':2,'podCounts':{'individual':[2,1]},"
                "'valuesPerLevel':[{'universal':'a'},{'individual':{'prefix':'n','roots':['1','2']}}]}]")},
      {"Workload", admitted("'levels':['rack']"), admitted("'levels':['rack']")},
      {"MultiKueueCluster", "'spec':{'kubeConfig':{'location':'east','locationType':'Path'}}",
       "'spec':{'clusterSource':{'kubeConfig':{'location':'east','locationType':'Path'}}}"},
      {"MultiKueueCluster",
       "'spec':{'clusterProfileRef':{'name':'east'},'kubeConfig':{'location':'','locationType':'Secret'}}",
       "'spec':{'clusterSource':{'clusterProfileRef':{'name':'east'}}}"},
  }));
  CAPTURE(row.older);
  const json older = object(kueue_v1beta1, row.kind, row.older);
  const json newer = object(kueue_v1beta2, row.kind, row.newer);
  CHECK(to_v1beta2(older).dump() == newer.dump());
  CHECK(to_v1beta1(newer).dump() == older.dump());
  CHECK(to_v1beta2(newer).dump() == newer.dump());
}

TEST_CASE("what only v1beta1 can say is stored as its equivalent") {
  const std::string strategy = "'admissionChecksStrategy':{'admissionChecks':[{'name':'a'},{'name':'b'}]}";
  const Row row = GENERATE_COPY(values<Row>({
      {"ClusterQueue", "'spec':{'admissionChecks':['a','b','a']}", "'spec':{" + strategy + "}"},
      {"ClusterQueue", "'spec':{'admissionChecks':[]," + strategy + "}", "'spec':{" + strategy + "}"},
      {"ClusterQueue", "'spec':{'admissionChecks':['c']," + strategy + "}",
       "'spec':{'admissionChecksStrategy':{'admissionChecks':[{'name':'c'}]}}"},
      {"ClusterQueue", "'spec':{'cohort':null,'admissionChecksStrategy':{'admissionChecks':[]}}", "'spec':{}"},
      {"ClusterQueue", "'spec':{'flavorFungibility':{'whenCanBorrow':'Borrow','whenCanPreempt':'Preempt'}}",
       "'spec':{'flavorFungibility':{'whenCanBorrow':'MayStopSearch','whenCanPreempt':'MayStopSearch'}}"},
      {"Workload", "'spec':{'priority':3,'priorityClassName':'high','priorityClassSource':''}",
       "'spec':{'priority':3}"},
      {"Workload", admitted("'levels':['rack'],'domains':[{'values':['a'],'count':2},{'values':['a'],'count':1}]"),
       admitted("'levels':['rack'],'slices':[{'domainCount':1,'podCounts':{'universal':3},"
                "'valuesPerLevel':[{'universal':'a'}]}]")},
  }));
  CAPTURE(row.older);
  CHECK(to_v1beta2(object(kueue_v1beta1, row.kind, row.older)).dump() ==
        object(kueue_v1beta2, row.kind, row.newer).dump());
}

// Workloads of v1beta1, with values that share starts and ends as the compact form looks for.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  json workload() {
    json made = object(kueue_v1beta1, "Workload", "'spec':{'podSets':[{'template':{'priorityClassName':'own'}}]}");
    if (below(2) == 0) {
      made["spec"]["priorityClassName"] = word();
      made["spec"]["priorityClassSource"] =
          below(2) == 0 ? "scheduling.k8s.io/priorityclass" : "kueue.x-k8s.io/workloadpriorityclass";
    }
    if (below(2) == 0) made["spec"]["preemptionGates"] = json::array({{{"name", word()}}});
    if (below(2) == 0) made["status"]["accumulatedPastExexcutionTimeSeconds"] = below(1000);
    for (unsigned sets = below(3); sets > 0; --sets)
      made["status"]["admission"]["podSetAssignments"].push_back({{"topologyAssignment", assignment()}});
    return made;
  }

  // Gives one value, at any depth, another type.
  void spoil(json& value) {
    if (value.is_structured() && !value.empty() && below(6) > 0)
      return spoil(*std::next(value.begin(), below(value.size())));
    const std::array<json, 6> others{nullptr, 7, "text", json::array({1}), json::object(), 1LL << 40};
    value = others[below(others.size())];
  }

 private:
  unsigned below(std::size_t limit) { return random_() % limit; }

  std::string word() {
    std::string text;
    for (unsigned length = below(5); length > 0; --length) text += "ab-"[below(3)];
    return text;
  }

  json assignment() {
    json made{{"levels", json::array()}, {"domains", json::array()}};
    for (unsigned levels = 1 + below(3); levels > 0; --levels) made["levels"].push_back(fmt::format("l{}", levels));
    for (unsigned domains = below(7); domains > 0; --domains) {
      json values = json::array();
      while (values.size() < made["levels"].size()) values.push_back(word());
      if (made["domains"].empty() || made["domains"].back()["values"] != values)
        made["domains"].push_back({{"values", values}, {"count", 1 + below(2)}});
    }
    return made;
  }

  std::mt19937 random_;
};

TEST_CASE("a Workload survives a round trip from either version") {
  for (unsigned seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    const json older = Generator(seed).workload();
    const json newer = to_v1beta2(older);
    REQUIRE_THAT(newer.dump(), !Contains("domains") && !Contains("Exexc") && !Contains("priorityClassSource"));
    REQUIRE(to_v1beta1(newer).dump() == older.dump());
    REQUIRE(to_v1beta2(to_v1beta1(newer)).dump() == newer.dump());
  }
}

json answer(std::string_view wanted, const json& objects) {
  const json request{{"uid", "u1"}, {"desiredAPIVersion", wanted}, {"objects", objects}};
  return json::parse(answer_conversion(json{{"kind", "ConversionReview"}, {"request", request}}.dump()))["response"];
}

TEST_CASE("a review gives what the conversion does, without managedFields, whether or not it must respell") {
  int alike = 0;
  for (unsigned seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    json older = Generator(seed).workload();
    older["metadata"]["labels"]["a\"b"] = "c";
    json newer = to_v1beta2(older);
    const std::string want_older = older.dump();
    const std::string want_newer = newer.dump();
    older["metadata"]["managedFields"] = newer["metadata"]["managedFields"] = parse("[{'manager':'m'}]");
    REQUIRE(answer(kueue_v1beta2, json::array({older}))["convertedObjects"][0].dump() == want_newer);
    REQUIRE(answer(kueue_v1beta1, json::array({newer}))["convertedObjects"][0].dump() == want_older);
    alike += is_spelt_alike(JsonParser().parse(want_newer)) ? 1 : 0;
  }
  CHECK((alike > 0 && alike < 500));
}

TEST_CASE("a spoilt Workload is converted or refused by name") {
  int refused = 0;
  for (unsigned seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    Generator generator(seed);
    const bool up = seed % 2 == 0;
    json workload = up ? generator.workload() : to_v1beta2(generator.workload());
    generator.spoil(workload[seed % 5 == 0 ? "spec" : "status"]);
    json response = answer(up ? kueue_v1beta2 : kueue_v1beta1, json::array({workload}));
    if (response["result"]["status"] == "Success") continue;
    ++refused;
    REQUIRE(response["result"]["message"].get<std::string>().starts_with("Workload one: "));
  }
  CHECK(refused > 0);
}

TEST_CASE("a review is answered in order, whichever version each object has") {
  const json older = object(kueue_v1beta1, "ClusterQueue", "'spec':{'cohort':'a'}");
  const json newer = object(kueue_v1beta2, "ClusterQueue", "'spec':{'cohortName':'b'}");
  const json want{{"uid", "u1"},
                  {"result", {{"status", "Success"}}},
                  {"convertedObjects", json::array({to_v1beta2(older), newer})}};
  CHECK(answer(kueue_v1beta2, json::array({older, newer})).dump() == want.dump());
  CHECK_THAT(answer("kueue.x-k8s.io/v9", json::array({older})).dump(), Contains("desiredAPIVersion"));
  CHECK_THAT(answer(kueue_v1beta2, json::array({object("v1", "Pod", "")})).dump(), Contains("Pod one: apiVersion"));
}

TEST_CASE("a body that is no ConversionReview is refused") {
  const char* body =
      GENERATE("", "[]", "{", R"({"kind":"AdmissionReview","request":{"uid":"u"}})", R"({"kind":"ConversionReview"})");
  CHECK_THROWS_AS(answer_conversion(body), DecodeError);
}

}  // namespace
}  // namespace berth::controller
