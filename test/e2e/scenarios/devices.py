"""Devices for single pods: what a claim is given, what it is refused, and what quota counts of it."""
from rig.cluster import GPU, pod_spec
from rig.devices import (DRIVER, GPUS, allocate, charged, charging, claim, claims_of, device, device_class, devices_of,
                         draws, first_available, from_template, go_without, gpu_node, gpus, having, job_devices,
                         mapping, only_on, opaque, pod_cause, publish, report, request, runs_with, succeed, template,
                         wanted, with_claims)
from rig.faults import behind_proxy
from rig.gangs import GATED, cause, keeps_waiting, on, start
from rig.kubelet import CLAIM_FINALIZER, allocated, quantity
from rig.scenario import scenario

MEMORY = "example.com/gpu-memory"
BY_COUNTER = charging(mapping(MEMORY, "partitions", counter="memory"))
BY_CAPACITY = {**charging(mapping(MEMORY, GPUS, capacity="memory")),
               "featureGates": {"KueueDRAIntegrationConsumableCapacity": True}}


def reserved_for(c, name):
    return sorted(user["name"] for user in c.api.get("ResourceClaim", name)["status"].get("reservedFor", []))


@scenario()
def claim_has_all_that_a_driver_reads_and_can_be_shared_or_inspected(c):
    gpu_node(c, "n1", "old", "new", "old", cpu=2)
    gpu_node(c, "n2", "old")
    device_class(c, config=[opaque(by="class")])
    choice = first_available("extra", rare=wanted(having(model="rare")), pair=wanted(having(model="old"), count=2))
    claim(c, "team", request("main", having(model="new")), choice, config=[
        {"requests": ["extra/rare"], **opaque(by="entry not chosen")}, {"requests": ["main"], **opaque(by="claim")}])
    first = c.pod("first", with_claims("team"), cpu=1)

    assert runs_with(c, "first") == ["n1/gpu-0", "n1/gpu-1", "n1/gpu-2"]
    stored, = claims_of(c, "first")
    allocation = stored["status"]["allocation"]
    assert stored["metadata"]["finalizers"] == [CLAIM_FINALIZER], stored
    assert sorted(allocated(stored), key=lambda result: result["device"]) == [
        {"request": name, "driver": DRIVER, "pool": "n1", "device": f"gpu-{i}"}
        for i, name in enumerate(("extra/pair", "main", "extra/pair"))], allocation
    settings = [(entry["source"], entry["opaque"]["parameters"]["by"]) for entry in allocation["devices"]["config"]]
    assert set(settings[:-1]) == {("FromClass", "class")} and settings[-1] == ("FromClaim", "claim"), allocation
    assert allocation["nodeSelector"] == only_on("n1"), allocation
    assert stored["status"]["reservedFor"] == [{"resource": "pods", "name": "first", "uid": first["metadata"]["uid"]}]

    # The claim keeps its pods on n1, though only n2 has CPUs for the third.
    c.pod("second", with_claims("team"), cpu=1)
    assert runs_with(c, "second") == devices_of(c, "first")
    c.pod("third", with_claims("team"), cpu=1)
    c.settles(lambda: pod_cause(c, "third") and reserved_for(c, "team") == ["first", "second"])
    c.api.delete("Pod", "first")
    c.eventually(lambda: c.node_of("third") == "n1" and reserved_for(c, "team") == ["second", "third"])

    # Admin access reaches devices that are in use, and keeps them from nobody.
    c.api.patch("Namespace", "default", {"metadata": {"labels": {"resource.kubernetes.io/admin-access": "true"}}})
    template(c, "inspection", request("gpus", allocationMode="All", adminAccess=True))
    template(c, "one", request("gpu"))
    c.pod("monitor", from_template("inspection", **on("n1")))
    assert runs_with(c, "monitor") == devices_of(c, "second")
    assert all(result["adminAccess"] for result in allocated(claims_of(c, "monitor")[0]))
    c.pod("next", from_template("one", **on("n1")))
    go_without(c, "next")
    for name in ("second", "third"):
        c.api.delete("Pod", name)
    assert len(runs_with(c, "next")) == 1


