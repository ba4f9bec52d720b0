"""A cluster with real kubelets, containerd and kube-proxy, which exists only in namespaces and cgroups of its own."""
