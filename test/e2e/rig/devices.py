"""Builders for the objects of Dynamic Resource Allocation, and what the scenarios on devices ask of a cluster."""
import time

from .cluster import condition
from .control_plane import minor_version
from .kubelet import CLAIM_FINALIZER, allocated, claim_names, quantity

DRIVER = "gpu.example.com"
GPUS = "accelerators"  # the class of whole GPUs: a name that no message has by chance


# What a driver publishes.

def values(amounts):
    """Capacities or counters. An amount that is a dict is taken as it stands."""
    return {name: amount if isinstance(amount, dict) else {"value": str(amount)} for name, amount in amounts.items()}


def _typed(value):
    if isinstance(value, tuple):
        return {"version": ".".join(map(str, value))}
    return {{bool: "bool", int: "int", str: "string"}[type(value)]: value}


def device(name, attributes, capacity=None, **fields):
    """An attribute that is a tuple is a version."""
    return {"name": name, "attributes": {key: _typed(value) for key, value in attributes.items()},
            "capacity": values(capacity or {}), **fields}


def gpus(*models, **fields):
    """One whole GPU of each model, named gpu-0 and up."""
    return [device(f"gpu-{i}", {"type": "gpu", "model": model}, **fields) for i, model in enumerate(models)]


def draws(counter_set, amounts):
    """The field of a device that consumes these counters."""
    return {"consumesCounters": [{"counterSet": counter_set, "counters": values(amounts)}]}


def slice_specs(pool, parts, counters=None, driver=DRIVER, generation=1, reach=None):
    """A complete pool, with a slice for each list of devices in `parts`.

    It is local to the node of its own name unless `reach` has other fields. `counters` has the amounts of each counter
    set. They need a slice to themselves from 1.35, and before that must be beside the devices that draw on them.
    """
    specs = [{"devices": part} for part in parts]
    if counters:
        if minor_version() >= 35:
            specs.insert(0, {})
        specs[0]["sharedCounters"] = [{"name": name, "counters": values(each)} for name, each in counters.items()]
    header = {"driver": driver, "pool": {"name": pool, "generation": generation, "resourceSliceCount": len(specs)}}
    return [{**header, **(reach or {"nodeName": pool}), **spec} for spec in specs]


def publish(c, pool, devices, **fields):
    for i, spec in enumerate(slice_specs(pool, [devices], **fields)):
        c.api.create("ResourceSlice", f"{pool}.{spec['driver']}.{spec['pool']['generation']}-{i}", spec=spec)


def gpu_node(c, name, *models, **fields):
    """A node that has its GPUs in a pool, and none among its allocatable resources."""
    c.node(name, **fields)
    publish(c, name, gpus(*models))


# What an administrator sets up.

def cel(*expressions):
    return [{"cel": {"expression": expression}} for expression in expressions]


def having(driver=DRIVER, **attributes):
    """An expression for the devices of that driver with these string attributes."""
    tests = [f"device.attributes['{driver}'].{name} == '{value}'" for name, value in attributes.items()]
    return " && ".join([f"device.driver == '{driver}'", *tests])


def device_class(c, name=GPUS, expression=having(type="gpu"), **spec):
    c.api.create("DeviceClass", name, spec={"selectors": cel(expression), **spec})


def opaque(driver=DRIVER, **parameters):
    return {"opaque": {"driver": driver, "parameters": parameters}}


def mapping(resource, *classes, **source):
    """An entry of `deviceClassMappings`. `counter="memory"` or `capacity="memory"` gives it that source."""
    sources = [{kind: {"name": name, "driver": DRIVER, "deviceSelector": cel(having())[0]}}
               for kind, name in source.items()]
    return {"name": resource, "deviceClassNames": list(classes), **({"sources": sources} if sources else {})}


def charging(*mappings):
    return {"resources": {"deviceClassMappings": list(mappings)}}


# What a user submits.

