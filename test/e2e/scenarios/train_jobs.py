"""TrainJobs and their runtimes, with no operator. `real_wrappers` has the real one."""
from rig.operators import ENABLED, install, latest, pod_sets, racks, started, submit, trainer, training_runtime
from rig.scenario import scenario


@scenario(peers="skip", config=ENABLED)
def trainjob_is_told_of_its_missing_runtime_and_starts_when_that_comes(c):
    install(c, "TrainJob", "ClusterTrainingRuntime", "TrainingRuntime", "JobSet")
    racks(c, 2)
    c.queue("team", gpu=16)
    job = submit(c, "TrainJob", "tune", runtimeRef={"name": "torch"}, trainer=trainer(2, gpu=8))
    c.eventually(lambda: any("ClusterTrainingRuntime torch doesn't exist" in event["message"]
                             for event in c.events("tune")))
    assert latest(c, job)["spec"]["suspend"] and not c.workload("tune")

    c.api.create("ClusterTrainingRuntime", "torch", spec=training_runtime())
    patches = started(c, job)["spec"]["runtimePatches"]
    assert [each["manager"] for each in patches] == ["berth.dev/scheduler", "kueue.x-k8s.io/manager"]
    assert pod_sets(c.workload("tune")) == {"node": 2}
    c.restart()
    c.consistently(lambda: not latest(c, job)["spec"]["suspend"] and c.admitted("tune"))
