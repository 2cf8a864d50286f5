from masthead import Light
from masthead.evaluation.scenes import score_scenes
from masthead.simulation.ground_truth import GroundTruth, TrueLight, TrueVessel


def test_metrics_count_missed_and_false_lights_colors_and_aspect(build_lights_report):
    true_lights = [
        TrueLight(x=x, y=10, radius_px=1, color="red", visible=x < 50, vessel=0)
        for x in (10, 30, 60)
    ]
    vessel = TrueVessel(
        status="sailing", length_m=9, making_way=True, view="astern", aspect_deg=-170, range_nm=1
    )
    truth = GroundTruth(
        file="", fov_deg=None, monochrome=False, vessels=[vessel], lights=true_lights
    )
    lights = [Light(x=x, y=10, color="white", score=0.9, contact=1) for x in (12, 60, 90)]
    report = build_lights_report([["sailing"]], lights, id=1, aspect_deg=(120, -120))
    metrics = score_scenes([truth], [report])
    assert (metrics["light precision"], metrics["light recall"]) == (50, 50)
    assert metrics["named colour right"] == 0
    assert (metrics["status listed"], metrics["given aspect right"]) == (100, 100)
