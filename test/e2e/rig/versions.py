"""For scenarios about what v1beta1 has left in a cluster."""
import contextlib
import json
import time


def failure_of(step, *args):
    """The words with which a step of the manual fails."""
    try:
        step(*args)
    except (AssertionError, RuntimeError) as error:
        return str(error)
    raise AssertionError(f"it did not fail: {args}")


def patch_crd(c, name, patch):
    c.kubectl("patch", "crd", name, "--type=json", "-p", json.dumps(patch))


def _store_as(c, version):
    for crd in json.loads(c.kubectl("get", "crd", "-o=json", "--show-managed-fields"))["items"]:
        if crd["spec"]["group"] == "kueue.x-k8s.io":
            patch_crd(c, crd["metadata"]["name"], [
                {"op": "replace", "path": f"/spec/versions/{i}/storage", "value": each["name"] == version}
                for i, each in enumerate(crd["spec"]["versions"])])
            # The versions stay with whoever installed the CRD, as if that had been an older Kueue.
            patch_crd(c, crd["metadata"]["name"], [
                {"op": "replace", "path": "/metadata/managedFields", "value": crd["metadata"]["managedFields"]}])
    time.sleep(3)  # nothing shows when the API server has taken it up


@contextlib.contextmanager
def storage_version(c, version):
    """What is written meanwhile is stored in that version, as under Kueue v0.15 or older."""
    _store_as(c, version)
    yield
    _store_as(c, "v1beta2")
