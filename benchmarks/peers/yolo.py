"""Runs ultralytics as its manual shows, in the peers' environment and a scratch directory.

yolo.py export IMAGES MODEL      untrained: NAME.pt, NAME_openvino_model or NAME_int8_openvino_model
yolo.py image MODEL FILE
yolo.py video MODEL FILE STRIDE  with ByteTrack; prints a line for every STRIDE-th frame
"""

import os
import sys
from pathlib import Path

os.environ["YOLO_OFFLINE"] = "true"
os.environ["YOLO_VERBOSE"] = "false"
sys.modules["openvino_telemetry"] = None

from ultralytics import YOLO  # noqa: E402

FRAME_PX = (384, 640)

match sys.argv[1:]:
    case ["export", image_directory, model]:
        import torch

        # The OpenVINO export needs these, and PyTorch 2.16 has made them private.
        torch.jit.trace, torch.jit.script = torch.jit._trace.trace, torch.jit._script.script
        torch.jit.freeze = torch.jit._freeze.freeze
        Path("data.yaml").write_text(
            f"train: {image_directory}\nval: {image_directory}\nnames: [ship]\n"
        )
        name = Path(model).stem.partition("_")[0]
        YOLO(f"{name}.yaml").save(f"{name}.pt")
        if model.endswith("_openvino_model"):
            export_options = {"quantize": 8, "data": "data.yaml"} if "_int8" in model else {}
            YOLO(f"{name}.pt").export(format="openvino", imgsz=FRAME_PX, **export_options)
    case ["image", model, file]:
        print(len(YOLO(model, task="detect").predict(file, imgsz=FRAME_PX)[0].boxes))
    case ["video", model, file, stride]:
        settings = {"imgsz": FRAME_PX, "tracker": "bytetrack.yaml", "stream": True}
        for result in YOLO(model, task="detect").track(file, vid_stride=int(stride), **settings):
            print(len(result.boxes), flush=True)
    case _:
        sys.exit(__doc__)
