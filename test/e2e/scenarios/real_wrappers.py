"""Berth with the real operators of the kinds that have no plain pod templates: TrainJob, AppWrapper and Spark."""
from rig.cluster import GPU, is_true
from rig.kubelet import quantity
from rig.lives import (AMPLE, EXAMPLES, evictions, gpu_nodes, live_pods, live_through, run_samples, runs_whole, succeed,
                       with_operator)
from rig.operators import (PREEMPTS, RACK, latest, operating, outcome, pod_sets, racks, submit, template, trainer,
                           training_runtime, waits)


# Kubeflow Trainer.

def torch(c):
    c.api.create("ClusterTrainingRuntime", "torch", spec=training_runtime(torch={}))
    return {"runtimeRef": {"name": "torch"}}


@with_operator("trainer")
def trainjob_life(c, operator):
    live_through(c, operator, "TrainJob", **torch(c), trainer=trainer(2, gpu=8))


@with_operator("trainer")
def trainjob_samples(c, operator):
    c.apply((operator.source / "manifests/base/runtimes/torch_distributed.yaml").read_text())
    run_samples(c, EXAMPLES / "trainjob.yaml")


@with_operator("trainer")
def trainjob_starts_whole_in_one_rack_and_outlives_an_edit_of_its_runtime(c, operator):
    racks(c, 1, 2)
    c.api.create("Topology", "racks", spec={"levels": [{"nodeLabel": RACK}, {"nodeLabel": "kubernetes.io/hostname"}]})
    c.flavor("default", nodeLabels={"kubernetes.io/os": "linux"}, topologyName="racks")
    c.queue("team", gpu=32)
    runtime = training_runtime()
    pod = runtime["template"]["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]
    pod["metadata"] = {"annotations": {"kueue.x-k8s.io/podset-required-topology": RACK}}
    c.api.create("TrainingRuntime", "near", spec=runtime)
    near = {"runtimeRef": {"kind": "TrainingRuntime", "name": "near"}}
    large = submit(c, "TrainJob", "large", **near, trainer=trainer(3, gpu=8))
    submit(c, "TrainJob", "small", **near, trainer=trainer(2, gpu=8))
    c.settles(lambda: gpu_nodes(c, "small") == ["b0", "b1"] and waits(c, large))
    pod["spec"]["containers"][0]["image"] = "example.invalid/newer"
    c.api.patch("TrainingRuntime", "near", {"spec": runtime})
    c.consistently(lambda: runs_whole(c, "small") and not evictions(c, "small"))
    succeed(c, "small")
    c.eventually(lambda: outcome(c, "small") == "Succeeded")


# AppWrapper.

def wrapped_job(name, pods, **requests):
    return {"template": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name},
                         "spec": {"parallelism": pods, "completions": pods, "template": template(**requests)}}}


@with_operator("appwrapper")
def appwrapper_life(c, operator):
    settings = {"template": {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "work"},
                             "spec": {"clusterIP": "None"}}}
    live_through(c, operator, "AppWrapper",
                 components=[settings, wrapped_job("work-driver", 1, cpu=1), wrapped_job("work-train", 2, gpu=8)])


@with_operator("appwrapper")
def appwrapper_samples(c, operator):
    run_samples(c, EXAMPLES / "appwrapper.yaml",
                *(operator.source / f"samples/wrapped-{each}.yaml" for each in ("job", "pod", "deployment", "gpu-job")))


@with_operator("appwrapper")
def appwrapper_succeeds_and_frees_its_quota(c, operator):
    racks(c, 2)
    c.queue("team", gpu=16)
    submit(c, "AppWrapper", "work", components=[wrapped_job("train", 2, gpu=8)])
    c.eventually(lambda: runs_whole(c, "work"))
    c.job("next", "team", gpu=8)
    succeed(c, "work")
    c.eventually(lambda: outcome(c, "work") == "Succeeded" and c.running("next"), 90)


# Spark.

SPARK = {"type": "Python", "mode": "cluster", "image": "example.invalid/spark", "sparkVersion": "4.0.1",
         "mainApplicationFile": "local:///work.py"}


def requests_in(pod_spec):
    totals = {}
    for container in pod_spec["containers"]:
        resources = container.get("resources", {})
        for name, amount in {**resources.get("limits", {}), **resources.get("requests", {})}.items():
            totals[name] = totals.get(name, 0) + quantity(str(amount))
    return totals


def check_charges(c, name):
    planned = {each["name"]: requests_in(each["template"]["spec"]) for each in c.workload(name)["spec"]["podSets"]}
    for pod in live_pods(c, name):
        role = pod["metadata"]["labels"]["spark-role"]
        assert requests_in(pod["spec"]) == planned[role], f"{role}: {requests_in(pod['spec'])}, not {planned[role]}"


@with_operator("spark-operator")
def spark_application_life(c, operator):
    with operating(operator.spark.run_drivers):
        live_through(c, operator, "SparkApplication", lambda: check_charges(c, "work"), patience=180, **SPARK,
                     driver={"cores": 1}, executor={"instances": 2, "gpu": {"name": GPU, "quantity": 8}})


@with_operator("spark-operator")
def spark_application_is_charged_what_its_pods_ask_for(c, operator):
    c.node("n1", **AMPLE)
    c.queue("team", PREEMPTS, **AMPLE)
    sidecar = {**template(cpu="100m", memory="32Mi")["spec"]["containers"][0], "name": "logs"}
    cases = {
        "defaults": {"driver": {}, "executor": {}},
        "fields": {"type": "Scala", "mainClass": "Work", "mainApplicationFile": "local:///work.jar",
                   "driver": {"cores": 2, "coreRequest": "1500m", "memory": "8g", "sidecars": [sidecar]},
                   "executor": {"instances": 2, "cores": 3, "memory": "600m", "memoryOverhead": "1g"}},
        "settings": {"memoryOverheadFactor": "0.25", "driver": {"memory": "2500m"}, "executor": {"memory": "4g"},
                     "sparkConf": {"spark.executor.instances": "3", "spark.executor.pyspark.memory": "256m",
                                   "spark.memory.offHeap.enabled": "true", "spark.memory.offHeap.size": "1g"}},
    }
    with operating(operator.spark.run_drivers):
        for name, spec in cases.items():
            application = submit(c, "SparkApplication", name, **{**SPARK, **spec})
            c.eventually(lambda: runs_whole(c, name) and is_true(c.workload(name), "PodsReady"), 180)
            c.consistently(lambda: runs_whole(c, name), 2)
            check_charges(c, name)
            assert pod_sets(c.workload(name))["driver"] == 1 and not latest(c, application)["spec"]["suspend"]
            succeed(c, name)
            c.eventually(lambda: outcome(c, name) == "Succeeded")


@with_operator("spark-operator")
def spark_samples(c, operator):
    with operating(operator.spark.run_drivers):
        run_samples(c, EXAMPLES / "sparkapplication.yaml", operator.source / "examples/spark-pi-pod-template.yaml",
                    patience=180)
