"""What the stages from ``train`` on each load."""

from onwing.evaluation.dataset import Dataset
from onwing.evaluation.inputs import Inputs
from onwing.evaluation.training import Trained
from onwing.features.catalog import from_table
from onwing.stages.work import Work


def load_inputs(work: Work) -> Inputs:
    return Inputs(from_table(work.read("feature_catalog")), work.system)


def load_dataset(work: Work) -> Dataset:
    return Dataset.of(load_inputs(work), work.read("features"), work.read("labels"), work.read("aircraft"))


def load_models(work: Work) -> list[Trained]:
    return [Trained.from_json(text) for text in work.read("models")["model"]]
