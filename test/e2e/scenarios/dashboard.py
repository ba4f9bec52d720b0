"""`berth dashboard`, and the simulator's page for two runs, as a reader uses them in a real browser."""
import contextlib
import http.client
import re
import signal
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

from rig.browser import Browser
from rig.cluster import pod_spec, quota
from rig.faults import Proxy
from rig.gangs import RACK, nodes, on, racks, start
from rig.scenario import scenario
from rig.systems import http_get
from rig.visibility import install_visibility, team

EXAMPLES = Path(__file__).resolve().parents[3] / "manifests/examples"
BACKFILL = {"spec": {"queueingStrategy": "StrictFIFO", "cohortName": "lab"},
            "annotations": {"berth.dev/backfill": "true"}}
MARKUP = "<img src=x onerror=document.title=1></td></script>"

# Moves the pointer over a canvas, and gives each tooltip with the fractions of the canvas where it first shows.
TOOLTIPS = """(selector) => {
    const [canvas, tip] = [document.querySelector(selector), document.getElementById("tip")];
    const box = canvas.getBoundingClientRect();
    const seen = new Map();
    for (let x = 2; x < box.width; x += 12) {
        for (let y = 2; y < box.height; y += 6) {
            canvas.dispatchEvent(new PointerEvent("pointermove", {clientX: box.left + x, clientY: box.top + y}));
            const text = [...tip.querySelectorAll("strong, dt, dd")].map((part) => part.textContent).join(" ");
            if (!tip.hidden && !seen.has(text)) seen.set(text, [(x + 4) / box.width, (y + 2) / box.height]);
        }
    }
    return Object.fromEntries(seen);
}"""

# The mean brightness, from 0 to 255, of the page's ground and of what is opaque on a canvas.
BRIGHTNESS = """(selector) => {
    const canvas = document.querySelector(selector);
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const greens = data.filter((_, i) => i % 4 === 1 && data[i + 2] === 255);
    const ground = Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/g)[1]);
    return [ground, greens.reduce((sum, green) => sum + green, 0) / greens.length];
}"""


def serve(c, *args, kubeconfig=None):
    """The running command, and the URL that it prints."""
    server = c.plane.spawn(f"dashboard-{time.monotonic_ns()}", c.system.binary, "dashboard", "--no-open",
                           "--kubeconfig", kubeconfig or c.plane.kubeconfig, *args)
    return server, c.eventually(lambda: re.search(r"(http://127\.0\.0\.1:\d+/\S+/)\n", server.log.read_text()))[1]


@contextlib.contextmanager
def reading(c, url, failures_expected=False):
    """A browser on the live page. At the end, the page must have kept to its own server, and to a clean console."""
    with Browser(c.plane.folder) as page:
        page.open(url)
        c.eventually(lambda: page.text("#freshness").startswith("Live"))
        yield page
        assert page.requests.count(url) == 1, "the page was loaded again"
        assert not [each for each in page.requests if not each.startswith((url, "data:"))], page.requests
        assert not [each for each in page.errors if not (failures_expected and each.get("source") == "network")], \
            page.errors


def row(page, table, name):
    """The text of the table's row that starts with that name, with single spaces; else empty."""
    rows = page.run("(table) => [...document.querySelectorAll(`${table} tr`)].map((row) => row.innerText)", table)
    return next((" ".join(text.split()) for text in rows if text.split()[:1] == [name]), "")


def drawn(page, canvas, pattern):
    """The leftmost point of the canvas whose tooltip matches; else None."""
    tooltips = page.run(TOOLTIPS, canvas)
    return min((point for text, point in tooltips.items() if re.search(pattern, text)), default=None)


def limit(seconds):
    return {"kueue.x-k8s.io/max-exec-time-seconds": str(seconds)}


