"""A real Spark, which makes the pods of a SparkApplication: spark-submit the driver's, and the driver the others."""
import signal
import sys

# It ends with the JVM, which holds the other end of its input.
PROGRAM = "import pyspark, sys; pyspark.SparkContext(); sys.stdin.read()"


class Spark:
    def __init__(self, plane, home):
        self._plane, self._home, self._drivers = plane, home, {}
        self.environment = {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost",
                            "PYSPARK_PYTHON": sys.executable, "KUBERNETES_SERVICE_HOST": "127.0.0.1",
                            "KUBERNETES_SERVICE_PORT": str(plane.port)}

    def run_drivers(self):
        """Does for each driver what its container would. The executors' containers never start."""
        pods = {pod["metadata"]["uid"]: pod for pod in self._plane.api.list("Pod", labelSelector="spark-role=driver")
                if pod["status"]["phase"] == "Running" and not pod["metadata"].get("deletionTimestamp")}
        for uid in self._drivers.keys() - pods.keys():
            # The driver deletes its executors as it ends. Nothing else does.
            self._drivers.pop(uid).stop(signal.SIGTERM)
        for uid in pods.keys() - self._drivers.keys():
            self._start(uid, pods[uid])

    def _start(self, uid, pod):
        mounted = [self._plane.api.get("ConfigMap", volume["configMap"]["name"])
                   for volume in pod["spec"]["volumes"] if "configMap" in volume]
        if None in mounted:
            return
        folder = self._plane.folder / uid
        folder.mkdir()
        files = {"main.py": PROGRAM, **{name: text for each in mounted for name, text in each["data"].items()}}
        for name, text in files.items():
            (folder / name).write_text(text)
        settings = {"spark.driver.bindAddress": "127.0.0.1", "spark.driver.host": "localhost",
                    "spark.jars": "", "spark.kubernetes.submitInDriver": "false",
                    # The API server refuses the driver's watch while it runs on etcd 3.4.
                    "spark.kubernetes.executor.apiPollingInterval": "1s",
                    "spark.ui.enabled": "false", "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
                    "spark.kubernetes.driver.master": f"https://127.0.0.1:{self._plane.port}",
                    "spark.kubernetes.executor.podTemplateFile": folder / "podspec-configmap-key"}
        self._drivers[uid] = self._plane.spawn(
            "spark-driver", self._home / "bin/spark-submit", "--deploy-mode", "client",
            "--properties-file", folder / "spark.properties",
            *(word for key, value in settings.items() for word in ("--conf", f"{key}={value}")), folder / "main.py",
            env={**self.environment, "KUBECONFIG": str(self._plane.kubeconfig), "SPARK_LOCAL_DIRS": str(folder)})
