import pytest

from masthead.training.papers.sizes import VARIANTS, compute_model_size


@pytest.mark.parametrize(
    ("variant", "millions", "gflops"),
    [
        ("YOLOv8n", 3.007, 8.1),
        ("AFF-LightNet", 2.814, 6.2),
        ("MobileNetV3 backbone", 5.65, 9.1),
        ("ShuffleNetV2 backbone", 2.87, 7.4),
        ("+ BiFPN's weights", 3.00, 8.1),
        ("+ slim-neck", 2.79 - 0.23, 7.4),  # docs/papers.md explains the difference
    ],
)
def test_variant_size_matches_paper(variant, millions, gflops):
    actual_millions, _, gflops_without_dcn = compute_model_size(VARIANTS[variant][0])
    assert (actual_millions, gflops_without_dcn) == pytest.approx((millions, gflops), rel=0.02)
