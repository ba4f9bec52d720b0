"""Jobs that change size while they run."""
from .cluster import is_true
from .operators import pod_sets

ELASTIC = {"kueue.x-k8s.io/elastic-job": "true"}


def elastic_job(c, name, pods, least=None, **fields):
    notes = {**ELASTIC, **({"berth.dev/min-pods": str(least)} if least else {})}
    return c.job(name, "team", pods, job_spec={"completions": 10_000, "backoffLimit": 0}, annotations=notes, **fields)


def resize(c, job, pods):
    c.api.patch("Job", job, {"spec": {"parallelism": pods}})


def slices(c, owner):
    return [each for each in c.api.list("Workload") if each["metadata"]["ownerReferences"][0]["name"] == owner]


def sizes(c, owner, pod_set="main"):
    """The count in each unfinished slice, and whether that slice has quota."""
    return sorted((pod_sets(each)[pod_set], is_true(each, "QuotaReserved"))
                  for each in slices(c, owner) if not is_true(each, "Finished"))
