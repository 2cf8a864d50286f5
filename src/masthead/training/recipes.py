"""Training hyperparameters: Masthead's defaults, and each paper's."""

import math
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Recipe:
    learning_rate: float
    batch_size: int
    steps: int = 0
    epochs: int = 0  # used only if `steps` is 0
    weight_decay: float = 0.05
    use_sgd: bool = False  # with YOLOv8's settings; otherwise AdamW
    frame_px: tuple[int, int] = (384, 640)  # height and width, for box detectors
    augmentation_probability: float = 1.0  # that a crop gets `augment_appearance`
    int8_fraction: float = 0.0  # the final fraction of the steps, which simulates int8 rounding
    nominal_batch_size: int = 0  # gradients are summed over about this many examples
    averages_weights: bool = False  # the result is an exponential moving average
    full_frame_epochs: int = 0  # the final epochs, without mosaics

    def count_epoch_steps(self, image_count: int) -> int:
        """Return the steps in one pass over `image_count` images."""
        return math.ceil(image_count / self.batch_size)

    def count_steps(self, image_count: int) -> int:
        """Return `steps`, or if that is 0 the steps in `epochs` passes over `image_count`."""
        return self.steps or self.epochs * self.count_epoch_steps(image_count)

    def count_full_frame_steps(self, image_count: int) -> int:
        """Return the steps in `full_frame_epochs`, but at most a quarter of the run."""
        step_count = self.full_frame_epochs * self.count_epoch_steps(image_count)
        return min(step_count, self.count_steps(image_count) // 4)


# The default for the papers' networks, with AdamW because it converges sooner than SGD. The papers
# augment mildly and start from random weights, so most crops are not augmented.
YOLO_RECIPE = Recipe(3e-3, 16, epochs=100, augmentation_probability=0.3)
_SGD_RECIPE = replace(
    YOLO_RECIPE,
    learning_rate=0.01,
    weight_decay=5e-4,
    use_sgd=True,
    frame_px=(640, 640),
    nominal_batch_size=64,
    averages_weights=True,
    full_frame_epochs=10,
)

PAPER_RECIPES = {
    "aff-lightnet": replace(_SGD_RECIPE, epochs=200),
    # This paper gives only its epochs and batch. The rest is YOLOv8's default.
    "ship-lights": replace(_SGD_RECIPE, epochs=400),
}
