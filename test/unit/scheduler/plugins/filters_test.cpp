#include <catch2/catch.hpp>

#include "test/support/pod_fixture.h"

namespace berth::test::filters_test {
namespace {

struct Row {
  const char* name;
  PodSketch pod;
  std::string fits;
};

void check(PodFixture& world, const std::vector<Row>& rows) {
  for (const Row& row : rows) {
    CAPTURE(row.name);
    CHECK(world.fits(row.pod) == row.fits);
  }
}

std::string on_nodes(const std::string& terms) {
  return "'affinity':{'nodeAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':{'nodeSelectorTerms':[" + terms +
         "]}}}";
}

std::string rule(const std::string& key, const std::string& op, const std::string& values = "") {
  return "{'matchExpressions':[{'key':'" + key + "','operator':'" + op + "','values':[" + values + "]}]}";
}

std::string tolerating(const std::string& toleration) { return "'tolerations':[{" + toleration + "}]"; }

TEST_CASE("cordons and taints keep out the pods that do not tolerate them") {
  PodFixture world({{.name = "open", .spec = "'taints':[{'key':'soft','effect':'PreferNoSchedule'}]"},
                    {.name = "shut", .spec = "'unschedulable':true"},
                    {.name = "red", .spec = "'taints':[{'key':'team','value':'red','effect':'NoSchedule'}]"},
                    {.name = "sick", .spec = "'taints':[{'key':'sick','effect':'NoExecute'}]"}});
  check(
      world,
      {
          {"no toleration", {}, "open"},
          {"same value", {.spec = tolerating("'key':'team','value':'red'")}, "open red"},
          {"other value", {.spec = tolerating("'key':'team','value':'blue'")}, "open"},
          {"other effect", {.spec = tolerating("'key':'sick','operator':'Exists','effect':'NoSchedule'")}, "open"},
          {"for a while", {.spec = tolerating("'key':'sick','operator':'Exists','tolerationSeconds':1")}, "open sick"},
          {"the cordon",
           {.spec = tolerating("'key':'node.kubernetes.io/unschedulable','operator':'Exists'")},
           "open shut"},
          {"everything", {.spec = tolerating("'operator':'Exists'")}, "open shut red sick"},
      });
}

TEST_CASE("a numeric toleration is compared with the taint's value") {
  const auto rated = [](const std::string& name, const std::string& value) {
    return NodeSketch{.name = name, .spec = "'taints':[{'key':'sla','value':'" + value + "','effect':'NoSchedule'}]"};
  };
  const auto level = [](const std::string& op, const std::string& value) {
    return PodSketch{.spec = tolerating("'key':'sla','operator':'" + op + "','value':'" + value + "'")};
  };
  PodFixture world({rated("low", "-5"), rated("high", "950"), rated("padded", "0950"), rated("worded", "gold")});
  check(world, {
                   {"above", level("Gt", "900"), "high"},
                   {"not above itself", level("Gt", "950"), ""},
                   {"below", level("Lt", "0"), "low"},
                   {"no number", level("Gt", ""), ""},
                   {"too large a number", level("Lt", "9223372036854775808"), ""},
                   {"an unknown operator", level("Near", "950"), ""},
               });
}

TEST_CASE("a node must declare the features that the pod needs") {
  PodFixture world({{"old"}});
  for (const auto& [name, features] :
       {std::pair{"some", "'Unheard','RestartAllContainersOnContainerExits'"},
        std::pair{"others", "'UserNamespacesHostNetworkSupport','VolumeBindMountOptions'"}}) {
    world.put_json<api::Node>(std::string("'name':'") + name + "'",
                              std::string("'status':{'allocatable':{'pods':1},'declaredFeatures':[") + features + "]}");
  }
  const auto restarting = [](const std::string& action) {
    return "'initContainers':[{'name':'i','restartPolicyRules':[{'action':'" + action + "'}]}]";
  };
  const std::string own_users = "'hostNetwork':true,'hostUsers':false";
  check(world,
        {
            {"a rule for one container", {.spec = restarting("Restart")}, "old some others"},
            {"a rule for all", {.spec = restarting("RestartAllContainers")}, "some"},
            {"the host's network and users", {.spec = "'hostNetwork':true"}, "old some others"},
            {"the host's network alone", {.spec = own_users}, "others"},
            {"mount options",
             {.spec = "'initContainers':[{'volumeMounts':[{'bindMountOptions':['noexec']}]}]"},
             "others"},
            {"two that no node has together", {.spec = own_users + "," + restarting("RestartAllContainers")}, ""},
        });
}

TEST_CASE("a node must match both the selector and one term of the affinity") {
  PodFixture world({{.name = "a", .labels = "'disk':'ssd','gen':'2'"},
                    {.name = "b", .labels = "'gen':'10'"},
                    {.name = "c", .labels = "'gen':'new'"}});
  check(world,
        {
            {"selector", {.spec = "'nodeSelector':{'disk':'ssd'}"}, "a"},
            {"NotIn accepts a missing label", {.spec = on_nodes(rule("disk", "NotIn", "'ssd'"))}, "b c"},
            {"Gt compares integers", {.spec = on_nodes(rule("gen", "Gt", "'2'"))}, "b"},
            {"either term", {.spec = on_nodes(rule("disk", "Exists") + "," + rule("gen", "In", "'new'"))}, "a c"},
            {"an empty term", {.spec = on_nodes("{}")}, ""},
            {"by name",
             {.spec = on_nodes("{'matchFields':[{'key':'metadata.name','operator':'In','values':['b']}]}")},
             "b"},
            {"both", {.spec = "'nodeSelector':{'disk':'ssd'}," + on_nodes(rule("gen", "Gt", "'2'"))}, ""},
        });
}

TEST_CASE("host ports clash on port, protocol and address") {
  const std::string init = "'initContainers':[{'name':'i','ports':[{'hostPort':80}]";
  PodFixture world({{.name = "n"}}, {{.name = "any", .node = "n", .ports = "{'hostPort':80}"},
                                     {.name = "one", .node = "n", .ports = "{'hostPort':90,'hostIP':'192.0.2.1'}"}});
  check(world, {
                   {"same port", {.ports = "{'hostPort':80,'protocol':'TCP'}"}, ""},
                   {"other protocol", {.ports = "{'hostPort':80,'protocol':'UDP'}"}, "n"},
                   {"one address against all", {.ports = "{'hostPort':80,'hostIP':'192.0.2.2'}"}, ""},
                   {"all addresses against one", {.ports = "{'hostPort':90,'hostIP':'0.0.0.0'}"}, ""},
                   {"other address", {.ports = "{'hostPort':90,'hostIP':'192.0.2.2'}"}, "n"},
                   {"container port alone", {.ports = "{'containerPort':80}"}, "n"},
                   {"host network", {.spec = "'hostNetwork':true", .ports = "{'containerPort':80}"}, ""},
                   {"init container", {.spec = init + "}]"}, "n"},
                   {"sidecar", {.spec = init + ",'restartPolicy':'Always'}]"}, ""},
               });
}

TEST_CASE("each request must fit into what is free") {
  PodFixture world({{.name = "gpu", .allocatable = "'example.com/gpu':2"},
                    {.name = "over"},
                    {.name = "few", .allocatable = "'pods':1"}},
                   {{.name = "leaving", .node = "gpu", .requests = cpu(1), .meta = terminating},
                    {.name = "greedy", .node = "over", .requests = cpu(5)},
                    {.name = "only", .node = "few"}});
  check(world, {
                   {"exactly", {.requests = cpu(3)}, "gpu"},
                   {"a terminating pod still counts", {.requests = "'cpu':'3001m'"}, ""},
                   {"none of what is overcommitted", {.requests = "'cpu':0,'memory':'1Gi'"}, "gpu over"},
                   {"what only one node has", {.requests = "'example.com/gpu':2"}, "gpu"},
                   {"beyond counting", {.requests = "'memory':'9e30'"}, ""},
               });
}

TEST_CASE("a pod that is being resized counts at its largest") {
  struct Resize {
    const char* name;
    int wanted;
    int granted;
    int actual;
    const char* pending;
    int counted;
  };
  const Resize row = GENERATE(values<Resize>({
      {"growing", 3, 1, 1, "Deferred", 3},
      {"shrinking", 1, 1, 3, "", 3},
      {"granted, then withdrawn", 1, 3, 2, "", 3},
      {"infeasible", 9, 2, 2, "Infeasible", 2},
  }));
  CAPTURE(row.name);
  const std::string status = "'conditions':[{'type':'PodResizePending','reason':'" + std::string(row.pending) +
                             "'}],'containerStatuses':[{'name':'main','allocatedResources':{" + cpu(row.granted) +
                             "},'resources':{'requests':{" + cpu(row.actual) + "}}}]";
  PodFixture world({{.name = "n"}}, {{.name = "resized", .node = "n", .requests = cpu(row.wanted), .status = status}});
  CHECK(world.fits({.requests = cpu(4 - row.counted)}) == "n");
  CHECK(world.fits({.requests = cpu(5 - row.counted)}).empty());
}

TEST_CASE("what only a pod's status shows counts on its node") {
  struct Status {
    const char* name;
    std::string spec;
    std::string status;
    int counted;
  };
  const std::string whole = "'resources':{'requests':{'cpu':2}}";
  const auto has = [](int granted, int actual) {
    return "'allocatedResources':{" + cpu(granted) + "},'resources':{'requests':{" + cpu(actual) + "}}";
  };
  const std::string claimed =
      "'nodeAllocatableResourceClaimStatuses':[{'containers':['main'],"
      "'mapping':[{'name':'cpu','quantity':1}],'overhead':[{'name':'cpu','perPod':'500m','perContainer':'500m'}]}]";
  const Status row = GENERATE_COPY(values<Status>({
      {"shrinking as a whole", whole, has(2, 3), 3},
      {"growing as a whole", whole, has(1, 1), 2},
      {"infeasible as a whole", whole, has(1, 1) + ",'conditions':[{'type':'PodResizePending','reason':'Infeasible'}]",
       1},
      {"CPUs from a claim", "", claimed, 3},
      {"which a request as a whole includes", whole, claimed, 2},
  }));
  CAPTURE(row.name);
  PodFixture world({{.name = "n"}},
                   {{.name = "x", .node = "n", .requests = cpu(1), .spec = row.spec, .status = row.status}});
  CHECK(world.fits({.requests = cpu(4 - row.counted)}) == "n");
  CHECK(world.fits({.requests = cpu(5 - row.counted)}).empty());
}

TEST_CASE("what cannot be judged is not placed, and a bound pod that cannot be read closes its node") {
  PodFixture world({{.name = "a"}, {.name = "b"}}, {{.name = "odd", .node = "a", .requests = "'cpu':'plenty'"}});
  check(world, {
                   {"a plain pod", {}, "b"},
                   {"a claim that names nothing", {.spec = "'resourceClaims':[{'name':'gpu'}]"}, ""},
                   {"an unknown operator", {.spec = on_nodes(rule("disk", "Like", "'s'"))}, ""},
                   {"a malformed prefix is only ignored", {.annotations = "'berth.dev/prefix':'//'"}, "b"},
               });
  world.remove_pod("odd");
  CHECK(world.fits({}) == "a b");
}

TEST_CASE("pods attract and repel each other") {
  PodFixture world({{"a1", in_zone("a")}, {"a2", in_zone("a")}, {"b1", in_zone("b")}, {"bare"}},
                   {{.name = "db", .node = "a1", .labels = app("db"), .meta = terminating},
                    {.name = "cache", .node = "a1", .labels = app("cache")},
                    {.name = "db", .node = "b1", .labels = app("db"), .ns = "shop"},
                    {.name = "shy", .node = "a2", .spec = apart(pods_of("noisy", zone))}});
  world.nodes.set_namespace("shop", {{"team", "sales"}});
  const std::string sales = "'namespaceSelector':{'matchLabels':{'team':'sales'}}";
  check(world,
        {
            {"same zone, terminating or not", {.spec = near(pods_of("db", zone))}, "a1 a2"},
            {"other zone, or none", {.spec = apart(pods_of("db", zone))}, "b1 bare"},
            {"one pod must match all terms", {.spec = near(pods_of("db", zone) + "},{" + pods_of("cache", zone))}, ""},
            {"a resident's term", {.labels = app("noisy")}, "b1 bare"},
            {"is for its own namespace", {.labels = app("noisy"), .ns = "shop"}, "a1 a2 b1 bare"},
            {"the first of a group", {.labels = app("ring"), .spec = near(pods_of("ring", zone))}, "a1 a2 b1"},
            {"a mere follower", {.spec = near(pods_of("ring", zone))}, ""},
            {"named namespace", {.spec = near(pods_of("db", zone, "'namespaces':['shop']"))}, "b1"},
            {"selected namespace", {.spec = near(pods_of("db", zone, sales))}, "b1"},
            {"every namespace", {.spec = apart(pods_of("db", zone, "'namespaceSelector':{}"))}, "bare"},
            {"no selector repels nothing", {.spec = apart("'topologyKey':'" + zone + "'")}, "a1 a2 b1 bare"},
            {"and attracts to nothing", {.spec = near("'topologyKey':'" + zone + "'")}, ""},
        });
  world.nodes.set_namespace("shop", {{"team", "other"}});
  CHECK(world.fits({.spec = near(pods_of("db", zone, sales))}).empty());
}

TEST_CASE("spread bounds the skew among the domains that take part") {
  const std::string web = app("web");
  PodFixture world({{"a", in_zone("a") + ",'pool':'main'"},
                    {"b", in_zone("b") + ",'pool':'main'"},
                    {.name = "c", .labels = in_zone("c"), .spec = "'taints':[{'key':'closed','effect':'NoSchedule'}]"},
                    {"bare", "'pool':'main'"}},
                   {{.name = "1", .node = "a", .labels = web + ",'rev':'1'"},
                    {.name = "2", .node = "a", .labels = web + ",'rev':'1'"},
                    {.name = "3", .node = "b", .labels = web + ",'rev':'2'"},
                    {.name = "leaving", .node = "b", .labels = web, .meta = terminating},
                    {.name = "foreign", .node = "b", .labels = web, .ns = "shop"}});
  const auto by_zone = [](const std::string& more = "") { return spread(pods_of("web", zone, more)); };
  const std::string main = "'nodeSelector':{'pool':'main'},";
  check(world,
        {
            {"a tainted zone is still a domain", {.labels = web, .spec = by_zone()}, ""},
            {"a wider skew", {.labels = web, .spec = spread(pods_of("web", zone), 2)}, "b"},
            {"a pod that does not count itself", {.spec = by_zone()}, "b"},
            {"taints honoured", {.labels = web, .spec = by_zone("'nodeTaintsPolicy':'Honor'")}, "b"},
            {"selector honoured", {.labels = web, .spec = main + by_zone()}, "b"},
            {"selector ignored", {.labels = web, .spec = main + by_zone("'nodeAffinityPolicy':'Ignore'")}, ""},
            {"too few domains", {.labels = web, .spec = main + by_zone("'minDomains':3")}, ""},
            {"its own revision", {.labels = web + ",'rev':'2'", .spec = by_zone("'matchLabelKeys':['rev']")}, "a"},
            {"an empty selector",
             {.labels = web, .spec = spread("'labelSelector':{},'topologyKey':'" + zone + "'")},
             "a b"},
        });
}

struct Storage : PodFixture {
  Storage() : PodFixture({{"a", in_zone("a")}, {"b", in_zone("b")}, {"bare"}}) {
    const std::string late = "'volumeBindingMode':'WaitForFirstConsumer'";
    put_json<api::StorageClass>("'name':'local'", "'provisioner':'kubernetes.io/no-provisioner'," + late);
    put_json<api::StorageClass>("'name':'made'", "'provisioner':'disks'," + late);
    put_json<api::StorageClass>("'name':'eager'", "'provisioner':'disks'");
    put_json<api::StorageClass>("'name':'zonal'",
                                "'provisioner':'disks','allowedTopologies':[{'matchLabelExpressions':[{'key':'" + zone +
                                    "','values':['b']}]}]," + late);
  }

