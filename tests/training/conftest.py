import pytest

from masthead.training import trainer


@pytest.fixture
def create_task(run_command, monkeypatch, tmp_path):
    """A function that returns the task that `masthead train` builds, without training it."""

    def create_task(*arguments):
        tasks = []
        monkeypatch.setattr(trainer, "train_task", lambda task, *_, **__: tasks.append(task))
        assert run_command("train", *arguments, "--out", tmp_path / "run").exit_code == 0
        return tasks[0]

    return create_task


@pytest.fixture
def set_class_names(yolo_directory):
    """A function that replaces the class names of `yolo_directory`."""

    def set_class_names(names):
        text = f"train: images/train\nval: images/val\nnames: [{names}]\n"
        (yolo_directory / "data.yaml").write_text(text)

    return set_class_names
