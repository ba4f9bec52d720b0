"""`berth usage`, its counters and its stored days."""
import csv
import datetime
import time

from rig.cluster import GPU, condition, quota
from rig.scenario import scenario
from rig.systems import http_get
from rig.visibility import User, install_visibility, start, team


def day(ago):
    return datetime.datetime.now(datetime.timezone.utc).date() - datetime.timedelta(days=ago)


def store_day(c, ago, *tallies):
    labels = {"berth.dev/day": day(ago).strftime("%Y%m%d")}
    c.api.create("DailyUsage", str(day(ago)), labels=labels, until=f"{day(ago)}T12:00:00Z", tallies=[
        {"clusterQueue": queue, "namespace": ns, "flavor": "default", "resource": resource, "used": str(seconds)}
        for queue, ns, resource, seconds in tallies])


def gpu_seconds(user, *flags):
    """Used and lost, by namespace."""
    rows = user.json("usage", "--by=namespace", "--resource=gpu", *flags)["items"]
    return {row["namespace"]: (row["hours"] * 3600, row["lostHours"] * 3600) for row in rows}


def seconds_between(workload, first, last):
    times = [datetime.datetime.fromisoformat(condition(workload, kind)["lastTransitionTime"]) for kind in (first, last)]
    return (times[1] - times[0]).total_seconds()


def counter(c, name, ns):
    return sum(float(line.split()[-1]) for line in http_get(c.system.metrics_port, "/metrics").splitlines()
               if line.startswith(name + "{") and f'namespace="{ns}"' in line and GPU in line)


@scenario(peers="skip")
def each_team_sees_its_hours_and_what_evictions_cost(c):
    c.node("n1", gpu=8)
    c.flavor("default")
    c.queue("shared", {"preemption": {"withinClusterQueue": "LowerPriority"}}, flavors=[quota(gpu=8, memory="8Gi")])
    user, admin = team(c, "lab", "shared"), User(c, "manager", "berth-batch-admin")
    team(c, "skunkworks", "shared")
    done = user.run("usage")
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "list dailyusages.berth.dev" in done.stderr, done
    install_visibility(c)

    began = time.monotonic()
    start(c, "victim", "shared", ns="lab", gpu=8)
    time.sleep(4)
    start(c, "urgent", "shared", ns="skunkworks", priority=5, gpu=4, memory="2Gi")
    lost_run = time.monotonic() - began
    c.api.delete("Job", "victim", "lab")
    time.sleep(3)
    c.finish("urgent", ns="skunkworks")
    c.eventually(lambda: condition(c.workload("urgent", "skunkworks"), "Finished"))
    c.eventually(lambda: not any("rate" in tally for tally in c.api.list("DailyUsage")[-1]["tallies"]))

    hours = gpu_seconds(admin)
    assert 4 <= hours["lab"][0] / 8 <= lost_run and abs(hours["lab"][1] - hours["lab"][0]) / 8 < 2, (hours, lost_run)
    run = seconds_between(c.workload("urgent", "skunkworks"), "Admitted", "Finished")
    assert abs(hours["skunkworks"][0] / 4 - run) < 2 and hours["skunkworks"][1] == 0, (hours, run)
    assert gpu_seconds(user) == gpu_seconds(admin, "-n", "lab") == {"lab": hours["lab"]}
    assert abs(counter(c, "berth_resource_seconds_total", "lab") - hours["lab"][0]) < 0.01
    assert abs(counter(c, "berth_lost_resource_seconds_total", "lab") - hours["lab"][1]) < 0.01
    memory, = admin.json("usage", "--by=flavor", "--resource=memory")["items"]
    assert memory["unit"] == "GiB" and abs(memory["hours"] * 3600 / 2 - run) < 2, memory
    for flags in (["-A"], ["-n", "skunkworks"]):
        done = user.run("usage", *flags)
        assert (done.returncode, done.stdout) == (1, "") and "may not get reports" in done.stderr, done


@scenario(peers="skip")
def crash_loses_and_doubles_nothing_and_steady_work_needs_no_write(c):
    c.node("n1", gpu=8)
    c.queue("shared", gpu=8)
    admin = User(c, "manager", "berth-batch-admin")
    start(c, "long", "shared", gpu=1)
    stored = c.eventually(lambda: c.api.list("DailyUsage"))
    c.consistently(lambda: c.api.list("DailyUsage")[0] == stored[0], 5)
    start(c, "unwritten", "shared", gpu=4)
    c.system.stop()
    time.sleep(6)
    c.system.start()
    c.system.wait_ready()
    c.eventually(lambda: c.api.list("DailyUsage")[-1]["tallies"][0]["rate"] == "5")
    for job in ("long", "unwritten"):
        c.finish(job)
    c.eventually(lambda: "rate" not in c.api.list("DailyUsage")[-1]["tallies"][0])
    real = sum(gpus * seconds_between(c.workload(job), "Admitted", "Finished")
               for job, gpus in (("long", 1), ("unwritten", 4)))
    # The conditions have whole seconds.
    assert abs(gpu_seconds(admin)["default"][0] - real) < 5 * 2, (gpu_seconds(admin), real)


@scenario(peers="skip")
def days_are_chosen_added_up_and_dropped(c):
    admin = User(c, "manager", "berth-batch-admin")
    formula = '=HYPERLINK("x","\x1b[2J")'
    store_day(c, 401, ("old", "lab", GPU, 3600))
    store_day(c, 30, ("vision", "lab", GPU, 3600))
    store_day(c, 29, ("vision", "lab", GPU, 7200), ("vision", "shop", GPU, 1800))
    store_day(c, 2, ("speech", "lab", GPU, 36000), (formula, "lab", "cpu", 3600))

    def hours(*flags):
        return list(csv.reader(admin.text("usage", "-o", "csv", "--resource=gpu", *flags).splitlines()))
    assert hours() == [["queue", "resource", "unit", "hours", "lostHours"],
                       ["speech", GPU, "", "10.000000", "0.000000"], ["vision", GPU, "", "2.500000", "0.000000"]]
    assert [row[-2] for row in hours("--since=31d", f"--until={day(29)}", "--by=day,namespace")[1:]] == [
        "1.000000", "2.000000", "0.500000"]
    sheet, table = admin.text("usage", "-o", "csv"), admin.text("usage")
    assert list(csv.reader(sheet.splitlines()))[-1][0].startswith("'=HYPERLINK(") and "\x1b" not in sheet + table, sheet
    for flags, words in [(["--since=soon"], "--since"), (["--by=team"], "team"),
                         ([f"--until={day(9)}", "--since=2d"], "after")]:
        done = admin.run("usage", *flags)
        assert done.returncode == 2 and words in done.stderr, done

    c.restart()
    c.eventually(lambda: [each["metadata"]["name"] for each in c.api.list("DailyUsage")] == [
        str(day(ago)) for ago in (30, 29, 2)])
