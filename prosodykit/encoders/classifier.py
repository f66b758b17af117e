"""A label for an utterance or for each word, from prosody, a text encoder, a speech encoder, or any of them joined."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel
from transformers.modeling_outputs import SequenceClassifierOutput

from prosodykit.encoders.base import ProsodyConfig, ProsodyModel
from prosodykit.encoders.frozen.text import TEXT_REMEDY
from prosodykit.encoders.layers import Gated, mean_loss
from prosodykit.encoders.processor import ProsodyProcessor
from prosodykit.encoders.prosody import ProsodyEncoder, ProsodyEncoderConfig
from prosodykit.encoders.speech import SPEECH_REMEDY, speech_config, speech_states
from prosodykit.errors import UsageError
from prosodykit.hub import encoder_of, load_encoder
from prosodykit.reading.trees import TREE_TARGETS

_HEAD_SIZE = 128
_LEFT_TO_RIGHT = ("gpt2", "gpt_neo", "gpt_neox", "llama", "opt", "qwen2")

# A channel's state for each utterance, [batch, width], and for each row, [batch, rows, width].
_States = tuple[Tensor, Tensor]


class ProsodyClassifierConfig(ProsodyConfig):
    """`prosody`, `text` and `audio` are the encoders' configs or their dictionaries; None leaves one out.
    The head learns a mixture of a speech encoder's layers. With a `head_size` of 0 it is Yadavalli et al.'s instead:
    one linear layer on the encoders' last states."""

    model_type = "prosody-classifier"

    prosody: dict[str, Any] | None = None
    text: dict[str, Any] | None = None
    audio: dict[str, Any] | None = None
    per_word: bool = False
    head_size: int = _HEAD_SIZE

    def __post_init__(self, **kwargs: Any) -> None:
        if self.prosody is None and self.text is None and self.audio is None:
            self.prosody = {}
        super().__post_init__(**kwargs)


