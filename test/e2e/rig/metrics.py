"""Prometheus pages, read strictly."""
import re

from .systems import http_get

_LABEL = r'([a-zA-Z_]\w*)="((?:[^"\\\n]|\\[\\"n])*)"'
_SAMPLE = re.compile(rf"(?P<name>[a-zA-Z_:][\w:]*)(?:\{{(?:{_LABEL},?)*\}})? (?P<value>\S+)")


def family(name):
    """The histogram that a series' name would belong to."""
    return re.sub("_(bucket|sum|count)$", "", name)


class Page:
    """One scrape, which must be well-formed."""

    def __init__(self, port):
        self.text, self.types, self.samples = http_get(port, "/metrics"), {}, {}
        assert self.text.endswith("\n")
        for line in self.text.splitlines():
            if line.startswith("# TYPE "):
                _, _, name, kind = line.split()
                assert name not in self.types and kind in ("counter", "gauge", "histogram"), line
                self.types[name] = kind
            elif not line.startswith("# HELP "):
                self._add(line)
        for (name, labels), value in self.samples.items():
            if name.endswith("_count") and self.types.get(family(name)) == "histogram":
                assert self.samples[family(name) + "_bucket", labels | {("le", "+Inf")}] == value, name

    def _add(self, line):
        match = _SAMPLE.fullmatch(line)
        assert match, line
        key = (match["name"], frozenset(re.findall(_LABEL, line)))
        assert key not in self.samples and {key[0], family(key[0])} & set(self.types), line
        self.samples[key] = float(match["value"])

    def total(self, metric, **labels):
        """The sum of the series that have these labels, or None if there are none."""
        found = [value for (name, has), value in self.samples.items() if name == metric and has >= set(labels.items())]
        return sum(found) if found else None

    def labels(self, metric):
        return {label for name, has in self.samples if metric in (name, family(name)) for label, _ in has}


def total(c, metric, **labels):
    return Page(c.system.metrics_port).total(metric, **labels)
