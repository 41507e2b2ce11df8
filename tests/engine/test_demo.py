"""The demo, run as a student runs it, and the lessons' pictures."""

import io
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from matplotlib.image import imread
from matplotlib.text import Text

from demo import pictures
from grader.course.config import load_course
from grader.course.lessons import solution_path, stub

ROOT = Path(__file__).parents[2]
COURSE = load_course(ROOT)
SOLVED = {part: solution_path(COURSE, part).read_text(encoding="utf-8") for part in COURSE.parts}
BLANK = {part: stub(COURSE, part) for part in COURSE.parts}
ACTIVATIONS, FORWARD, BACKWARD = "part4_activations", "part5_forward", "part6_backward"
FIRST_TODO = {
    "pixel_paths": "1.1",
    "activation_curves": "4.1",
    "depth_experiment": "4.1",
    "half_moons": "6.1",
}
FORWARD_FIGURES = ["activation_functions", "forward_data_flow", "network_structure"]


def run_demo(*arguments):
    command = [sys.executable, "-m", "demo", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", timeout=120)


def run_on(sources, folder):
    for part, source in sources.items():
        (folder / f"{part}.py").write_text(source, encoding="utf-8")
    return run_demo(folder, "--out", folder / "out")


def complaint(result, status):
    assert (result.returncode, result.stdout) == (status, "")
    (line,) = result.stderr.splitlines()
    return line


def notebook(sources):
    names = {}
    exec("\n".join(sources.values()), names)
    return names


def words(figure):
    """What a figure says, once it has really been drawn."""
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    return "\n".join(text.get_text() for text in figure.findobj(Text))


def test_the_solutions_give_a_trace_a_table_and_four_figures(tmp_path):
    result = run_demo("solutions", "--out", tmp_path / "new" / "folder")
    assert (result.returncode, result.stderr) == (0, "")
    assert "Layer 3:  a_prev (4, 32)  W (1, 4)  b (1, 1)  z (1, 32)  a (1, 32)" in result.stdout
    assert re.search(r"min \S+  max \S+  mean \S+  std \S+", result.stdout)
    assert re.search(r"W1 +\(4, 3\)", result.stdout)
    assert "41 parameters" in result.stdout
    losses = [float(loss) for loss in re.findall(r"loss (\d\S+)", result.stdout)]
    assert losses[0] > 0.5 and losses[-1] < 0.05
    for name in *FORWARD_FIGURES, "training":
        assert imread(tmp_path / "new" / "folder" / f"{name}.png")[..., :3].std() > 0.05


@pytest.mark.parametrize(("part", "todo"), [(ACTIVATIONS, "4.1"), (FORWARD, "5.1")])
def test_an_unfinished_tree_is_told_its_next_todo(tmp_path, part, todo):
    line = complaint(run_on(SOLVED | {part: BLANK[part]}, tmp_path), 1)
    number = BLANK[part][: BLANK[part].index("raise NotImplemented")].count("\n") + 1
    assert line == f"The demo needs TODO {todo}: write it at {tmp_path / part}.py:{number}"
    assert not (tmp_path / "out").exists()


def test_a_blank_part_6_still_gets_the_figures_of_the_forward_pass(tmp_path):
    result = run_on(SOLVED | {BACKWARD: BLANK[BACKWARD]}, tmp_path)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert line.startswith(f"The demo needs TODO 6.1: write it at {tmp_path / BACKWARD}.py:")
    assert sorted(path.stem for path in (tmp_path / "out").iterdir()) == FORWARD_FIGURES


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("def tanh(z): return np.stack([z, z[1:]])", "TODO 4.3: {place}: ValueError"),
        ("def tanh(z) return z", "{place}: SyntaxError"),
        ("raise SystemExit", "{place}: SystemExit"),
        ("def tanh(z): pass", "TODO 4.3: the result of tanh is missing"),
        ("del sigmoid", "TODO 4.2: there is no function sigmoid"),
    ],
)
def test_broken_work_gets_one_line(tmp_path, code, expected):
    source = SOLVED[ACTIVATIONS] + code
    place = f"{tmp_path / ACTIVATIONS}.py:{len(source.splitlines())}"
    line = complaint(run_on(SOLVED | {ACTIVATIONS: source}, tmp_path), 1)
    assert expected.format(place=place) in line