def busy_hall(c):
    """`current` runs on a1 for an hour, and `gang` has booked both nodes of rack a from then on."""
    nodes(c, "a1", "a2", labels={RACK: "a"})
    nodes(c, "b1", labels={RACK: "b"}, gpu=4)
    c.queue("vision", **BACKFILL, gpu=20)
    start(c, "current", "vision", labels=limit(3600), spec=on("a1"), gpu=8)
    c.job("gang", "vision", pods=2, labels=limit(1800), gpu=8)
    c.eventually(lambda: c.waiting("gang"))


@scenario(peers="skip")
def page_shows_the_cluster_and_its_plan_and_follows_changes(c):
    busy_hall(c)
    begins = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 7200))
    c.api.create("Reservation", "firmware",
                 spec={"start": begins, "duration": "30m", "nodeSelector": {"matchLabels": {RACK: "b"}}})
    with reading(c, serve(c)[1]) as page:
        c.eventually(lambda: row(page, "#quota", "vision") == "vision default 8 / 20 1 1")
        assert row(page, "#quota", "lab") == "lab cohort default 8 / 20 1 1"
        assert "8 of 20" in page.text("#figures")
        c.eventually(lambda: re.search(r"vision 1 0 16 gpu .*by .*, in (5\dm|1h) insufficient unused quota .* free\)$",
                                       row(page, "#waiting", "default/gang")))
        assert re.search(r"vision 0 8 gpu .* a1$", row(page, "#running", "default/current"))
        c.eventually(lambda: "maintenance" in (kept := row(page, "#reservations", "firmware")) and "b1" in kept)

        for tooltip in ("^a GPUs 8 of 16 in use .* Wholly free a2", "^default/current .* Node a1 Rack a",
                        "^b1 Rack b GPUs 0 of 4"):
            assert drawn(page, "#gpus", tooltip), (tooltip, page.run(TOOLTIPS, "#gpus"))
        in_order = [drawn(page, "#timeline", tooltip) for tooltip in (
            "^default/current .* Time limit", "^default/gang .* Booked .* This node a2", "^Reservation firmware")]
        assert all(in_order) and in_order == sorted(in_order), page.run(TOOLTIPS, "#timeline")
        assert abs(drawn(page, "#starts", "^default/gang .* Promised by")[0] - in_order[1][0]) < 0.02

        c.finish("current")
        c.eventually(lambda: row(page, "#running", "default/gang") and not row(page, "#running", "default/current"))
        c.eventually(lambda: "16 of 20" in page.text("#figures") and page.text("#waiting-shown") == "Nobody waits.")
        assert row(page, "#quota", "vision") == "vision default 16 / 20 1 0"
        assert not drawn(page, "#timeline", "Booked")


@scenario(peers="skip")
def click_or_key_explains_a_job_and_an_update_keeps_the_readers_place(c):
    busy_hall(c)
    with reading(c, serve(c)[1]) as page:
        for canvas, job, state in (("#timeline", "gang", "waiting"), ("#gpus", "current", "admitted")):
            page.click(canvas, *c.eventually(lambda: drawn(page, canvas, f"^default/{job} ")))
            c.eventually(lambda: re.match(rf"Workload default/job-{job}-\w+ is {state}", page.text("#explanation")))
            page.press("Escape")
            assert not page.text("#panel")

        page.resize(1400, 500)
        page.press(*"/gan")
        assert page.text("#running-shown") == "None matches."
        page.run("() => document.getElementById('timeline').focus()")
        page.press("+", "Tab", "Tab", "Enter")
        c.eventually(lambda: "In line" in page.text("#explanation") and page.text("#explained") == "default/gang")
        page.press("Escape")

        def place():
            return page.run("""() => [scrollY > 0, document.activeElement.textContent,
                                      document.getElementById("search").value,
                                      document.getElementById("reset").disabled]""")
        assert place() == [True, "default/gang", "gan", False]
        c.job("organ", "vision", priority=10, gpu=16)
        c.eventually(lambda: re.search("default/organ.*default/gang", page.text("#waiting"), re.DOTALL))
        assert place() == [True, "default/gang", "gan", False]


