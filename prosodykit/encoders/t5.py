"""Min et al.'s model (arXiv 2608.30260): a T5 decoder that writes a tree from prosody, text, both or neither."""

import inspect
from collections.abc import Sequence
from dataclasses import field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import DynamicCache, EncoderDecoderCache, T5Config
from transformers.modeling_outputs import Seq2SeqLMOutput
from transformers.models.t5.modeling_t5 import T5Stack

from prosodykit.corpus.trees import MAX_DEPTH
from prosodykit.encoders.base import ProsodyConfig, ProsodyModel
from prosodykit.encoders.layers import FORBIDDEN, mean_loss
from prosodykit.encoders.processor import ProsodyProcessor
from prosodykit.encoders.prosody import ProsodyEncoder, ProsodyEncoderConfig
from prosodykit.errors import ProsodyError, UsageError
from prosodykit.hub import DEFAULT_T5, load_network
from prosodykit.reading.trees import CLOSE_SYMBOL, END, FIXED_NAMES, RARE_TAG, SYMBOLS_A_WORD, TREE_TARGETS, is_phrase

T5_REMEDY = "Name a T5 checkpoint or its folder, such as google-t5/t5-small."
PAPER_ENCODER = {"hidden_size": 16, "position_size": 8, "value_size": 8, "value_base": 2e4, "value_top_frequency": 1.0}

_OWN_WORD_BIAS = 4.0
_LOGIT_SPREAD = 2.0
# A pretrained decoder's states grow far beyond its embeddings, and drown a new token of the usual size.
_SYMBOL_SCALE = 10.0
# transformers renamed this argument within version 5.
_CACHE = "cache" if "cache" in inspect.signature(T5Stack.forward).parameters else "past_key_values"


class ProsodyT5Config(ProsodyConfig):
    """`t5` and `prosody` are the parts' configs or their dictionaries; with no `prosody`, the model reads none."""

    model_type = "prosody-t5"

    t5: dict[str, Any] = field(default_factory=dict)
    prosody: dict[str, Any] | None = None
    reads_text: bool = False
    symbols: list[str] = field(default_factory=lambda: list(FIXED_NAMES))