class ProsodyClassifier(ProsodyModel):
    """The head reads each channel's state for the utterance, and a word's head also the word's own states."""

    config_class = ProsodyClassifierConfig
    supports_gradient_checkpointing = True

    def __init__(self, config: ProsodyClassifierConfig, **loaded: nn.Module) -> None:
        super().__init__(config)
        self.encoders, widths = nn.ModuleDict(), []
        if config.prosody is not None:
            self.encoders["prosody"] = ProsodyEncoder(ProsodyEncoderConfig(**config.prosody))
            widths.append(ProsodyEncoderConfig(**config.prosody).hidden_size)
        for channel in ("text", "audio"):
            if (settings := getattr(config, channel)) is not None:
                part = AutoConfig.for_model(**settings)
                widths.append(part.hidden_size)
                if channel not in loaded:
                    self.encoders[channel] = encoder_of(AutoModel.from_config(part, trust_remote_code=False))
        widths = [2 * width for width in widths] if config.per_word else widths
        if size := config.head_size:
            # Each channel is brought to one size, so that a wide encoder does not drown prosody.
            self.inputs = nn.ModuleList(nn.Sequential(nn.Linear(width, size), nn.LayerNorm(size)) for width in widths)
            self.hidden = Gated(size * len(widths), size)
        mixes = size and config.audio is not None
        self.layer_logits = nn.Parameter(torch.zeros(part.num_hidden_layers + 1)) if mixes else None
        self.output = nn.Linear(size or sum(widths), len(config.id2label or ()))
        self.post_init()
        self.encoders.update(loaded)

    @classmethod
    def from_processor(
        cls, processor: ProsodyProcessor, *, head_size: int = _HEAD_SIZE, **prosody: Any
    ) -> "ProsodyClassifier":
        """A model for the processor's channels and classes, with its text and audio checkpoints' weights.
        `prosody` holds settings of `ProsodyEncoderConfig`."""
        if not processor.names or processor.target in TREE_TARGETS:
            raise UsageError("ProsodyClassifier needs classes. Fit the processor with a label for its target.")
        loaded = {}
        if processor.text_model:
            loaded["text"] = load_encoder(processor.text_model, TEXT_REMEDY)
        if processor.audio_model:
            speech_config(processor.audio_model)
            loaded["audio"] = load_encoder(processor.audio_model, SPEECH_REMEDY)
            # Both draw on NumPy's global generator, and not every checkpoint has a vector for masked frames.
            loaded["audio"].config.update({"apply_spec_augment": False, "layerdrop": 0.0})
        if not loaded and not processor.features:
            raise UsageError("The processor reads nothing. Fit it with a feature, a text_model or an audio_model.")
        config = ProsodyClassifierConfig(
            prosody=prosody | {"num_channels": processor.num_channels} if processor.features else None,
            per_word=processor.per_word,
            head_size=head_size,
            id2label=dict(enumerate(processor.names)),
            label2id={name: index for index, name in enumerate(processor.names)},
            **{channel: encoder.config.to_dict() for channel, encoder in loaded.items()},
        )
        model = cls(config, **loaded)
        model.processor = processor
        return model.eval()

    def forward(
        self,
        bins: Tensor | None = None,
        attention_mask: Tensor | None = None,
        input_ids: Tensor | None = None,
        text_attention_mask: Tensor | None = None,
        word_ids: Tensor | None = None,
        audio: Tensor | None = None,
        audio_lengths: Tensor | None = None,
        frame_spans: Tensor | None = None,
        labels: Tensor | None = None,
        token_type_ids: Tensor | None = None,
    ) -> SequenceClassifierOutput:
        """-> logits [batch, classes], or for words [batch, rows, classes]; and their mean loss, given `labels`."""
        inputs = {"prosody": ("bins", bins), "text": ("input_ids", input_ids), "audio": ("audio", audio)}
        for channel, (name, given) in inputs.items():
            if channel in self.encoders and given is None:
                raise UsageError(f"This model reads {channel}, and the batch has no `{name}`.")
        channels = []
        if "prosody" in self.encoders and bins is not None:
            attention_mask = torch.ones_like(bins[..., 0]) if attention_mask is None else attention_mask
            states = self.encoders["prosody"](bins, attention_mask).last_hidden_state
            channels.append((_means(attention_mask[:, None], states)[:, 0], states))
        if "text" in self.encoders and input_ids is not None:
            # A tokenizer's own output can stand for the batch of a model that reads only text.
            mask = attention_mask if text_attention_mask is None and not channels else text_attention_mask
            rows = attention_mask.shape[1] if attention_mask is not None else 0
            mask = torch.ones_like(input_ids) if mask is None else mask
            channels.append(self._read(input_ids, mask, token_type_ids, word_ids, rows))
        if "audio" in self.encoders and audio is not None:
            channels.append(self._listen(audio, audio_lengths, frame_spans))
        seen = [
            torch.cat([rows, whole[:, None].expand_as(rows)], -1) if self.config.per_word else whole
            for whole, rows in channels
        ]
        if self.config.head_size:
            seen = [self.hidden(torch.cat([layer(part) for layer, part in zip(self.inputs, seen, strict=True)], -1))]
        logits = self.output(torch.cat(seen, -1)).float()
        return SequenceClassifierOutput(loss=None if labels is None else mean_loss(logits, labels), logits=logits)

    def _read(
        self, input_ids: Tensor, mask: Tensor, types: Tensor | None, word_ids: Tensor | None, rows: int
    ) -> _States:
        typed = {} if types is None else {"token_type_ids": types}
        states = self.encoders["text"](input_ids=input_ids, attention_mask=mask, **typed).last_hidden_state
        states = nn.functional.layer_norm(states, states.shape[-1:])
        if self.config.text["model_type"] in _LEFT_TO_RIGHT:
            mask = mask * (mask.cumsum(1) == mask.sum(1, keepdim=True))  # Only the last token has seen the whole text.
        whole = _means(mask[:, None], states)[:, 0]
        if not self.config.per_word:
            return whole, states
        if word_ids is None:
            raise UsageError("A word's label needs `word_ids`, which say whose subword each token is.")
        return whole, _means(word_ids[:, None, :] == torch.arange(rows, device=states.device)[:, None], states)

    def _listen(self, audio: Tensor, lengths: Tensor | None, spans: Tensor | None) -> _States:
        """Clips are encoded one by one: wav2vec 2.0 normalises over time, so padding would change its states."""
        wholes, rows = [], []
        mixture = None if self.layer_logits is None else self.layer_logits.softmax(0)
        for index, inputs in enumerate(audio):
            unpadded = inputs if lengths is None else inputs[: lengths[index]]
            states = speech_states(self.encoders["audio"], unpadded, mixture)
            wholes.append(states.mean(0))
            if self.config.per_word:
                if spans is None:
                    raise UsageError("A word's label needs `frame_spans`: each word's first and last frame.")
                frames = torch.arange(len(states), device=states.device)
                rows.append(_means((spans[index, :, :1] <= frames) & (frames <= spans[index, :, 1:]), states))
        return torch.stack(wholes), torch.stack(rows or wholes)


def _means(members: Tensor, states: Tensor) -> Tensor:
    """members [..., groups, rows], states [..., rows, width] -> [..., groups, width]; zeros for an empty group."""
    members = members.to(states.dtype)
    return members @ states / members.sum(-1, keepdim=True).clamp(min=1)
