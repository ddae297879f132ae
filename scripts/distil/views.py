"""Random views of the pool. Teacher and student see the same one, so any distortion is a fair lesson."""

import torch
from torch.nn import functional

from scripts.distil.pool import SHARES, WITH_TEXT, Pool

SIDE = 224


class Views:
    """Batches of (views, 3, SIDE, SIDE) pictures scaled to -1..1."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._device = pool.pixels.device
        self._odds = torch.zeros(len(pool.names), device=self._device)
        self._has_text = torch.zeros_like(self._odds, dtype=torch.bool)
        for group, share in SHARES.items():
            rows = pool.rows(group, held_out=False)
            self._odds[rows] = share / max(len(rows), 1)
            self._has_text[rows] = group in WITH_TEXT

    def held_out(self, group: str, count: int) -> torch.Tensor:
        """Pictures that are never drawn, undistorted as in production."""
        rows = self._pool.rows(group, held_out=True)[:count]
        chosen = torch.tensor(rows, device=self._device)
        size = torch.ones(len(rows), 2, device=self._device)
        return self._crop(chosen, size * 0, size)

    def draw(self, count: int) -> torch.Tensor:
        views = self._recolour(self._random_crops(count))
        mixed = max(count // 8, 1)
        views[:mixed] = self._paste(views[:mixed], views[mixed : 2 * mixed])
        return views

    def _random_crops(self, count: int) -> torch.Tensor:
        rows = torch.multinomial(self._odds, count, replacement=True)
        has_text = self._has_text[rows, None]
        # The smaller a picture is, the less of it may be cut: the teacher notices blur.
        least = (96 / self._pool.sizes[rows].amax(1, keepdim=True)).clamp(max=0.8)
        cut = self._uniform(count, 1) ** 2 * (1 - least) * torch.where(has_text, 0.5, 1)
        size = ((1 - cut) * (1 + 0.5 * (self._uniform(count, 2) - 0.5))).clamp(max=1)
        size = torch.where(self._uniform(count, 1) < 0.15, 1, size)
        views = self._crop(rows, self._uniform(count, 2) * (1 - size), size)
        flipped = (self._uniform(count, 1) < 0.5) & ~has_text
        return torch.where(flipped[..., None, None], views.flip(3), views)

    def _crop(self, rows: torch.Tensor, corner: torch.Tensor, size: torch.Tensor) -> torch.Tensor:
        """`corner` and `size` are shares of each picture's width and height."""
        pixels, extent = self._pool.pixels[rows].float(), self._pool.sizes[rows, :, None]
        centres = (torch.arange(SIDE, device=self._device) + 0.5) / SIDE
        places = (
            ((corner[..., None] + size[..., None] * centres) * extent).clamp(min=0.5).minimum(extent - 0.5)
        )
        x, y = (places * 2 / pixels.shape[-1] - 1).unbind(1)
        grid = torch.stack(torch.broadcast_tensors(x[:, None, :], y[:, :, None]), -1)
        return functional.grid_sample(pixels, grid, align_corners=False) / 127.5 - 1

    def _recolour(self, views: torch.Tensor) -> torch.Tensor:
        def each(channels: int = 1) -> torch.Tensor:
            return self._uniform(len(views), channels, 1, 1)

        light = (views + 1) / 2
        grey = light.mean(1, keepdim=True)
        light = grey + (light - grey) * torch.where(each() < 0.12, 0, 0.6 + 0.8 * each())
        light = (
            light.clamp(0, 1) ** (2 ** (1.4 * each() - 0.6)) * (0.65 + 0.5 * each()) * (0.9 + 0.2 * each(3))
        )
        light = light + torch.randn_like(light) * 0.03 * each() ** 3
        return torch.where(each() < 0.4, light.clamp(0, 1) * 2 - 1, views)

    def _paste(self, grounds: torch.Tensor, insets: torch.Tensor) -> torch.Tensor:
        """Shrink one view into a part of another, which gives small subjects in new company."""
        height, width = torch.randint(SIDE * 2 // 5, SIDE * 4 // 5, (2,)).tolist()
        top, left = (int(torch.randint(SIDE - length, ())) for length in (height, width))
        small = functional.interpolate(insets, (height, width), mode="bilinear", antialias=True)
        grounds[:, :, top : top + height, left : left + width] = small
        return grounds

    def _uniform(self, *shape: int) -> torch.Tensor:
        return torch.rand(shape, device=self._device)