class _Fusion(nn.Module):
    """Text states query prosody states; then a residual and a layer norm."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.merge = (nn.Linear(width, width) for _ in range(4))
        self.norm = nn.LayerNorm(width)

    def forward(self, text: Tensor, prosody: Tensor, visible: Tensor, word_ids: Tensor | None) -> Tensor:
        bias = torch.where(visible, 0.0, FORBIDDEN)[:, None, :]
        if word_ids is not None:
            # T5's states have no absolute position, so a subword is told which word is its own.
            bias = bias + _OWN_WORD_BIAS * (word_ids[..., None] == (visible.cumsum(1) - 1)[:, None, :])
        query, key, value = (
            states.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for states in (self.query(text), self.key(prosody), self.value(prosody))
        )
        heard = nn.functional.scaled_dot_product_attention(query, key, value, bias[:, None].to(query.dtype))
        return self.norm(text + self.merge(heard.transpose(1, 2).flatten(2)))


class ProsodyT5(ProsodyModel):
    """Only symbols that can continue a well-formed tree get probability. A model that reads prosody or text also
    knows the number of words, and gives the tree just so many leaves."""

    config_class = ProsodyT5Config
    supports_gradient_checkpointing = True

    def __init__(self, config: ProsodyT5Config) -> None:
        super().__init__(config)
        t5 = T5Config(**config.t5)
        as_decoder = {"num_layers": t5.num_decoder_layers, "vocab_size": len(config.symbols)}
        self.decoder = _stack(config.t5 | as_decoder, is_decoder=True)
        self.output = nn.Linear(t5.d_model, len(config.symbols))
        if config.reads_text:
            self.text_encoder = _stack(config.t5, is_decoder=False)
        if config.prosody is not None:
            self.prosody_encoder = ProsodyEncoder(ProsodyEncoderConfig(**config.prosody))
            self.project = nn.Linear(self.prosody_encoder.config.hidden_size, t5.d_model)
        if config.reads_text and config.prosody is not None:
            self.fusion = _Fusion(t5.d_model, next(h for h in range(t5.num_heads, 0, -1) if t5.d_model % h == 0))
        self.post_init()

    @classmethod
    def from_processor(
        cls, processor: ProsodyProcessor, checkpoint: str | Path | None = None, **prosody: Any
    ) -> "ProsodyT5":
        """A model for the processor's channels and trees, with a T5 checkpoint's weights: by default the processor's
        text model, or else T5-base. `prosody` overrides the paper's settings of `ProsodyEncoderConfig`."""
        name = str(checkpoint or processor.text_model or DEFAULT_T5)
        if processor.target not in TREE_TARGETS:
            raise UsageError(f"ProsodyT5 writes trees. Fit the processor with a target of {', '.join(TREE_TARGETS)}.")
        if processor.text_model not in (None, name):
            raise UsageError(f"The processor has the tokens of '{processor.text_model}', which '{name}' cannot read.")
        donor = load_network(name, T5_REMEDY)
        if donor.config.model_type not in ("t5", "mt5"):
            raise ProsodyError(f"The model '{name}' is a {donor.config.model_type}, not a T5. {T5_REMEDY}")
        sizes = ("vocab_size", "d_model", "d_kv", "d_ff", "num_layers", "num_decoder_layers", "num_heads")
        others = ("relative_attention_num_buckets", "relative_attention_max_distance", "layer_norm_epsilon")
        t5 = {key: getattr(donor.config, key) for key in (*sizes, *others, "dropout_rate", "feed_forward_proj")}
        encoder = PAPER_ENCODER | prosody | {"num_channels": processor.num_channels} if processor.features else None
        reads_text = bool(processor.text_model)
        model = cls(ProsodyT5Config(t5=t5, prosody=encoder, reads_text=reads_text, symbols=processor.names))
        model._take_weights(donor)
        model.processor = processor
        return model.eval()

    @torch.no_grad()
    def _take_weights(self, donor: Any) -> None:
        """The new layers start at scales that suit the checkpoint's own."""
        symbols = torch.randn_like(self.decoder.embed_tokens.weight) * donor.shared.weight.std() * _SYMBOL_SCALE
        self.decoder.load_state_dict(donor.decoder.state_dict() | {"embed_tokens.weight": symbols})
        self.output.weight.normal_(std=float(_LOGIT_SPREAD / donor.decoder.final_layer_norm.weight.norm()))
        if self.config.reads_text:
            self.text_encoder.load_state_dict(donor.encoder.state_dict())
        if self.config.reads_text and self.config.prosody is not None:
            self.fusion.norm.weight.fill_(donor.encoder.final_layer_norm.weight.square().mean().sqrt())
            self.fusion.merge.weight.zero_()
            self.fusion.merge.bias.zero_()

    def forward(
        self,
        bins: Tensor | None = None,
        attention_mask: Tensor | None = None,
        input_ids: Tensor | None = None,
        text_attention_mask: Tensor | None = None,
        word_ids: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> Seq2SeqLMOutput:
        """Score the trees `labels`, [batch, steps] -> logits [batch, steps, symbols], and the mean loss of a symbol."""
        if labels is None:
            raise UsageError("ProsodyT5 scores the trees given as `labels`. To write trees, call `generate`.")
        encoded, lengths = self._encode(bins, attention_mask, input_ids, text_attention_mask, word_ids)
        history = nn.functional.pad(labels[:, :-1].clamp(min=0), (1, 0), value=END)
        states = self.decoder(history, **encoded, use_cache=False).last_hidden_state
        allowed = _allowed_symbols(history, self.config.symbols, lengths)
        logits: Any = self.output(states).float().masked_fill(~allowed, FORBIDDEN)
        return Seq2SeqLMOutput(loss=mean_loss(logits, labels), logits=logits)

    @torch.no_grad()
    def generate(
        self,
        *,
        do_sample: bool = False,
        temperature: float = 1.0,
        max_length: int | None = None,
        max_new_tokens: int | None = None,
        **batch: Tensor,
    ) -> Tensor:
        """[batch, steps] symbols of well-formed trees, for `ProsodyProcessor.decode`: the likeliest at each step, or
        drawn. After `max_new_tokens` or `max_length` symbols (by default eight a word, or 256) a tree opens no more
        phrases, and ends."""
        batch.pop("labels", None)
        if unknown := sorted(batch.keys() - inspect.signature(self._encode).parameters.keys()):
            raise UsageError(
                f"ProsodyT5.generate takes no `{unknown[0]}`. It has do_sample, temperature and max_new_tokens."
            )
        max_length = max_new_tokens or max_length
        encoded, lengths = self._encode(**batch)
        limit = max_length or (256 if lengths is None else SYMBOLS_A_WORD * (int(lengths.max()) + 2))
        history = torch.full((len(next(iter(batch.values()))) if batch else 1, 1), END, device=self.device)
        cache = EncoderDecoderCache(DynamicCache(), DynamicCache())
        opens = history.new_tensor([is_phrase(name) for name in self.config.symbols])
        depth, is_done = history[:, 0] * 0, history[:, 0] != END
        while not is_done.all():
            states = self.decoder(history[:, -1:], **encoded, use_cache=True, **{_CACHE: cache}).last_hidden_state
            allowed = _allowed_symbols(history, self.config.symbols, lengths, history.shape[1] > limit)[:, -1]
            allowed &= (opens == 0) | (depth < MAX_DEPTH - 2)[:, None]
            logits = (self.output(states[:, -1]).float() / temperature).masked_fill(~allowed, -torch.inf)
            logits[is_done, END] = 0
            chosen = torch.multinomial(logits.softmax(1), 1)[:, 0] if do_sample else logits.argmax(1)
            chosen = chosen.masked_fill(is_done, END)
            depth, is_done = depth + opens[chosen] - (chosen == CLOSE_SYMBOL).long(), chosen == END
            history = torch.cat([history, chosen[:, None]], 1)
        return history[:, 1:]

    def _encode(
        self,
        bins: Tensor | None = None,
        attention_mask: Tensor | None = None,
        input_ids: Tensor | None = None,
        text_attention_mask: Tensor | None = None,
        word_ids: Tensor | None = None,
    ) -> tuple[dict[str, Any], Tensor | None]:
        """What the decoder attends to, and each utterance's number of words if the inputs show it."""
        states = visible = lengths = None
        if self.config.prosody is not None:
            if bins is None:
                raise UsageError("This model reads prosody, and the batch has no `bins`.")
            visible = torch.ones_like(bins[..., 0]).bool() if attention_mask is None else attention_mask.bool()
            states, lengths = self.project(self.prosody_encoder(bins, visible).last_hidden_state), visible.sum(1)
        if self.config.reads_text:
            if input_ids is None:
                raise UsageError("This model reads text, and the batch has no `input_ids`.")
            if states is None and text_attention_mask is None:
                text_attention_mask = attention_mask
            elif states is None and attention_mask is not None:
                lengths = attention_mask.sum(1)
            text = self.text_encoder(input_ids, attention_mask=text_attention_mask).last_hidden_state
            states = text if states is None else self.fusion(text, states, visible, word_ids)
            visible = text_attention_mask
        return {"encoder_hidden_states": states, "encoder_attention_mask": visible}, lengths


def _allowed_symbols(history: Tensor, names: Sequence[str], lengths: Tensor | None, hurry: bool = False) -> Tensor:
    """history [batch, steps], which starts with END -> [batch, steps, symbols]: what may follow each of its prefixes.

    A tree has `lengths` words where those are given. In a `hurry`, only what brings it to its end may follow.
    """
    symbol = torch.arange(len(names), device=history.device)
    is_open = symbol.new_tensor([is_phrase(name) for name in names]).bool()
    is_tag = ~is_open & (symbol > CLOSE_SYMBOL)
    has_words = len(names) > RARE_TAG
    depth = (is_open[history].long() - (history == CLOSE_SYMBOL).long()).cumsum(1)
    words = is_tag[history].cumsum(1)
    is_empty = is_open[history] & has_words
    if lengths is not None and has_words:
        needs_word = may_grow = words < lengths[:, None]
    else:
        needs_word, may_grow = is_empty | ((words == 0) & has_words), torch.full_like(is_empty, not hurry)
    return (
        (is_open & (may_grow & (not hurry))[..., None])
        | (is_tag & (may_grow | needs_word)[..., None])
        | ((symbol == CLOSE_SYMBOL) & ((depth > 0) & ~is_empty)[..., None])
        | ((symbol == END) & ((depth == 0) & ~needs_word)[..., None])
    )


def _stack(settings: dict[str, Any], *, is_decoder: bool) -> T5Stack:
    config = T5Config(**settings)
    config.is_decoder, config.use_cache = is_decoder, False
    return T5Stack(config)
