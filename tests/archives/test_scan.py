import psutil

LINES = '[[lines]]\nname = "Mouth"\npoints = [[0.5, 0], [0.5, 1]]\n'


def test_scan_names_damaged_files_and_a_second_run_adds_nothing(
    run_command, create_archive, tmp_path
):
    archive, path, config = create_archive(2), tmp_path / "events.db", tmp_path / "quay.toml"
    (archive / "0-damaged.mp4").write_bytes(b"not a video")
    config.write_text(LINES)
    first = run_command("scan", archive, "--db", path, "--config", config)
    rows = run_command("events", "--db", path, "--json").rows
    assert [(row["source"], row["kind"], row["direction"]) for row in rows] == [
        (f"{archive}/{index}.mkv", *row)
        for index in (0, 1)
        for row in (("track", None), ("crossing", "left_to_right"))
    ]
    second = run_command("scan", archive, "--db", path)
    assert "Videos scanned: 0" in second.stderr
    assert run_command("events", "--db", path, "--json").rows == rows
    for result in (first, second):
        assert (result.exit_code, "0-damaged.mp4: not a picture" in result.stderr) == (1, True)


def test_scan_survives_a_killed_worker_and_resumes_after_being_killed(
    run_command, create_archive, start_scan, wait_for_reader, tmp_path
):
    archive, path = create_archive(3), tmp_path / "events.db"
    process = start_scan(archive, "--db", path, "--jobs", 1)
    list_workers = psutil.Process(process.pid).children
    wait_for_reader(list_workers, archive).kill()
    assert "0.mkv: its worker was killed" in process.stderr.readline()
    while not run_command("events", "--db", path, "--json").rows:
        worker = wait_for_reader(list_workers, archive)
    process.kill()
    worker.wait(30)
    result = run_command("scan", archive, "--db", path)
    assert (result.exit_code, "Already in the log" in result.stderr) == (0, True)
    assert [row["run"] for row in run_command("events", "--db", path, "--json").rows] == [1, 2, 3]


def test_scan_never_starts_a_ray_cluster(run_command, clip, tmp_path):
    result = run_command("scan", clip, "--db", tmp_path / "events.db", "--ray", "local")
    assert (result.exit_code, "running cluster" in result.stderr) == (1, True)
