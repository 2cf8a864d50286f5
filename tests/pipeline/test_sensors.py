import socket
from contextlib import closing

from masthead.config.settings import Settings
from masthead.nmea import links
from masthead.nmea.sentences import compose_sentence

AIS = compose_sentence("AIVDM,1,1,,A,13P7@h@00tOjA80LW?4725`00000,0")
RMC = compose_sentence("GPRMC,220000,A,5000.0,N,00300.0,W,6.0,0.0,140326,,,A")


def test_dead_link_and_checksum_option_replay_as_they_were_live(lookout, tmp_path, monkeypatch):
    monkeypatch.setattr(links, "CLOSED_TIMEOUT_S", 0.5)
    with (
        socket.create_server(("127.0.0.1", 0)) as silent_camera,
        socket.create_server(("127.0.0.1", 0)) as gps_server,
        socket.create_server(("127.0.0.1", 0)) as ais_server,
    ):
        camera_port, gps_port, ais_port = (
            server.getsockname()[1] for server in (silent_camera, gps_server, ais_server)
        )
        inputs = [f"tcp://127.0.0.1:{gps_port}?checksum=optional", f"tcp://127.0.0.1:{ais_port}"]
        settings = Settings().with_changes(
            nmea={"inputs": inputs}, recorder={"folder": str(tmp_path)}
        )
        watch = lookout.with_settings(settings).watch(f"rtsp://127.0.0.1:{camera_port}/a")
        with closing(watch):
            reports = [next(watch)]
            with ais_server, ais_server.accept()[0] as ais_link:
                ais_link.sendall(f"{AIS}\r\n".encode())
            with gps_server.accept()[0] as gps_link:
                for _ in range(100):
                    gps_link.sendall(f"{RMC}\r\n$HEHDT,10.0,T\r\n".encode())
                    reports.append(next(watch))
                    if reports[-1].nmea.health == "lost" and reports[-1].own_ship.position:
                        break
    assert reports[-1].own_ship.heading_deg == 10
    assert [alarm.text for alarm in reports[-1].alarms if alarm.cause == "nmea"] == [
        "NMEA input 2 (AIS) is lost: its connection is closed."
    ]
    replayed = lookout.with_settings(Settings()).watch(tmp_path)
    assert [report.to_dict() | {"source": None} for report in replayed] == [
        report.to_dict() | {"source": None} for report in reports
    ]
