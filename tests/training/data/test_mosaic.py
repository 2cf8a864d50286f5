import numpy as np

from masthead.training.data.image_cache import Example
from masthead.training.data.mosaic import build_mosaic


def test_mosaic_boxes_cover_their_vessels():
    image = np.zeros((200, 300, 3), np.uint8)
    image[80:130, 60:200] = 255
    example = Example(image, np.array([[60, 80, 200, 130]]), np.ones((1, 1), bool))
    contrasts = []
    for seed in range(20):
        mosaic = build_mosaic(lambda rng: example, 384, 640, np.random.default_rng(seed))
        for left, top, right, bottom in mosaic.boxes.astype(int):
            inside = mosaic.image[top:bottom, left:right].mean(-1)
            contrasts.append((inside > 0.8 * inside.max()).mean())
    assert np.percentile(contrasts, 20) > 0.75


def test_mosaic_preserves_light_colors_and_order():
    image = np.zeros((200, 300, 3), np.uint8)
    image[90:110, 130:150], image[90:110, 150:170] = (0, 255, 0), (255, 0, 0)
    example = Example(image, np.array([[130, 90, 170, 110]]), np.ones((1, 1), bool))
    color_pairs = set()
    for seed in range(10):
        mosaic = build_mosaic(
            lambda rng: example, 384, 640, np.random.default_rng(seed), preserve_lights=True
        )
        for left, top, right, bottom in mosaic.boxes[mosaic.types[:, 0]].astype(int):
            row = mosaic.image[(top + bottom) // 2]
            color_pairs.add((*row[(3 * left + right) // 4], *row[(left + 3 * right) // 4]))
    assert color_pairs == {(0, 255, 0, 255, 0, 0)}
