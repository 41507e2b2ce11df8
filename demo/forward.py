"""The forward pass of a small network: a trace, a table of shapes and three figures."""

from pathlib import Path

import numpy as np

from .answers import Arrays, function, layer_caches, needs, starting_parameters
from .drawing import save
from .figures import forward_data_flow, network_structure
from .pictures import ACTIVATIONS, activation_curves
from .tree import load

WIDTHS = [3, 4, 4, 1]
LAYERS = ["relu", "relu", "sigmoid"]
SAMPLES = 32


def run(tree: Path, out: Path) -> None:
    answers = load(tree, ["part4_activations", "part5_forward"])
    for activation in ACTIVATIONS:
        activation.curves(answers)  # stop here, where the picture would leave a panel waiting
    X = np.random.default_rng(0).standard_normal((WIDTHS[0], SAMPLES))
    parameters = starting_parameters(answers, WIDTHS)
    caches = layer_caches(answers, X, parameters, LAYERS)
    out.mkdir(parents=True, exist_ok=True)

    print(f"{SAMPLES} samples through the network {WIDTHS}: {', '.join(LAYERS)}\n")
    with needs("the given print_trace"):
        function(answers, "print_trace")(parameters, caches)
    print(f"\n{shape_table(X, parameters, caches)}\n")

    save(activation_curves(answers), out / "activation_functions.png")
    save(network_structure(parameters, LAYERS), out / "network_structure.png")
    save(forward_data_flow(X, caches, LAYERS), out / "forward_data_flow.png")


def shape_table(X: np.ndarray, parameters: Arrays, caches: list[Arrays]) -> str:
    rows = [("input", "X", X, "features x samples")]
    for layer, (cache, activation) in enumerate(zip(caches, LAYERS, strict=True), start=1):
        weight, bias = f"W{layer}", f"b{layer}"
        rows += [
            (f"layer {layer}", weight, parameters[weight], "weights: neurons x inputs"),
            ("", bias, parameters[bias], "one bias for each neuron"),
            ("", f"z{layer}", cache["z"], f"before the {activation}"),
            ("", f"a{layer}", cache["a"], f"after the {activation}"),
        ]
    line = "{:<9}{:<8}{:<10}{}".format
    count = sum(array.size for array in parameters.values())
    return "\n".join(
        [
            line("Step", "Tensor", "Shape", "Holds"),
            "-" * 52,
            *(line(step, name, str(array.shape), holds) for step, name, array, holds in rows),
            "-" * 52,
            f"{count} parameters",
        ]
    )
