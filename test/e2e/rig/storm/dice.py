"""The only source of chance in a storm. No draw may depend on what the cluster shows, or a seed would not repeat."""
import itertools
import random
import re


class Dice(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self._prefix, self._numbers = f"s{seed}", itertools.count(1)

    def one_of(self, *values):
        return self.choice(values)

    def percent(self, chance):
        return self.random() * 100 < chance

    def maybe(self, chance, fields):
        """`fields`, or none."""
        return fields if self.percent(chance) else {}

    def name(self, stem):
        """Unlike any other, also among the storms that share a cluster."""
        return f"{self._prefix}-{stem}{next(self._numbers)}"


def submission_of(obj):
    """The name that `Dice.name` gave to the Job, Deployment, group or pod from which a pod or a Workload comes."""
    return re.search(r"s\d+-[a-z]+\d+", obj["metadata"]["name"]).group()
