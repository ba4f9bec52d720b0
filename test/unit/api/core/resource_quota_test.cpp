#include "api/core/resource_quota.h"

#include <catch2/catch.hpp>
#include <string>

#include "test/support/scraps.h"

namespace berth::test::resource_quota_test {
namespace {

api::Pod pod_with(const std::string& spec, const std::string& resources = "'limits':{'cpu':1}") {
  return api::Pod::from_template(parse("{'spec':{'containers':[{'resources':{" + resources + "}}]" + spec + "}}"));
}

std::string of_class(const std::string& op, const std::string& values = "") {
  return "'scopeSelector':{'matchExpressions':[{'scopeName':'PriorityClass','operator':'" + op + "','values':[" +
         values + "]}]}";
}

TEST_CASE("a ResourceQuota counts the pods that are within all its scopes") {
  // The numbers of pods are powers of two, so a sum tells which were counted.
  api::PodLoad load;
  load.add(pod_with(""), 1);
  load.add(pod_with(",'activeDeadlineSeconds':60"), 2);
  load.add(pod_with("", "'requests':{'example.com/gpu':1,'cpu':0}"), 4);
  load.add(pod_with(",'priorityClassName':'high','activeDeadlineSeconds':60"), 8);
  load.add(pod_with(",'affinity':{'podAntiAffinity':{'preferredDuringSchedulingIgnoredDuringExecution':["
                    "{'weight':1,'podAffinityTerm':{'topologyKey':'k','namespaceSelector':{}}}]}}"),
           16);
  const auto [scopes, counted] = GENERATE(table<std::string, int>({
      {"'scopes':[]", 31},
      {"'scopes':['Terminating']", 2 + 8},
      {"'scopes':['NotTerminating']", 1 + 4 + 16},
      {"'scopes':['BestEffort']", 4},
      {"'scopes':['NotBestEffort','NotTerminating']", 1 + 16},
      {"'scopes':['CrossNamespacePodAffinity']", 16},
      {"'scopes':['VolumeAttributesClass']", 0},
      {of_class("In", "'high'"), 8},
      {of_class("NotIn", "'high'"), 31 - 8},
      {of_class("Exists"), 8},
      {of_class("DoesNotExist") + ",'scopes':['Terminating']", 2},
  }));
  CAPTURE(scopes);
  const auto quota =
      api::ResourceQuota::decode(parse("{'metadata':{'name':'q'},'spec':{'hard':{'pods':1}," + scopes + "}}"));
  CHECK(api::saturate(load.of(quota, quota.ceilings.at(0))) == counted);
}

TEST_CASE("a pod that is to come and a smaller one that is to go do not cancel out") {
  const auto quota = api::ResourceQuota::decode(parse("{'metadata':{'name':'q'},'spec':{'hard':{'cpu':1}}}"));
  api::PodLoad load;
  load.add(pod_with("", "'requests':{'cpu':3}"), 1);
  load.add(pod_with("", "'requests':{'cpu':1}"), -1);
  CHECK(api::saturate(load.of(quota, quota.ceilings.at(0))) == 2000);
}

}  // namespace
}  // namespace berth::test::resource_quota_test
