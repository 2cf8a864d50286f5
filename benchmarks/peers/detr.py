"""Prints the boats that facebook/detr-resnet-50 detects in each image named on standard input.

Runs in the peers' environment. Each line is JSON: rows of x1, y1, x2, y2 in fractions, and score.
"""

import argparse
import json
import sys

import torch
from PIL import Image, ImageOps
from transformers import AutoImageProcessor, DetrForObjectDetection

MODEL = "facebook/detr-resnet-50"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--short-side-px", type=int, default=800, help="800 is DETR's default")
parser.add_argument("--bf16", action="store_true", help="faster, and slightly less accurate")
options = parser.parse_args()
size = {"shortest_edge": options.short_side_px, "longest_edge": options.short_side_px * 1333 // 800}
processor = AutoImageProcessor.from_pretrained(MODEL, size=size)
model = DetrForObjectDetection.from_pretrained(MODEL).to(memory_format=torch.channels_last).eval()
if options.bf16:
    backbone = model.model.backbone
    backbone.forward = torch.autocast("cpu")(backbone.forward)
    model.model.input_projection.register_forward_pre_hook(lambda _, x: x[0].float())

for path in sys.stdin.read().splitlines():
    image = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    with torch.inference_mode():
        outputs = model(**processor(image, return_tensors="pt"))
    scores = outputs.logits[0].softmax(-1)[:, model.config.label2id["boat"]]
    centres, sizes = outputs.pred_boxes[0].chunk(2, -1)
    rows = torch.cat([centres - sizes / 2, centres + sizes / 2, scores[:, None]], -1)
    print(json.dumps({"path": path, "boats": rows[scores > 0.01].tolist()}), flush=True)
