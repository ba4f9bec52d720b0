"""The Configuration file of a running Berth, and its log."""
import json
import signal
import subprocess

from rig.cluster import QUEUE_LABEL, pod_spec
from rig.faults import Site
from rig.scenario import scenario
from rig.systems import http_get


def told(c, reason):
    return " ".join(event["message"] for event in c.events("berth-config", reason, "berth-system"))


@scenario(peers="skip")
def config_reloads_and_a_bad_one_keeps_the_last_good(c):
    def claims():
        job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "trial", "labels": {QUEUE_LABEL: "team"}},
               "spec": {"template": {"spec": pod_spec(cpu=1)}}}
        stored = json.loads(c.api.raw("POST", c.api.path("Job") + "?dryRun=All", job))
        return stored["spec"]["template"]["spec"]["schedulerName"] == "berth"

    def check_config():
        return subprocess.run([c.system.binary, "check-config", c.system.config_file], text=True, timeout=30,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def rejections():
        events = c.api.list("Event", "berth-system", fieldSelector="reason=ConfigRejected,type=Warning")
        return " ".join(event["message"] for event in events)

    with Site(c) as site:
        site.submit("holder", pods=3, cpu=2)
        site.flow(4)
        assert claims()
        c.system.configure({"scheduler": {"claimQueuedPods": False}})
        c.eventually(lambda: not claims())
        assert check_config().returncode == 0 and not rejections()

        for key, value in (("claimQueuedPods", ["yes"]), ("replanTimeoutt", "5s")):
            c.system.configure({"scheduler": {key: value}})
            checked = check_config()
            assert checked.returncode > 0 and key in checked.stdout
            c.eventually(lambda: key in rejections())
            c.consistently(lambda: not claims(), 2)
            http_get(c.system.health_port, "/readyz")

        c.system.configure({})
        c.eventually(claims)
        c.eventually(lambda: c.running("holder") == 3)
        c.finish("holder")
        site.drains()
        assert not site.stopped


@scenario(peers="skip")
def reload_applies_what_it_can_and_names_what_needs_a_restart(c):
    """The shorter `reserveAfter` reaches a Workload that was parked under the longer."""
    for name in ("a", "b"):
        c.node(name, cpu=2)
    c.queue("team", cpu=16)
    c.job("small", "team", cpu=1)
    c.eventually(lambda: c.running("small") == 1)
    c.job("large", "team", pods=2, cpu=2)
    c.settles(lambda: c.waiting("large"))

    c.system.configure({"scheduler": {"reserveAfter": "1s", "name": "other"}, "manageJobsWithoutQueueName": True})
    c.eventually(lambda: "manageJobsWithoutQueueName, scheduler.name needs a restart" in told(c, "ConfigNeedsRestart"))
    late = c.job("late", "team", cpu=2)
    assert late["spec"]["template"]["spec"]["schedulerName"] == "berth"
    c.settles(lambda: c.waiting("late"))
    c.finish("small")
    c.eventually(lambda: c.running("large") == 2)

    c.system.configure({})
    c.eventually(lambda: told(c, "ConfigReloaded"))


@scenario(peers="skip")
def json_log_keeps_any_text_inside_its_message(c):
    daemon, key = c.system.processes[0], 'a"}\\ {"level":"forged'
    daemon.stop(signal.SIGTERM)
    earlier = len(daemon.log.read_text())
    daemon.argv += ["--log-format", "json", "--log-level", "debug"]
    daemon.start()
    c.system.wait_ready()
    c.system.configure({key: 1})
    c.eventually(lambda: told(c, "ConfigRejected"))
    lines = [json.loads(line) for line in daemon.log.read_text()[earlier:].split("\n")[:-1]]
    assert all(line.keys() == {"ts", "level", "msg"} for line in lines)
    assert [line["level"] for line in lines if key in line["msg"]] == ["warning"]