@scenario(peers="skip")
def batch_user_sees_the_plan_and_no_name_of_another_namespace(c):
    install_visibility(c)
    nodes(c, "n1", "n2", labels={RACK: "a"})
    c.queue("shared", **BACKFILL, gpu=16)
    user = team(c, "ours", "shared")
    team(c, "secret-team", "shared")
    c.job("secret-run", "shared", ns="secret-team", labels=limit(3600), gpu=8)
    c.eventually(lambda: c.running("secret-run", "secret-team"))
    for job, ns in (("secret-gang", "secret-team"), ("mine", "ours")):
        c.job(job, "shared", pods=2, ns=ns, labels=limit(1800), gpu=8)
        c.eventually(lambda: c.waiting(job, ns))
        time.sleep(1.1)  # creation times count in seconds
    with reading(c, serve(c, kubeconfig=user.kubeconfig)[1]) as page:
        c.eventually(lambda: row(page, "#waiting", "ours/mine").startswith("ours/mine shared 2 "))
        assert "1 + 1 elsewhere" in page.text("#figures") and page.text("#running-shown") == "Nothing runs."
        for fact in ("Time limit", "Booked"):
            page.click("#timeline", *c.eventually(lambda: drawn(page, "#timeline", f"^Work of another .* {fact}")))
            assert not page.text("#panel")
        page.click("#waiting .job")
        c.eventually(lambda: "2nd of 2" in page.text("#explanation"))
        board = page.run("async () => (await fetch('board')).text()")
        assert "secret" not in board + page.text("body"), board


@scenario(peers="skip")
def markup_in_users_text_stays_text(c):
    """The API server keeps markup out of labels, but not out of an owner's name or a Workload's topology level."""
    racks(c, a=1)
    c.queue("team", flavors=[quota("racked", gpu=8)])
    owner = {"apiVersion": "example.com/v1", "kind": "Study", "name": MARKUP, "uid": "1", "controller": True}
    for name, level in (("waits", MARKUP), ("runs", RACK)):
        pod_set = {"name": "main", "topologyRequest": {"required": level}, "template": {"spec": pod_spec(gpu=8)}}
        c.api.create("Workload", name, metadata={"name": name, "ownerReferences": [owner]},
                     spec={"queueName": "team", "podSets": [pod_set]})
    with reading(c, serve(c)[1]) as page:
        c.eventually(lambda: f"requested level {MARKUP}" in page.text("#waiting") and MARKUP in page.text("#running"))
        page.click("#waiting .job")
        c.eventually(lambda: MARKUP in page.text("#explanation") and page.text("#explained") == f"default/{MARKUP}")
        assert drawn(page, "#timeline", f"^default/{re.escape(MARKUP)} ")
        assert page.run("() => [document.images.length, document.title]") == [0, "Berth: 1 waiting"]


@scenario(peers="skip")
def page_suits_both_themes_a_narrow_window_and_a_bare_cluster(c):
    with reading(c, serve(c)[1]) as page:
        assert page.text("#no-queues") and page.text("#left-out") and not page.text("#hardware")
        c.node("plain")
        c.queue("team", cpu=4, memory="8Gi")
        start(c, "small", "team", cpu="1500m", memory="2Gi")
        c.eventually(lambda: "1.5 cpu, 2Gi memory" in row(page, "#running", "default/small"))
        assert "1.5 / 4" in page.text("#quota") and "2Gi / 8Gi" in page.text("#quota") and not page.text("#hardware")

        page.prefer("dark")
        c.eventually(lambda: max(page.run(BRIGHTNESS, "#timeline")) < 100)
        page.prefer("light")
        c.eventually(lambda: min(page.run(BRIGHTNESS, "#timeline")) > 180)
        page.resize(380, 800)
        c.eventually(lambda: page.run("() => document.documentElement.scrollWidth") <= 380)
        assert drawn(page, "#timeline", "^default/small ")


