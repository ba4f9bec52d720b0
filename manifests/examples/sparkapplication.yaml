# A driver and two executors. Each is charged 1 CPU and 1408Mi, since Spark adds 384Mi to the heap.
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: pi
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
spec:
  type: Scala
  mode: cluster
  image: spark:4.0.1
  sparkVersion: 4.0.1
  mainClass: org.apache.spark.examples.SparkPi
  mainApplicationFile: local:///opt/spark/examples/jars/spark-examples.jar
  driver:
    serviceAccount: spark-operator-spark
    cores: 1
    memory: 1g
  executor:
    instances: 2
    cores: 1
    memory: 1g