def test_a_bad_path_gets_one_line(tmp_path):
    assert "not a folder" in complaint(run_demo(tmp_path / "absent"), 2)
    assert f"no {ACTIVATIONS}.py" in complaint(run_demo(tmp_path), 2)
    (tmp_path / "file").touch()
    assert str(tmp_path / "file") in complaint(run_demo("solutions", "--out", tmp_path / "file"), 2)


def test_each_picture_that_a_lesson_shows_exists():
    shown = re.findall(r'drills\.show\("(\w+)"\)', "".join(SOLVED.values()))
    assert set(FIRST_TODO) <= set(shown) <= set(vars(pictures))


@pytest.mark.parametrize("name", FIRST_TODO)
def test_a_picture_waits_only_for_unfinished_work(name):
    picture = getattr(pictures, name)
    assert "TODO" not in words(picture(notebook(SOLVED)))
    for answers in {}, notebook(BLANK):
        assert f"aiting for TODO {FIRST_TODO[name]}" in words(picture(answers))


@pytest.mark.parametrize(
    ("name", "function", "answer", "todo"),
    [
        ("pixel_paths", "flatten_native", lambda x: x, "1.1"),
        ("pixel_paths", "flatten_native", lambda x: x.reshape(1, 6, 2) + 100, "1.1"),
        ("activation_curves", "sigmoid_derivative", lambda z: z * np.nan, "4.2"),
        ("activation_curves", "gelu_approximate", lambda z: sys.exit(), "4.5"),
        ("depth_experiment", "initialize_parameters", lambda dims, scheme: {}, "5.1"),
        ("depth_experiment", "forward_pass", lambda X, *rest, verbose: (X, []), "5.2"),
        ("half_moons", "backward_pass", lambda *arguments: {}, "6.1"),
        ("half_moons", "binary_cross_entropy", lambda y_pred, y: (np.nan, y), "6.3"),
        ("half_moons", "sgd_step", lambda *arguments: None, "6.4"),
    ],
)
def test_a_picture_names_the_todo_that_it_cannot_draw(name, function, answer, todo):
    figure = getattr(pictures, name)(notebook(SOLVED) | {function: answer})
    assert re.findall(r"TODO (\S+)", words(figure)) == [todo]


def test_pixel_paths_tells_a_bare_reshape_from_the_answer():
    assert "The same as" in words(pictures.pixel_paths(notebook(SOLVED)))
    reshape = {"flatten_native": lambda x: x.reshape(1, 6, 2)}
    assert "Not yet the same as" in words(pictures.pixel_paths(reshape))


def test_an_answer_that_overwrites_z_spoils_no_other_curve():
    answers = notebook(SOLVED) | {"relu": lambda z: np.maximum(z, 0, out=z)}
    tanh_panel = pictures.activation_curves(answers).axes[2]
    assert min(min(line.get_ydata()) for line in tanh_panel.lines) < -0.99


@pytest.mark.parametrize("sources", [SOLVED, BLANK], ids=["own functions", "stand-in"])
def test_the_depth_experiment_shows_what_the_lesson_says(sources):
    state = torch.get_rng_state()
    lines = pictures.depth_experiment(notebook(sources)).axes[0].lines
    he, xavier, small = (line.get_ydata()[-1] for line in lines)
    assert 0.3 < he < 3
    assert 3e-4 < xavier < 3e-3
    assert small < 1e-15
    assert torch.equal(torch.get_rng_state(), state)


def test_the_half_moons_are_learned_with_part_6_alone():
    figure = pictures.half_moons(notebook({BACKWARD: SOLVED[BACKWARD]}))
    assert "a forward pass from torch" in words(figure)
    assert figure.axes[0].lines[0].get_ydata()[-1] < 0.05


def test_a_network_that_climbs_is_drawn_as_it_is():
    answers = notebook(SOLVED)
    downhill = answers["sgd_step"]
    answers["sgd_step"] = lambda parameters, slopes, rate: downhill(parameters, slopes, -rate)
    losses = pictures.half_moons(answers).axes[0].lines[0].get_ydata()
    assert losses[-1] > losses[0]
