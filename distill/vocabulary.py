"""Train a transformer student's tokenizer, and initialize the embeddings of its tokens."""

from typing import Any

import numpy as np
import torch
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from torch.nn import functional

from distill.alignment import estimate_translation_table
from distill.corpus import Corpus
from distill.recipe import Recipe
from xsearch.analysis.language import Language
from xsearch.util.arrays import Floats, Ints

PAD_TOKEN = "[PAD]"
UNK_TOKEN = "[UNK]"
CLS_TOKEN = "[CLS]"
SEP_TOKEN = "[SEP]"
MASK_TOKEN = "[MASK]"
# The keys are the attribute names of a Hugging Face tokenizer.
SPECIAL_TOKENS = {
    "pad_token": PAD_TOKEN,
    "unk_token": UNK_TOKEN,
    "cls_token": CLS_TOKEN,
    "sep_token": SEP_TOKEN,
    "mask_token": MASK_TOKEN,
}
# The standard deviation of randomly initialized embeddings.
INITIALIZER_STD = 0.02
TOKENIZER_BATCH_SIZE = 8192

MAX_ALIGNMENT_PAIRS = 300_000
MAX_ALIGNMENT_TEXT_TOKENS = 24
# Every n-th English text is also aligned with itself, to initialize the English tokens of the new vocabulary.
ENGLISH_TEXT_STRIDE = 4
# The weight of such a text, relative to its pair.
ENGLISH_TEXT_WEIGHT = 0.5
# Each new token is also aligned with the old tokenization of its own string, which covers tokens that no pair has.
TOKEN_STRING_WEIGHT = 0.01
# A token whose alignment weights sum to no more than this keeps its random embedding.
MIN_TOTAL_ALIGNMENT_WEIGHT = 1e-20
NORMALIZATION_EPSILON = 1e-30


def train_tokenizer(corpus: Corpus, recipe: Recipe, language: Language, pad_token_id: int) -> Tokenizer:
    """Train a tokenizer on `corpus`. It keeps `pad_token_id`, from which some models compute position ids."""
    special_tokens = [token for token in SPECIAL_TOKENS.values() if token != PAD_TOKEN]
    special_tokens.insert(min(pad_token_id, len(special_tokens)), PAD_TOKEN)
    trainer_options: dict[str, Any] = {
        "vocab_size": recipe.vocabulary,
        "special_tokens": special_tokens,
        "show_progress": False,
    }
    trainer: trainers.Trainer
    if recipe.tokenizer == "wordpiece":
        trainer = trainers.WordPieceTrainer(**trainer_options)
        tokenizer = Tokenizer(models.WordPiece(unk_token=UNK_TOKEN))
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        tokenizer.decoder = decoders.WordPiece()
    else:
        trainer = trainers.UnigramTrainer(unk_token=UNK_TOKEN, **trainer_options)
        tokenizer = Tokenizer(models.Unigram())
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.BertPreTokenizer(), pre_tokenizers.Metaspace()]
        )
        tokenizer.decoder = decoders.Metaspace()
    tokenizer.normalizer = _build_normalizer(language, recipe.lowercase, strip_diacritics=recipe.fold)

    texts = corpus.get_texts("foreign")
    if recipe.english_share:
        english_stride = round(1 / recipe.english_share**0.5)
        texts += corpus.get_texts("english")[::english_stride]
    tokenizer.train_from_iterator(texts, trainer)
    tokenizer.post_processor = processors.TemplateProcessing(
        f"{CLS_TOKEN} $A {SEP_TOKEN}",
        special_tokens=[(token, tokenizer.token_to_id(token)) for token in (CLS_TOKEN, SEP_TOKEN)],
    )
    return tokenizer


def _build_normalizer(language: Language, lowercase: bool, strip_diacritics: bool) -> normalizers.Sequence:
    steps: list[normalizers.Normalizer] = [normalizers.NFKC()]
    if lowercase:
        steps.append(normalizers.Lowercase())
    if strip_diacritics:
        replacements = language.transliteration_table | {ord("ı"): "i"}
        letters = {chr(code_point): text for code_point, text in replacements.items()}
        if not lowercase:
            # A letter such as `ß` has no single uppercase letter.
            letters |= {old.upper(): new.capitalize() for old, new in letters.items() if len(old.upper()) == 1}
        steps += [normalizers.Replace(letter, text) for letter, text in letters.items()]
        steps += [normalizers.NFD(), normalizers.Replace(Regex(r"\p{Mn}"), "")]
    return normalizers.Sequence(steps)


