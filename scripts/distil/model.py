"""The image tower in PyTorch: as published, and as the student."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH, HEADS, LAYERS, PATCH, GRID = 768, 12, 12, 16, 14
MERGE_SHARPNESS = 20.0
POSITIONS = "embeddings.position_embedding.weight"

Weights = dict[str, Tensor]


class Shape(NamedTuple):
    """Patches along each side, and for some layers how many tokens are left after their attention."""

    grid: int
    merges: dict[int, int]


def run_tower(weights: Weights, shape: Shape, pictures: Tensor) -> tuple[Tensor, Tensor]:
    """Unit embeddings, and (pictures, patches, WIDTH) tokens."""
    if shape.grid != GRID:
        pictures = functional.interpolate(pictures, shape.grid * PATCH, mode="bilinear", antialias=True)
    x = functional.conv2d(pictures, *_pair(weights, "embeddings.patch_embedding"), stride=PATCH)
    x = x.flatten(2).mT + weights[POSITIONS]
    detail = spread = None
    for index in range(LAYERS):
        layer = _within(weights, f"encoder.layers.{index}.")
        if index in shape.merges:
            x, attention = _attention_shown(x, layer)
            looks = _norm(x, layer, "layer_norm2")
            shares = _shares(looks, attention, shape.merges[index])
            if spread is None:
                detail = _linear(looks, weights, "detail")
            spread = shares if spread is None else spread @ shares
            x = shares.mT @ x / shares.sum(1)[..., None]
        else:
            x = x + _linear(_attend(*_projections(x, layer)), layer, "self_attn.out_proj")
        x = x + _mlp(_norm(x, layer, "layer_norm2"), layer)
    x = _norm(x, weights, "post_layernorm")
    embeddings = functional.normalize(_pool(x, _within(weights, "head.")).float(), dim=-1)
    return embeddings, x if spread is None else spread @ x + detail


def _shares(looks: Tensor, attention: Tensor, keep: int) -> Tensor:
    """(pictures, tokens, keep): how each token is divided among those that stay.

    A token stays if it is much attended to, and unlike every token that is attended to more.
    """
    with torch.autocast(looks.device.type, enabled=False):
        looks = functional.normalize(looks.float() - looks.mean(1, keepdim=True), dim=-1)
        likeness = looks @ looks.mT
        outranked = attention[:, None, :] > attention[:, :, None]
        worth = attention * (1 - torch.where(outranked, likeness, -3).amax(2))
        kept = worth.topk(keep).indices[:, None].expand(-1, looks.shape[1], -1)
        return (likeness.gather(2, kept) * MERGE_SHARPNESS).softmax(2)


def _attention_shown(x: Tensor, layer: Weights) -> tuple[Tensor, Tensor]:
    """The tokens after attention, and the mean attention that each received."""
    query, key, value = map(_heads, _projections(x, layer))
    attention = (query @ key.mT / query.shape[-1] ** 0.5).float().softmax(-1)
    mixed = (attention @ value).transpose(1, 2).flatten(2)
    return x + _linear(mixed, layer, "self_attn.out_proj"), attention.detach().mean((1, 2))


def _projections(x: Tensor, layer: Weights) -> tuple[Tensor, ...]:
    return _linear(_norm(x, layer, "layer_norm1"), layer, "self_attn.qkv").chunk(3, -1)


def _pool(x: Tensor, head: Weights) -> Tensor:
    matrices, biases = head["attention.in_proj_weight"].chunk(3), head["attention.in_proj_bias"].chunk(3)
    parts = map(
        functional.linear, (head["probe"].expand(len(x), -1, -1), x, x), matrices, biases, strict=True
    )
    pooled = _linear(_attend(*parts), head, "attention.out_proj")[:, 0]
    return pooled + _mlp(_norm(pooled, head, "layernorm"), head)


def _attend(*query_key_value: Tensor) -> Tensor:
    return functional.scaled_dot_product_attention(*map(_heads, query_key_value)).transpose(1, 2).flatten(2)


def _heads(x: Tensor) -> Tensor:
    return x.unflatten(-1, (HEADS, -1)).transpose(1, 2)


def _mlp(x: Tensor, weights: Weights) -> Tensor:
    hidden = functional.gelu(_linear(x, weights, "mlp.fc1"), approximate="tanh")
    return _linear(hidden, weights, "mlp.fc2")


def _linear(x: Tensor, weights: Weights, name: str) -> Tensor:
    y = functional.linear(x, *_pair(weights, name))
    if f"{name}.weight.up" not in weights:
        return y
    narrow = functional.linear(x, weights[f"{name}.weight.down"])
    return y + functional.linear(narrow, weights[f"{name}.weight.up"])


def _norm(x: Tensor, weights: Weights, name: str) -> Tensor:
    return functional.layer_norm(x.float(), [WIDTH], *_pair(weights, name), eps=1e-6)


def _pair(weights: Weights, name: str) -> tuple[Tensor, Tensor]:
    return weights[f"{name}.weight"], weights[f"{name}.bias"]


def _within(weights: Weights, prefix: str) -> Weights:
    return {name.removeprefix(prefix): value for name, value in weights.items() if name.startswith(prefix)}


def fuse_attention(published: Weights) -> Weights:
    """Join each layer's query, key and value into one tensor, `qkv`."""
    weights = dict(published)
    for name in [name for name in published if ".q_proj." in name]:
        parts = [weights.pop(name.replace("q_proj", f"{part}_proj")) for part in "qkv"]
        weights[name.replace("q_proj", "qkv")] = torch.cat(parts)
    return weights


class Student(nn.Module):
    """A large matrix gets a low-rank change, `NAME.up @ NAME.down`. Small tensors are trained whole."""

    def __init__(self, teacher: Weights, shape: Shape, rank: int) -> None:
        super().__init__()
        self.shape = shape
        large = [name for name, value in teacher.items() if value.ndim == 2 and name != POSITIONS]
        self._frozen = {name: teacher[name].bfloat16() for name in large}
        trained = {name: value.clone() for name, value in teacher.items() if name not in large}
        trained[POSITIONS] = _fewer_positions(teacher[POSITIONS], shape.grid)
        trained |= {"detail.weight": torch.zeros(WIDTH, WIDTH), "detail.bias": torch.zeros(WIDTH)}
        for name in filter(lambda name: name.endswith(".weight"), large):
            rows, columns = teacher[name].shape
            trained[f"{name}.up"] = torch.zeros(rows, rank)
            trained[f"{name}.down"] = torch.randn(rank, columns) / columns**0.5
        self._names = list(trained)
        self._tensors = nn.ParameterList(trained.values())

    def trained(self) -> Weights:
        return dict(zip(self._names, self._tensors, strict=True))

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        return run_tower(self._frozen | self.trained(), self.shape, pictures)


def _fewer_positions(positions: Tensor, grid: int) -> Tensor:
    """The nearest position vectors, never blended.

    The tower parks attention on a few positions at the ends of rows 0, 2 and 3, and breaks without them.
    """
    columns = torch.linspace(0, GRID - 1, grid).round().long()
    rows = torch.cat([torch.tensor([0, 2, 3]), columns[3:]])
    return positions.view(GRID, GRID, WIDTH)[rows][:, columns].flatten(0, 1)