@scenario()
def pod_joins_a_claim_whose_opaque_parameters_another_program_has_spelt(c):
    """The API server compares their bytes, and a patch would drop the spaces that the rig's JSON has."""
    gpu_node(c, "n1", "old")
    device_class(c)
    settings = opaque(z="last", a="first")
    claim(c, "team", request("gpu"), config=[settings])
    stored = c.api.get("ResourceClaim", "team")
    stored["status"] = {"allocation": {"nodeSelector": only_on("n1"), "devices": {
        "results": [{"request": "gpu", "driver": DRIVER, "pool": "n1", "device": "gpu-0"}],
        "config": [{"source": "FromClaim", **settings}]}}}
    c.api.raw("PUT", c.api.path("ResourceClaim", "team", sub="status"), stored)
    for name in ("first", "second"):
        c.pod(name, with_claims("team"))
        assert runs_with(c, name) == ["n1/gpu-0"]
    assert reserved_for(c, "team") == ["first", "second"]


@scenario(peers="skip")
def devices_left_to_a_waiting_pod_are_freed_but_never_from_under_it(c):
    """Room frees just after the devices are freed, and the news of the claim is late."""
    gpu_node(c, "n1", "old", cpu=1)
    device_class(c)
    c.pod("blocker", cpu=1)
    c.eventually(lambda: c.node_of("blocker"))
    claim(c, "left", request("gpu"))
    pod = c.pod("left", with_claims("left", **GATED), cpu=1)
    allocate(c.api, "left", pod["metadata"]["uid"], "n1", "gpu-0")
    with behind_proxy(c) as proxy:
        proxy.delay("ResourceClaim", 3)
        c.api.patch("Pod", "left", {"spec": {"schedulingGates": None}})
        c.eventually(lambda: not devices_of(c, "left"))
        c.api.delete("Pod", "blocker", gracePeriodSeconds=0)
        assert runs_with(c, "left") == ["n1/gpu-0"]


@scenario(peers="fail")
def bad_claim_stops_only_its_own_pod(c):
    """kube-scheduler says nothing to a pod whose claim has not been made."""
    gpu_node(c, "n1", *["new"] * 4)
    device_class(c)
    template(c, "typo", request("gpu", having(modle="new")))
    template(c, "classless", request("gpu", of="not-installed"))
    template(c, "endless", request("gpus", count=2**63 - 1))
    template(c, "sound", request("gpu"))
    bad = ("typo", "classless", "endless", "unwritten")
    for name in (*bad, "sound"):
        c.pod(name, from_template(name))

    assert len(runs_with(c, "sound")) == 1
    go_without(c, *bad)
    c.eventually(lambda: "modle" in pod_cause(c, "typo") and "not-installed" in pod_cause(c, "classless"))

    device_class(c, "not-installed")
    template(c, "unwritten", request("gpu"))
    c.pod("later", from_template("sound"))
    c.eventually(lambda: all(c.node_of(name) for name in ("classless", "unwritten", "later")), 60)
    assert not devices_of(c, "typo", "endless")


@scenario(device_gates=True)
def tainted_device_needs_a_toleration(c):
    c.node("n1")
    faulty, = gpus("new", taints=[{"key": "example.com/ecc", "value": "failing", "effect": "NoSchedule"}])
    publish(c, "n1", [faulty])
    device_class(c)
    for name, key in (("trainer", "example.com/heat"), ("tester", "example.com/ecc")):
        template(c, name, request("gpu", tolerations=[{"key": key, "operator": "Exists"}]))
    c.pod("trainer", from_template("trainer"))
    go_without(c, "trainer")
    c.pod("tester", from_template("tester"))
    assert runs_with(c, "tester") == ["n1/gpu-0"]

    succeed(c, "tester")
    c.eventually(lambda: not devices_of(c, "tester"))
    go_without(c, "trainer")
    published, = c.api.list("ResourceSlice")
    c.api.patch("ResourceSlice", published["metadata"]["name"], {"spec": {"devices": gpus("new")}})
    assert runs_with(c, "trainer") == ["n1/gpu-0"]