  void add_volume(const std::string& name, const std::string& spec, const std::string& labels = "") {
    put_json<api::PersistentVolume>("'name':'" + name + "','labels':{" + labels + "}",
                                    "'status':{'phase':'Available'},'spec':{'csi':{'driver':'disks','volumeHandle':'" +
                                        name + "'}" + (spec.empty() ? "" : ",") + spec + "}");
  }
  void add_claim(const std::string& name, const std::string& spec, const std::string& meta = "") {
    put_json<api::PersistentVolumeClaim>("'namespace':'default','name':'" + name + "','uid':'" + name + "'" + meta,
                                         "'spec':{" + spec + "}");
  }
  void add_bound(const std::string& name, const std::string& volume = "", const std::string& labels = "",
                 const std::string& claim = "") {
    add_volume(name, volume, labels);
    add_claim(name, "'volumeName':'" + name + "'" + claim, ",'annotations':{'pv.kubernetes.io/bind-completed':'yes'}");
  }
};

std::string only_in(const std::string& name) {
  return "'nodeAffinity':{'required':{'nodeSelectorTerms':[" + rule(zone, "In", "'" + name + "'") + "]}}";
}

std::string asking(const std::string& storage_class, const std::string& size = "1Gi") {
  return "'storageClassName':'" + storage_class + "','resources':{'requests':{'storage':'" + size + "'}}";
}

std::string local(const std::string& where, const std::string& size) {
  return "'storageClassName':'local','accessModes':['ReadWriteOnce'],'capacity':{'storage':'" + size + "'}," +
         only_in(where);
}

TEST_CASE("a bound volume must reach the node") {
  Storage world;
  world.add_bound("affine", only_in("a"));
  world.add_bound("zoned", "", in_zone("b"));
  world.add_bound("beta", "", "'failure-domain.beta.kubernetes.io/zone':'c__a'");
  world.add_claim("immediate", asking("eager"));
  world.add_volume("half", "");
  world.add_claim("half", asking("made") + ",'volumeName':'half'");
  world.add_claim("going", asking("made"), "," + terminating);
  check(world, {
                   {"node affinity", {.spec = mounting("affine")}, "a"},
                   {"zone label", {.spec = mounting("zoned")}, "b bare"},
                   {"several zones, in the old label", {.spec = mounting("beta")}, "a bare"},
                   {"no such claim", {.spec = mounting("missing")}, ""},
                   {"unbound and immediate", {.spec = mounting("immediate")}, ""},
                   {"named but not bound yet", {.spec = mounting("half")}, ""},
                   {"being deleted", {.spec = mounting("going")}, ""},
               });
}

TEST_CASE("a claim that waits for its pod needs a volume to be found or made") {
  Storage world;
  world.add_volume("a-small", local("a", "1Gi"), "'tier':'fast'");
  world.add_volume("b-large", local("b", "10Gi"));
  world.add_volume("b-kept", local("b", "50Gi") + ",'claimRef':{'namespace':'default','name':'owner'}");
  struct Claim {
    const char* name;
    std::string spec;
    std::string fits;
    std::string meta{};
  };
  const std::vector<Claim> claims{
      {"small", asking("local"), "a b"},
      {"large", asking("local", "5Gi"), "b"},
      {"huge", asking("local", "20Gi"), ""},
      {"owner", asking("local"), "b"},
      {"shared", asking("local") + ",'accessModes':['ReadWriteMany']", ""},
      {"raw", asking("local") + ",'volumeMode':'Block'", ""},
      {"picky", asking("local") + ",'selector':{'matchLabels':{'tier':'fast'}}", "a"},
      {"anywhere", asking("made"), "a b bare"},
      {"zonal", asking("zonal"), "b"},
      {"marked", asking("made"), "a", ",'annotations':{'volume.kubernetes.io/selected-node':'a'}"},
  };
  for (const Claim& claim : claims) {
    CAPTURE(claim.name);
    world.add_claim(claim.name, claim.spec, claim.meta);
    CHECK(world.fits({.spec = mounting(claim.name)}) == claim.fits);
  }

  SECTION("a driver that publishes its capacity must have enough") {
    world.put_json<api::CsiDriver>("'name':'disks'", "'spec':{'storageCapacity':true}");
    const auto publish = [&](const std::string& where, const std::string& size) {
      world.put_json<api::CsiStorageCapacity>("'namespace':'csi','name':'" + where + "'",
                                              "'storageClassName':'made','capacity':'" + size +
                                                  "','nodeTopology':{'matchLabels':{" + in_zone(where) + "}}");
    };
    publish("a", "1Mi");
    publish("b", "1Gi");
    CHECK(world.fits({.spec = mounting("anywhere")}) == "b");
  }
  SECTION("a volume that is chosen is not offered again, until that pod is forgotten") {
    const api::PodPtr pod = world.add_pod({.name = "first", .spec = mounting("large")});
    CHECK(std::get<cache::VolumeChoice>(world.settle().bindings.at(0).choices.at(0)).volume.str() == "b-large");
    CHECK(world.fits({.spec = mounting("small")}) == "a");
    world.nodes.forget(*pod);
    CHECK(world.fits({.spec = mounting("small")}) == "a b");
  }
  SECTION("pods that share a claim follow the first") {
    const std::string node = world.place({.name = "first", .spec = mounting("anywhere")});
    CHECK(world.fits({.spec = mounting("anywhere")}) == node);
  }
  SECTION("an ephemeral volume's claim must be the pod's own") {
    const PodSketch pod{.spec = "'volumes':[{'name':'tmp','ephemeral':{'volumeClaimTemplate':{'spec':{}}}}]"};
    CHECK(world.fits(pod).empty());
    world.add_claim("probe-tmp", asking("zonal"));
    CHECK(world.fits(pod).empty());
    world.add_claim("probe-tmp", asking("zonal"), ",'ownerReferences':[{'uid':'uid-probe','controller':true}]");
    CHECK(world.fits(pod) == "b");
  }
}

TEST_CASE("a driver may keep pods off the nodes where it is not installed") {
  Storage world;
  world.add_bound("data");
  world.put_json<api::CsiNode>("'name':'a'", "'spec':{'drivers':[{'name':'disks'}]}");
  world.put_json<api::CsiNode>("'name':'b'", "'spec':{'drivers':[{'name':'other'}]}");
  CHECK(world.fits({.spec = mounting("data")}) == "a b bare");
  world.put_json<api::CsiDriver>("'name':'disks'", "'spec':{'preventPodSchedulingIfMissing':true}");
  CHECK(world.fits({.spec = mounting("data")}) == "a");
  CHECK(world.fits({}) == "a b bare");
}

TEST_CASE("volumes that are in use or over a driver's limit rule nodes out") {
  Storage world;
  const auto disk = [](const std::string& source) { return "'volumes':[{'name':'disk'," + source + "}]"; };
  const std::string ebs = "'awsElasticBlockStore':{'volumeID':'v1','readOnly':true}";
  const std::string gce = "'gcePersistentDisk':{'pdName':'p1','readOnly':true}";
  for (const char* name : {"used", "left", "new"}) world.add_bound(name);
  world.add_bound("exclusive", "", "", ",'accessModes':['ReadWriteOncePod']");
  world.add_claim("unbound", asking("made"));
  world.put_json<api::CsiNode>("'name':'a'", "'spec':{'drivers':[{'name':'disks','allocatable':{'count':2}}]}");
  world.put_json<api::VolumeAttachment>("'name':'x'",
                                        "'spec':{'nodeName':'a','source':{'persistentVolumeName':'left'}}");
  world.add_pod({.name = "1", .node = "a", .spec = mounting("used")});
  world.add_pod({.name = "2", .node = "b", .spec = mounting("exclusive")});
  world.add_pod({.name = "3", .node = "b", .spec = disk(ebs + "},{" + gce)});
  check(world, {
                   {"attached already", {.spec = mounting("used")}, "a b bare"},
                   {"one too many", {.spec = mounting("new")}, "b bare"},
                   {"one too many, once it is made", {.spec = mounting("unbound")}, "b bare"},
                   {"ReadWriteOncePod", {.spec = mounting("exclusive")}, ""},
                   {"EBS is never shared", {.spec = disk(ebs)}, "a bare"},
                   {"both read only", {.spec = disk(gce)}, "a b bare"},
                   {"one writes", {.spec = disk("'gcePersistentDisk':{'pdName':'p1'}")}, "a bare"},
               });
  world.nodes.set_object<api::VolumeAttachment>({.name = "x"}, nullptr);
  CHECK(world.fits({.spec = mounting("new")}) == "a b bare");
}

}  // namespace
}  // namespace berth::test::filters_test