@scenario(peers="skip")
def failure_leaves_a_stale_picture_and_a_hidden_tab_asks_nothing(c):
    busy_hall(c)
    proxy = Proxy(c.plane)
    proxy.open()
    server, url = serve(c, kubeconfig=c.plane.write_kubeconfig("far", c.plane.tokens["admin"], proxy.port))
    with contextlib.closing(proxy), reading(c, url, failures_expected=True) as page:
        proxy.close()
        c.eventually(lambda: page.text("#freshness").startswith("Stale") and page.text("#failure"), 60)
        assert row(page, "#waiting", "default/gang")
        proxy.open()
        c.eventually(lambda: page.text("#freshness").startswith("Live") and not page.text("#failure"), 60)

        def asked_in(seconds):
            page.text("body")  # collects the requests so far
            before = len(page.requests)
            time.sleep(seconds)
            page.text("body")
            return len(page.requests) - before
        with page.in_background():
            assert asked_in(5) == 0
        c.eventually(lambda: asked_in(1) > 0)

        assert server.stop(signal.SIGTERM) == 0
        c.eventually(lambda: "does not answer" in page.text("#failure"))


@scenario(peers="skip")
def server_refuses_other_hosts_and_origins_and_a_missing_secret(c):
    url = urlsplit(serve(c)[1])

    def get(path, **headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", url.port, timeout=30)) as connection:
            connection.request("GET", path, headers=headers)
            answer = connection.getresponse()
            return answer.status, answer.getheader("Content-Security-Policy")

    for path in (url.path, f"{url.path}board"):
        for headers, status in [
            ({}, 200),
            ({"Host": f"localhost:{url.port}"}, 200),
            ({"Origin": f"http://127.0.0.1:{url.port}"}, 200),
            ({"Host": f"rebound.invalid:{url.port}"}, 403),
            ({"Host": f"127.0.0.1:{url.port + 1}"}, 403),
            ({"Origin": "http://other.invalid"}, 403),
            ({"Origin": f"http://127.0.0.1:{url.port + 1}"}, 403),
            ({"Origin": "null"}, 403),
        ]:
            assert get(path, **headers)[0] == status, (path, headers)
    for path in ("/", "/board", f"{url.path[:-2]}/board", "/explain?namespace=default&workload=any"):
        assert get(path)[0] == 404, path
    assert {"default-src 'none'", "connect-src 'self'"} <= set(re.split(r";\s*", get(url.path)[1]))


@scenario(peers="skip")
def browser_is_opened_with_an_address_that_works_once(c):
    opener, opened = c.plane.folder / "xdg-open", c.plane.folder / "opened"
    opener.write_text(f'#!/bin/sh\necho "$1" > {opened}\n')
    opener.chmod(0o755)
    server = c.plane.spawn("dashboard", c.system.binary, "dashboard", "--kubeconfig", c.plane.kubeconfig,
                           env={"PATH": str(c.plane.folder)})
    url = urlsplit(c.eventually(lambda: opened.read_text().strip()))
    assert url.path not in server.log.read_text() and "<canvas" in http_get(url.port, url.path)
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", url.port, timeout=30)) as connection:
        connection.request("GET", url.path)
        assert connection.getresponse().status == 404


@scenario(peers="skip")
def simulators_page_compares_two_runs(c):
    file = c.plane.folder / "two.html"
    subprocess.run([c.system.binary, "simulate", "-f", EXAMPLES / "simulation/day", "--html", file,
                    "--with", EXAMPLES / "simulation/backfill.yaml"], capture_output=True, check=True)
    with Browser(c.plane.folder) as page:
        page.open(file.as_uri())
        assert re.match(r"Change same same −\w+ −2h\d+m −\w+ same same$", row(page, "#totals", "Change"))
        assert re.search(r"5h\d+m → 2h\d+m", row(page, "#queues", "language"))

        def start_in_each_run(job):
            return [drawn(page, canvas, f"^default/{job} ")[0] for canvas in ("#timeline", "#timeline-2")]
        # Backfill moves a small job forward, and leaves a large one where it is on the common axis.
        (before, after), large = start_in_each_run("tune-2"), start_in_each_run("pretrain-30b")
        assert after < before and large[0] == large[1], (before, after, large)
        assert page.requests == [file.as_uri()] and not page.errors, (page.requests, page.errors)
