"""Estimators of H that torch trains on the series itself. It is imported only on use."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from annotated_types import Interval

from pytest_studies.lrd.common import MOST_POINTS, Count, NonNegative, Positive, Whole, needs, z

SequenceLength = Annotated[int, Interval(ge=8, le=MOST_POINTS)]
Dropout = Annotated[float, Interval(ge=0, lt=1)]
Model = dict[str, Any]


def resized(x: np.ndarray, length: int) -> np.ndarray:
    """A standardized series of fixed length: block means if longer, interpolated if shorter."""
    if len(x) < length:
        return z(np.interp(np.linspace(0, len(x) - 1, length), np.arange(len(x)), x))
    edges = np.arange(length + 1) * len(x) // length
    return z(np.add.reduceat(x, edges[:-1]) / np.diff(edges))


def _network(shape: Model) -> Any:
    from torch import nn

    def activation() -> list[Any]:
        return [nn.ReLU(), nn.Dropout(shape["dropout"])]

    if size := shape.get("hidden_size"):
        head = nn.Sequential(
            nn.Dropout(shape["dropout"]), nn.Linear(size, size), *activation(), nn.Linear(size, 1)
        )
        return nn.ModuleList([nn.LSTM(1, size, shape["num_layers"], batch_first=True), head])
    first, second = shape["channels"]
    return nn.Sequential(
        *(nn.Conv1d(1, first, 7, padding=3), *activation(), nn.AvgPool1d(2)),
        *(
            nn.Conv1d(first, second, 5, padding=2),
            *activation(),
            nn.AdaptiveAvgPool1d(8),
            nn.Flatten(),
        ),
        *(nn.Linear(8 * second, 32), *activation(), nn.Linear(32, 1)),
    )


def _forward(network: Any, shape: Model, batch: Any) -> Any:
    if "hidden_size" in shape:
        return network[1](network[0](batch[..., None])[0].mean(dim=1))[:, 0]
    return network(batch[:, None])[:, 0]


def _train(shape: Model, given: dict[str, Any]) -> Model:
    import torch

    torch.manual_seed(given["random_state"])
    length, network = given["sequence_length"], _network(shape)
    inputs = torch.tensor(
        np.array([resized(x, length) for x in given["series"]]), dtype=torch.float32
    )
    targets = torch.tensor(given["labels"], dtype=torch.float32)
    optimizer = torch.optim.Adam(
        network.parameters(), given["learning_rate"], weight_decay=given["weight_decay"]
    )
    for _ in range(given["epochs"]):
        for rows in torch.randperm(len(inputs)).split(given["batch_size"]):
            optimizer.zero_grad()
            ((_forward(network, shape, inputs[rows]) - targets[rows]) ** 2).mean().backward()
            optimizer.step()
    weights = {name: value.numpy() for name, value in network.state_dict().items()}
    return {"shape": shape, "length": length, "weights": weights}


def convolutional(
    series: Sequence[np.ndarray],
    labels: np.ndarray,
    conv1_channels: Count = 16,
    conv2_channels: Count = 32,
    sequence_length: SequenceLength = 256,
    epochs: Count = 8,
    batch_size: Count = 16,
    learning_rate: Positive = 0.001,
    weight_decay: NonNegative = 0.0001,
    dropout: Dropout = 0.2,
    random_state: Whole = 0,
) -> Model:
    """A convolutional network."""
    return _train({"channels": (conv1_channels, conv2_channels), "dropout": dropout}, locals())


def recurrent(
    series: Sequence[np.ndarray],
    labels: np.ndarray,
    hidden_size: Count = 32,
    num_layers: Count = 1,
    sequence_length: SequenceLength = 256,
    epochs: Count = 8,
    batch_size: Count = 16,
    learning_rate: Positive = 0.001,
    weight_decay: NonNegative = 0.0001,
    dropout: Dropout = 0.2,
    random_state: Whole = 0,
) -> Model:
    """A long short-term memory network."""
    return _train(
        {"hidden_size": hidden_size, "num_layers": num_layers, "dropout": dropout}, locals()
    )


@needs(2)
def predict(x: np.ndarray, model: Model) -> np.ndarray:
    import torch

    # In double precision, so that a series' estimate does not depend on the rest of its batch.
    network = _network(model["shape"]).double().eval()
    network.load_state_dict({name: torch.tensor(value) for name, value in model["weights"].items()})
    with torch.no_grad():
        batch = torch.tensor(np.array([resized(each, model["length"]) for each in x]))
        return np.concatenate(
            [_forward(network, model["shape"], part).numpy() for part in batch.split(64)]
        )
