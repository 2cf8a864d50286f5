"""The registry of trainable networks: how each is built, trained, exported and validated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import BaseModel
from torch import nn

from masthead.errors import InputError
from masthead.inference import Job
from masthead.inference.metadata import ModelMetadata
from masthead.training.export import graphs, validation
from masthead.training.export.validation import ExportValidation
from masthead.training.networks.distant import DistantNet
from masthead.training.networks.hull import HullNet
from masthead.training.networks.identifier import IdentifierNet
from masthead.training.networks.light_proposals import ProposalNet
from masthead.training.networks.lights import LightNet
from masthead.training.networks.verifier import VerifierNet
from masthead.training.networks.yolo import PAPER_OPTIONS, YoloNet, YoloOptions
from masthead.training.papers.vaa_vtd.graph import TwoStageGraph
from masthead.training.papers.vaa_vtd.networks import TwoStageNet
from masthead.training.papers.vaa_vtd.task import TwoStageTask
from masthead.training.tasks.base import TaskContext, TrainingTask
from masthead.training.tasks.distant import DistantTask
from masthead.training.tasks.hull import HullTask
from masthead.training.tasks.identifier import IdentifierTask
from masthead.training.tasks.light_proposals import ProposalTask
from masthead.training.tasks.lights import LightTask
from masthead.training.tasks.slim_hull import SlimHullTask
from masthead.training.tasks.verifier import VerifierTask
from masthead.training.tasks.yolo import YoloTask
from masthead.training.weights import load_weights


@dataclass(frozen=True, kw_only=True)
class NetworkSpec:
    """Everything that `masthead train` and `masthead export` need to know about one network."""

    jobs: tuple[Job, ...]
    create_network: Callable[[ModelMetadata], nn.Module]
    create_task: Callable[[TaskContext], TrainingTask]
    create_graph: Callable[[nn.Module], graphs.InferenceGraph]
    create_validation: Callable[[validation.ValidationContext], ExportValidation]
    default_options: BaseModel | None = None  # what --set may override
    needs_labels: bool = False  # requires --data, and accepts --epochs and --recipe
    accepts_frame: bool = False
    example_start: str | None = None  # if set, --start is required, and errors suggest this model


_HULL = NetworkSpec(
    jobs=("hull",),
    create_network=lambda metadata: HullNet(len(metadata.classes)),
    create_task=HullTask,
    create_graph=graphs.BoxGraph,
    create_validation=validation.create_box_validation,
    needs_labels=True,
    accepts_frame=True,
)

# The keys are the values of --network and of `ModelMetadata.network`.
NETWORKS: dict[str, NetworkSpec] = {
    "hull": _HULL,
    "slim": replace(
        _HULL,
        create_network=lambda metadata: HullNet(len(metadata.classes), slim=True),
        create_task=SlimHullTask,
        example_start="hull-large",
    ),
    "distant": replace(
        _HULL,
        jobs=("distant",),
        create_network=lambda _: DistantNet(),
        create_task=DistantTask,
        accepts_frame=False,
    ),
    "verifier": replace(
        _HULL,
        jobs=("verifier",),
        create_network=lambda _: VerifierNet(),
        create_task=VerifierTask,
        create_graph=graphs.VerifierGraph,
        accepts_frame=False,
    ),
    "spots": NetworkSpec(
        jobs=("spots",),
        create_network=lambda _: ProposalNet(),
        create_task=ProposalTask,
        create_graph=graphs.ProposalGraph,
        create_validation=validation.create_proposal_validation,
    ),
    "lights": NetworkSpec(
        jobs=("lights",),
        create_network=lambda _: LightNet(),
        create_task=LightTask,
        create_graph=graphs.LightGraph,
        create_validation=validation.create_light_validation,
    ),
    "identifier": NetworkSpec(
        jobs=("identifier",),
        create_network=lambda _: IdentifierNet(),
        create_task=IdentifierTask,
        create_graph=graphs.IdentifierGraph,
        create_validation=validation.create_identifier_validation,
    ),
    "vaa-vtd": NetworkSpec(
        jobs=("identifier",),
        create_network=lambda _: TwoStageNet(),
        create_task=TwoStageTask,
        create_graph=TwoStageGraph,
        create_validation=validation.create_two_stage_validation,
    ),
    **{
        name: replace(
            _HULL,
            jobs=("hull", "lights"),
            create_network=lambda metadata: YoloNet(
                len(metadata.classes), YoloOptions(**metadata.options)
            ),
            create_task=YoloTask,
            default_options=options,
        )
        for name, options in PAPER_OPTIONS.items()
    },
}


def load_graph(weights_path: Path) -> graphs.InferenceGraph:
    """Return the inference graph for the weights at `weights_path`, in evaluation mode."""
    metadata, spec = _read_spec(weights_path)
    network = spec.create_network(metadata)
    load_weights(network, weights_path)
    return spec.create_graph(network).eval()


def create_validation(
    weights_path: Path, data_paths: Sequence[Path] = (), scene_count: int | None = None
) -> ExportValidation:
    """Return the export validation for the weights at `weights_path`.

    Box detectors use the datasets in `data_paths`. Other networks simulate `scene_count` scenes,
    or their own default number.
    """
    metadata, spec = _read_spec(weights_path)
    return spec.create_validation(validation.ValidationContext(metadata, data_paths, scene_count))


def _read_spec(weights_path: Path) -> tuple[ModelMetadata, NetworkSpec]:
    metadata = ModelMetadata.read_sidecar(weights_path)
    if metadata.network not in NETWORKS:
        cause = f"unknown network '{metadata.network}'; the networks are {', '.join(NETWORKS)}"
        raise InputError(weights_path, cause)
    return metadata, NETWORKS[metadata.network]
