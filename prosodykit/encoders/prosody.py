"""The prosody encoder: a small transformer over binned values, after Min et al. (arXiv 2608.30260)."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput

from prosodykit.encoders.base import ProsodyConfig, ProsodyModel
from prosodykit.encoders.bins import MISSING_BIN
from prosodykit.encoders.layers import FORBIDDEN, mean_loss
from prosodykit.encoders.processor import ProsodyProcessor
from prosodykit.errors import UsageError

_WINDOWS_AT_ONCE = 32


class ProsodyEncoderConfig(ProsodyConfig):
    """Dimensions of a `ProsodyEncoder`. Each sinusoid's frequencies fall from its top one towards top / base.
    `window` is the most rows that the layers see at once. With a `vocab_size`, the encoder also predicts one of
    so many classes for each row. With `relative_positions`, attention falls off with the distance between rows."""

    model_type = "prosody-encoder"

    num_channels: int = 1
    hidden_size: int = 32
    num_hidden_layers: int = 2
    num_attention_heads: int = 2
    position_size: int = 8
    position_base: float = 10_000.0
    value_size: int = 12
    value_base: float = 64.0
    value_top_frequency: float = 0.3
    window: int = 256
    vocab_size: int = 0
    relative_positions: bool = False

    @property
    def keys_to_ignore_at_inference(self) -> list[str]:
        """`Trainer.predict` gathers the logits alone, where there are any."""
        return ["last_hidden_state"] if self.vocab_size else []


@dataclass
class ProsodyEncoderOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None
    last_hidden_state: Any = None


def sinusoid(steps: Tensor, size: int, base: float) -> Tensor:
    """[...] -> [..., size]"""
    angles = steps[..., None] * base ** -(torch.arange(0, size, 2, device=steps.device) / size)
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


def _distance_bias(places: Tensor, heads: int) -> Tensor:
    """[batch, rows] -> [batch, heads, rows, rows]. Scores fall in step with distance, as in ALiBi (Press et al.).

    Heads come in pairs, from near-sighted to far-sighted. One looks ahead and one back, which tells a rise from a fall.
    """
    head = torch.arange(heads, device=places.device)[:, None, None]
    slopes = 0.5 * 0.01 ** (head // 2 / max((heads - 1) // 2, 1))
    ahead = (places[:, None, :] - places[:, :, None])[:, None]
    return -slopes * ahead.abs() - 4.0 * (ahead * (1 - head % 2 * 2) < 0)


class _Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, states: Tensor, visible: Tensor, bias: Tensor | None) -> Tensor:
        query, key, value = self.project(states).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        # Spelled out, since the fused kernel is slower on a CPU at these sizes and not repeatable on a GPU.
        scores = query @ key.mT * query.shape[-1] ** -0.5
        scores = scores.masked_fill(~visible[:, None, None, :], FORBIDDEN) if bias is None else scores + bias
        states = states + self.merge((scores.softmax(-1) @ value).transpose(1, 2).flatten(2))
        return states + self.feed(states)


class ProsodyEncoder(ProsodyModel):
    """Fixed sinusoids of each row's position and of each channel's bin, then transformer layers."""

    config_class = ProsodyEncoderConfig
    base_model_prefix = "prosody_encoder"

    def __init__(self, config: ProsodyEncoderConfig) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.embed = nn.Linear(config.position_size + config.num_channels * (config.value_size + 1), width)
        self.blocks = nn.ModuleList(_Block(width, config.num_attention_heads) for _ in range(config.num_hidden_layers))
        self.norm = nn.LayerNorm(width)
        if config.vocab_size:
            self.head = nn.Linear(width, config.vocab_size)
        self.post_init()

    @classmethod
    def from_processor(cls, processor: ProsodyProcessor, **settings: Any) -> "ProsodyEncoder":
        """A new encoder for the processor's channels, and for its classes if its target labels words."""
        if not processor.features:
            raise UsageError("The processor reads no prosody. Fit it with a feature.")
        classes = len(processor.names) if processor.per_word else 0
        sizes: dict[str, Any] = {"num_channels": processor.num_channels, "vocab_size": classes}
        model = cls(ProsodyEncoderConfig(**sizes | settings))
        model.processor = processor
        return model.eval()

    def forward(
        self, bins: Tensor, attention_mask: Tensor | None = None, labels: Tensor | None = None
    ) -> ProsodyEncoderOutput:
        """bins [batch, rows, channels], attention_mask and labels [batch, rows] -> states [batch, rows, hidden]

        Rows are words or frames. A masked row, wherever it stands, changes no other row's state.
        """
        if bins.is_floating_point() or bins.shape[2:] != (self.config.num_channels,):
            raise UsageError(
                f"`bins` must be integers, [batch, rows, {self.config.num_channels}], and these are {bins.dtype}, "
                f"{list(bins.shape)}. The model's processor, or `Bins`, makes them from values."
            )
        if labels is not None and (not self.config.vocab_size or labels.ndim != 2):
            raise UsageError(
                "ProsodyEncoder takes one label a row, and needs a vocab_size for that. Use ProsodyClassifier for an "
                "utterance's label, or leave out `labels` to get the states alone."
            )
        visible = torch.ones_like(bins[..., 0], dtype=torch.bool) if attention_mask is None else attention_mask.bool()
        states = (self._encode if bins.shape[1] <= self.config.window else self._encode_windows)(bins, visible)
        if not self.config.vocab_size:
            return ProsodyEncoderOutput(last_hidden_state=states)
        logits = self.head(states).float()
        return ProsodyEncoderOutput(None if labels is None else mean_loss(logits, labels), logits, states)

    def _encode_windows(self, bins: Tensor, visible: Tensor) -> Tensor:
        """Windows overlap by half, and a row's states in them are averaged with most weight where it is central."""
        size = self.config.window
        within = torch.arange(size, device=bins.device)
        windows = []
        for sequence, shown in enumerate(visible):
            rows = shown.nonzero()[:, 0] + sequence * visible.shape[1]
            rows = nn.functional.pad(rows, (0, max(size - len(rows), 0)), value=-1)
            last = len(rows) - size
            windows += [rows[start : start + size] for start in [*range(0, last, max(size // 2, 1)), last]]
        totals = torch.zeros(visible.numel(), self.config.hidden_size + 1, device=bins.device)
        for rows in torch.stack(windows).split(_WINDOWS_AT_ONCE):
            states = self._encode(bins.flatten(0, 1)[rows], rows >= 0).float()
            weights = (torch.minimum(within + 1, size - within) * (rows >= 0))[..., None]
            weighted = torch.cat([states * weights, weights], -1).flatten(0, 1)
            totals.index_put_((rows.flatten(),), weighted, accumulate=True)
        return (totals[:, :-1] / totals[:, -1:].clamp(min=1)).unflatten(0, visible.shape).to(self.dtype)

    def _encode(self, bins: Tensor, visible: Tensor) -> Tensor:
        config = self.config
        steps = torch.arange(MISSING_BIN, device=bins.device) * config.value_top_frequency
        codes = sinusoid(steps, config.value_size, config.value_base)
        # The missing bin has no place on the scale: it gets a dimension to itself.
        codes = torch.block_diag(codes, codes.new_ones(1, 1))
        values = nn.functional.embedding(bins.long(), codes).flatten(2)
        positions = sinusoid(visible.cumsum(1) - 1, config.position_size, config.position_base)
        states = self.embed(torch.cat([positions, values], dim=-1).to(self.embed.weight.dtype))
        bias = None
        if config.relative_positions:
            bias = _distance_bias(visible.cumsum(1), config.num_attention_heads).to(states.dtype)
            bias = bias.masked_fill(~visible[:, None, None, :], FORBIDDEN)
        for block in self.blocks:
            states = block(states, visible, bias)
        return self.norm(states)