def initialize_token_embeddings(
    tokenizer: Tokenizer, old_tokenizer: Any, old_embeddings: torch.Tensor, corpus: Corpus, method: str, seed: int
) -> torch.Tensor:
    """Return the initial embeddings for `tokenizer`, of shape (vocabulary size, hidden size).

    `old_tokenizer` is the Hugging Face tokenizer of `old_embeddings`, and `method` is a value of `Recipe.start`.
    """
    vocabulary_size = tokenizer.get_vocab_size()
    generator = torch.Generator().manual_seed(seed)
    embeddings = torch.randn(vocabulary_size, old_embeddings.shape[1], generator=generator) * INITIALIZER_STD
    if method == "resized":
        embeddings[: len(old_embeddings)] = old_embeddings[:vocabulary_size]
        return embeddings

    # The ids in `old_embeddings` of the tokens whose embeddings are copied. A missing special token has the id None.
    old_ids = {token: getattr(old_tokenizer, f"{name}_id") for name, token in SPECIAL_TOKENS.items()}
    if method == "shared":
        old_ids = old_tokenizer.get_vocab() | old_ids
    else:
        sample = corpus.sample_rows(MAX_ALIGNMENT_PAIRS, seed)
        _set_aligned_embeddings(embeddings, tokenizer, old_tokenizer.backend_tokenizer, old_embeddings, sample)
    for token, token_id in tokenizer.get_vocab().items():
        if old_ids.get(token) is not None:
            embeddings[token_id] = old_embeddings[old_ids[token]]
    return embeddings


def _set_aligned_embeddings(
    embeddings: torch.Tensor,
    tokenizer: Tokenizer,
    old_tokenizer: Tokenizer,
    old_embeddings: torch.Tensor,
    corpus: Corpus,
) -> None:
    """Set each token's embedding to the mean of its aligned old tokens' embeddings, weighted by squared probability."""
    new_ids, old_ids, probabilities = _align_vocabularies(tokenizer, old_tokenizer, corpus)
    weights = torch.sparse_coo_tensor(
        torch.from_numpy(np.stack([new_ids, old_ids])),
        torch.from_numpy(probabilities**2).float(),
        (len(embeddings), len(old_embeddings)),
        check_invariants=False,
    )
    weight_sums = torch.sparse.mm(weights, torch.ones(len(old_embeddings), 1))
    norm_sums = torch.sparse.mm(weights, old_embeddings.norm(dim=1, keepdim=True))
    directions = functional.normalize(torch.sparse.mm(weights, old_embeddings), eps=NORMALIZATION_EPSILON)
    # Averaging shrinks the norm, which would let the position embedding dominate, so the mean norm is restored.
    aligned_embeddings = directions * norm_sums / weight_sums
    is_aligned = weight_sums[:, 0] > MIN_TOTAL_ALIGNMENT_WEIGHT
    embeddings[is_aligned] = aligned_embeddings[is_aligned]


def _align_vocabularies(tokenizer: Tokenizer, old_tokenizer: Tokenizer, corpus: Corpus) -> tuple[Ints, Ints, Floats]:
    """Return three parallel arrays: new token ids, old token ids, and P(old token | new token)."""
    # Padding is disabled on a copy, so that the caller's tokenizer is unchanged.
    old_tokenizer = Tokenizer.from_str(old_tokenizer.to_str())
    old_tokenizer.no_padding()

    english_texts = corpus.get_texts("english")
    new_sequences = _tokenize_texts(tokenizer, corpus.get_texts("foreign"))
    old_sequences = _tokenize_texts(old_tokenizer, english_texts)

    new_sequences += _tokenize_texts(tokenizer, english_texts[::ENGLISH_TEXT_STRIDE])
    old_sequences += old_sequences[::ENGLISH_TEXT_STRIDE]
    english_weights = corpus.weights[::ENGLISH_TEXT_STRIDE] * ENGLISH_TEXT_WEIGHT

    token_ids = range(tokenizer.get_vocab_size())
    token_strings = [(tokenizer.id_to_token(token_id) or "").lstrip("▁#") for token_id in token_ids]
    new_sequences += [[token_id] for token_id in token_ids]
    old_sequences += _tokenize_texts(old_tokenizer, token_strings)
    weights = np.concatenate([corpus.weights, english_weights, np.full(len(token_ids), TOKEN_STRING_WEIGHT)])

    valid_indexes = [
        index
        for index, (new_ids, old_ids) in enumerate(zip(new_sequences, old_sequences, strict=True))
        if new_ids and old_ids and max(len(new_ids), len(old_ids)) <= MAX_ALIGNMENT_TEXT_TOKENS
    ]
    return estimate_translation_table(
        [new_sequences[index] for index in valid_indexes],
        [old_sequences[index] for index in valid_indexes],
        weights[valid_indexes],
    )


def _tokenize_texts(tokenizer: Tokenizer, texts: list[str]) -> list[list[int]]:
    """Return the token ids of each text, without special tokens."""
    sequences = []
    for start in range(0, len(texts), TOKENIZER_BATCH_SIZE):
        encodings = tokenizer.encode_batch_fast(texts[start : start + TOKENIZER_BATCH_SIZE], add_special_tokens=False)
        sequences += [encoding.ids for encoding in encodings]
    return sequences