def wanted(*expressions, of=GPUS, **fields):
    """What a request, or an entry of its `firstAvailable`, asks for."""
    return {"deviceClassName": of, "selectors": cel(*expressions), **fields}


def request(name, *expressions, **fields):
    return {"name": name, "exactly": wanted(*expressions, **fields)}


def first_available(name, **entries):
    return {"name": name, "firstAvailable": [{"name": entry, **fields} for entry, fields in entries.items()]}


def claim(c, name, *requests, **fields):
    return c.api.create("ResourceClaim", name, spec={"devices": {"requests": requests, **fields}})


def template(c, name, *requests, **fields):
    c.api.create("ResourceClaimTemplate", name, spec={"spec": {"devices": {"requests": requests, **fields}}})


def from_template(name, **spec):
    """Fields of a pod's spec. With a second template, 1.34 may leave one of the claims out of the pod's status."""
    return {"resourceClaims": [{"name": "own", "resourceClaimTemplateName": name}], **spec}


def with_claims(*names, **spec):
    return {"resourceClaims": [{"name": name, "resourceClaimName": name} for name in names], **spec}


# What other programs write.

def only_on(node):
    return {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}]}


def allocate(api, name, pod_uid, node, device_name):
    """A scheduler's two writes: the claim's request `gpu` gets that device, for the pod of the claim's own name."""
    result = {"request": "gpu", "driver": DRIVER, "pool": node, "device": device_name}
    user = {"resource": "pods", "name": name, "uid": pod_uid}
    api.patch("ResourceClaim", name, {"metadata": {"finalizers": [CLAIM_FINALIZER]}})
    api.patch("ResourceClaim", name, sub="status", patch={"status": {
        "allocation": {"devices": {"results": [result]}, "nodeSelector": only_on(node)}, "reservedFor": [user]}})


def report(c, name, kind):
    """As a driver does: a condition of that type is true for each device of the claim."""
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    conditions = [{"type": kind, "status": "True", "reason": kind, "message": "", "lastTransitionTime": now}]
    devices = [{"driver": r["driver"], "pool": r["pool"], "device": r["device"], "conditions": conditions}
               for r in allocated(c.api.get("ResourceClaim", name))]
    c.api.patch("ResourceClaim", name, {"status": {"devices": devices}}, sub="status")


def succeed(c, pod):
    c.kubelet.end(c.api.get("Pod", pod), "Succeeded")


# What anyone can see.

def claims_of(c, pod):
    """Those that exist."""
    found = (c.api.get("ResourceClaim", name) for name in claim_names(c.api.get("Pod", pod)))
    return [each for each in found if each]


def devices_of(c, *pods):
    """Each as pool/device."""
    return sorted(f"{r['pool']}/{r['device']}" for pod in pods for each in claims_of(c, pod) for r in allocated(each))


def job_devices(c, job):
    return devices_of(c, *(pod["metadata"]["name"] for pod in c.pods(job)))


def runs_with(c, pod):
    """Waits for the pod to run, and returns its devices."""
    c.eventually(lambda: c.api.get("Pod", pod)["status"]["phase"] == "Running")
    return devices_of(c, pod)


def pod_cause(c, pod):
    state = condition(c.api.get("Pod", pod), "PodScheduled")
    return state.get("message", "") if state.get("status") == "False" else ""


def go_without(c, *pods, seconds=2):
    """Each pod is told that it waits, and then gets neither a node nor a device."""
    c.eventually(lambda: all(pod_cause(c, pod) for pod in pods))
    c.consistently(lambda: not devices_of(c, *pods) and not any(c.node_of(pod) for pod in pods), seconds)


def charged(c, job):
    """The quota that the Job has, for all its pods."""
    usage = c.workload(job)["status"]["admission"]["podSetAssignments"][0]["resourceUsage"]
    return {name: quantity(amount) for name, amount in usage.items()}