@scenario(peers="skip", device_gates=True)
def pod_is_bound_only_once_its_device_is_attached(c):
    """One GPU on a fabric. Its first pod is deleted while it waits, and for the second the first attachment fails."""
    c.node("n1")
    conditions = {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Broken"]}
    publish(c, "fabric", gpus("new", bindsToNode=True, **conditions), reach={"allNodes": True})
    device_class(c)
    for name in ("hasty", "patient"):
        claim(c, name, request("gpu"))
    c.pod("hasty", with_claims("hasty"))
    c.eventually(lambda: devices_of(c, "hasty") == ["fabric/gpu-0"])
    stored, = claims_of(c, "hasty")
    assert conditions.items() <= allocated(stored)[0].items(), stored
    assert stored["status"]["allocation"]["nodeSelector"] == only_on("n1"), stored
    c.pod("patient", with_claims("patient"))
    c.pod("plain")
    go_without(c, "patient")
    c.eventually(lambda: c.node_of("plain"))
    assert not c.node_of("hasty")

    c.api.delete("Pod", "hasty")
    c.eventually(lambda: devices_of(c, "patient") == ["fabric/gpu-0"])
    assert not allocated(c.api.get("ResourceClaim", "hasty"))

    # The driver's conditions go only with the allocation that they are about.
    report(c, "patient", "Broken")
    c.eventually(lambda: (found := claims_of(c, "patient")[0]) and allocated(found)
                 and not found["status"].get("devices"), 60)
    c.consistently(lambda: not c.node_of("patient"), 2)
    report(c, "patient", "Attached")
    assert runs_with(c, "patient") == ["fabric/gpu-0"]


@scenario(config=BY_COUNTER, device_gates=True)
def partitions_exclude_what_they_overlap_and_are_charged_by_their_counter(c):
    """A GPU of 48Gi in three slices is offered whole, as its first two slices, and slice by slice."""
    def counters(*slices):
        return {"memory": f"{16 * len(slices)}Gi", **{f"slice-{i}": 1 for i in slices}}

    def partition(*slices):
        return device("mig-" + "".join(map(str, slices)), {"type": "mig", "profile": f"{len(slices)}g"},
                      **draws("card", counters(*slices)))

    c.node("n1")
    whole = gpus("new", **draws("card", counters(0, 1, 2)))
    publish(c, "n1", [*whole, partition(0, 1), *map(partition, range(3))], counters={"card": counters(0, 1, 2)})
    device_class(c)
    device_class(c, "partitions", having(type="mig"))
    template(c, "whole", request("gpu"))
    template(c, "small", request("mig", having(profile="1g"), of="partitions"))
    template(c, "any-size", request("mig", of="partitions"))
    # The first small partition overlaps the only large one, so the search must go back on it.
    template(c, "both", *(request(f"mig-{size}", having(profile=size), of="partitions") for size in ("1g", "2g")))

    c.pod("both", from_template("both"))
    assert runs_with(c, "both") == ["n1/mig-01", "n1/mig-2"]
    for name in ("whole", "small"):
        c.pod(name, from_template(name))
    go_without(c, "whole", "small")
    c.api.delete("Pod", "small")
    succeed(c, "both")
    assert runs_with(c, "whole") == ["n1/gpu-0"]
    succeed(c, "whole")

    c.queue("team", **{MEMORY: "40Gi"})
    start(c, "pair", "team", pods=2, spec=from_template("small"))
    assert charged(c, "pair") == {MEMORY: quantity("32Gi")}
    c.job("vague", "team", spec=from_template("any-size"))
    keeps_waiting(c, "vague", seconds=2)
    c.eventually(lambda: MEMORY in cause(c, "vague"))
    c.finish("pair")
    c.eventually(lambda: c.running("vague") == 1)
    assert charged(c, "vague") == {MEMORY: quantity("32Gi")}, "the largest partition that it could get"


@scenario(peers="skip", config=BY_CAPACITY, device_gates=True)
def shares_are_rounded_up_fill_their_device_and_are_charged_by_capacity(c):
    policy = {"default": "8Gi", "validRange": {"min": "8Gi", "step": "8Gi"}}
    c.node("n1")
    publish(c, "n1", gpus("new", capacity={"memory": {"value": "40Gi", "requestPolicy": policy}},
                          allowMultipleAllocations=True))
    device_class(c)
    template(c, "nine", request("gpu", capacity={"requests": {"memory": "9Gi"}}))
    template(c, "unsaid", request("gpu"))

    shares = {}
    for name, source, consumed in (("a", "nine", "16Gi"), ("b", "nine", "16Gi"), ("c", "unsaid", "8Gi")):
        c.pod(name, from_template(source))
        assert runs_with(c, name) == ["n1/gpu-0"]
        shares[name], = allocated(claims_of(c, name)[0])
        assert quantity(shares[name]["consumedCapacity"]["memory"]) == quantity(consumed), shares
    assert len({share["shareID"] for share in shares.values()}) == 3, shares
    c.pod("d", from_template("unsaid"))
    go_without(c, "d")
    succeed(c, "a")
    assert runs_with(c, "d") == ["n1/gpu-0"]
    for name in "bcd":
        succeed(c, name)

    c.queue("team", **{MEMORY: "36Gi"})
    start(c, "pair", "team", pods=2, spec=from_template("nine"))
    assert charged(c, "pair") == {MEMORY: quantity("32Gi")}
    c.job("rest", "team", spec=from_template("unsaid"))
    keeps_waiting(c, "rest", seconds=2)
    c.eventually(lambda: MEMORY in cause(c, "rest"))


@scenario(peers="skip", device_gates=True)
def extended_resource_comes_from_devices_where_no_plugin_offers_it(c):
    """kube-scheduler 1.34 gives the init container a device of its own; 1.37 does not."""
    gpu_node(c, "driver", "new", "new", "new")
    device_class(c, extendedResourceName=GPU)
    warm_up = {**pod_spec(gpu=1)["containers"][0], "name": "warm-up"}
    pod = c.pod("staged", {"initContainers": [warm_up]}, gpu=2)

    assert len(runs_with(c, "staged")) == 2, "the init container uses a device of the main one"
    made, = claims_of(c, "staged")
    assert [owner["uid"] for owner in made["metadata"]["ownerReferences"]] == [pod["metadata"]["uid"]], made
    assert made["metadata"]["annotations"]["resource.kubernetes.io/extended-resource-claim"] == "true", made
    served = c.api.get("Pod", "staged")["status"]["extendedResourceClaimStatus"]["requestMappings"]
    assert {(entry["containerName"], entry["resourceName"]) for entry in served} == {("warm-up", GPU), ("main", GPU)}
    assert {entry["requestName"] for entry in served} == {result["request"] for result in allocated(made)}, served

    c.pod("pair", gpu=2)
    go_without(c, "pair")
    c.node("plugin", gpu=2)
    assert runs_with(c, "pair") == [] and c.node_of("pair") == "plugin"
    succeed(c, "pair")

    c.queue("team", gpu=8)
    c.job("gang", "team", pods=2, gpu=2)
    keeps_waiting(c, "gang", seconds=2)
    succeed(c, "staged")
    c.eventually(lambda: c.running("gang") == 2)
    assert c.nodes_of("gang") == ["driver", "plugin"] and len(job_devices(c, "gang")) == 2
    assert charged(c, "gang") == {GPU: 4}
