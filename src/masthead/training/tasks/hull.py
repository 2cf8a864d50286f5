"""The training task for the hull network, which starts from ImageNet weights."""

from dataclasses import replace

from numpy.random import Generator

from masthead.training.data.image_cache import Example
from masthead.training.data.mosaic import build_full_frame
from masthead.training.data.overlays import draw_caption
from masthead.training.data.weather import maybe_simulate_night
from masthead.training.networks.hull import HullNet
from masthead.training.recipes import Recipe
from masthead.training.tasks.boxes import BoxTask
from masthead.training.tasks.mobilenet import MobileNetTask


class HullTask(MobileNetTask, BoxTask):
    """Trains on mosaics and full frames, some with simulated night or a caption."""

    network: HullNet
    recipe = Recipe(2.5e-3, 6, steps=12_000, int8_fraction=0.25)

    def sample_example(self, rng: Generator) -> Example:
        if self.preserve_lights:
            return super().sample_example(rng)
        if rng.random() < 0.4:
            source = self.image_cache.sample_example(rng)
            example = build_full_frame(source, *self.recipe.frame_px, rng)
        else:
            example = super().sample_example(rng)
        example = replace(example, image=maybe_simulate_night(example.image, rng))
        if rng.random() < 0.25:
            draw_caption(example.image, rng)
        return example
