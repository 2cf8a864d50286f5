"""Keeps a watch on frames from an OpenCV capture loop.

Usage: python opencv_capture.py VIDEO_FILE_OR_CAMERA_INDEX
"""

import sys
import time

import cv2

from masthead import Lookout, OwnShip


def watch_capture(source: str) -> None:
    is_camera = source.isdigit()
    capture = cv2.VideoCapture(int(source) if is_camera else source)
    if not capture.isOpened():
        sys.exit(f"cannot open {source}")
    session = Lookout(own="power_driven", fov=60).create_session()
    while True:
        has_frame, image = capture.read()
        if not has_frame:
            break
        time_s = time.monotonic() if is_camera else capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        own_ship = OwnShip(heading_deg=None)  # pass your compass's true heading here
        report = session.process_frame(image, time_s, own_ship=own_ship, color_order="bgr")
        for alarm in report.alarms:
            if alarm.raised:
                print(f"{time_s:.1f} s: {alarm.text}")
    if is_camera:
        sys.exit("the camera has stopped: nothing is being watched")


if __name__ == "__main__":
    watch_capture(sys.argv[1])
